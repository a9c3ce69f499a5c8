package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/rendergate/rendergate/internal/heap"
	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/internal/server"
	"github.com/rendergate/rendergate/step"
)

const jobCommandName = "serve-job"

func (p *program) serveCommand() *cobra.Command {
	serving := server.Options{Getenv: p.getenv}
	command := describe("serve")
	command.Flags().StringVar(&serving.ConfigFile, "server-config", "", "The `FILE` that lists callers and clusters.")
	command.Flags().StringVar(&serving.Listen, "listen", "127.0.0.1:8080", "The `HOST:PORT` to listen on. With no host, every address.")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) > 0 || serving.ConfigFile == "" {
			return errors.New("serve takes no arguments, and needs --server-config FILE, which says who may call it")
		}
		self, err := os.Executable()
		if err != nil {
			return fmt.Errorf("cannot find this program's file, which each job runs: %w", err)
		}
		serving.JobCommand = []string{self, jobCommandName}
		serving.Log = slog.New(slog.NewJSONHandler(p.stderr, nil))
		heap.KeepSmall()
		return server.Serve(command.Context(), serving)
	}
	return command
}

// jobCommand is what serve starts for each job.
func (p *program) jobCommand() *cobra.Command {
	perform := func(ctx context.Context, name string, config step.Config) (*step.Result, error) {
		// The standard output is for the outcome alone.
		job := *p
		job.stdout = config.Manifests
		done, err := job.execute(ctx, &options.Run{Command: name, Config: config})
		return done.result, err
	}
	return &cobra.Command{
		Use: jobCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return server.RunJob(p.stdin, p.stdout, p.getenv, perform) },
	}
}
