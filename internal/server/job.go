package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/step"
)

// Perform runs a command as the command line would, and prints to config.Manifests.
type Perform func(ctx context.Context, command string, config step.Config) (*step.Result, error)

// RunJob is the child's side of Serve. It reads a task from in, works in the
// current folder, and writes the outcome to out. It gives up as soon as in
// ends, which means that the server is gone; the process must then exit.
func RunJob(in io.Reader, out io.Writer, getenv func(string) string, perform Perform) error {
	var assigned task
	decoder := json.NewDecoder(in)
	decoder.UseNumber()
	if decoder.Decode(&assigned) != nil || assigned.Digest == "" {
		return errors.New("this command is for the server's own use; run `rendergate serve`")
	}
	ended, server := make(chan error, 2), serverPipe{out: out, allowed: make(chan struct{}, 1)}
	go func() {
		server.listen(in)
		ended <- errors.New("the server is gone")
	}()
	go func() {
		// No signal cancels this: when all of a service's processes get SIGTERM, the job should drain.
		var patch strings.Builder
		result, err := assigned.run(context.Background(), getenv, perform, server, &patch)
		if err != nil {
			result = failedResult(assigned.Command, err)
		}
		ended <- json.NewEncoder(out).Encode(newOutcome(assigned.Digest, result, patch.String()))
	}()
	return <-ended
}

func (t *task) run(ctx context.Context, getenv func(string) string, perform Perform, server serverPipe, patch io.Writer) (*step.Result, error) {
	scratch, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(scratch, "source")
	config, err := t.stepConfig(root, getenv)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(root, 0o700); err != nil {
		return nil, err
	}
	if t.Source.Commit != "" {
		reach := git.Options{Getenv: config.Getenv, Allow: t.Grants.allowSource, Scratch: scratch, Trusted: []string{t.Source.Repo}}
		if _, err := git.Fetch(ctx, reach, t.Source.Repo, t.Source.Commit, root); err != nil {
			return nil, fmt.Errorf("cannot fetch the source: %w", err)
		}
	}
	if err := os.Chdir(root); err != nil {
		return nil, err
	}
	config.Manifests = patch
	if t.IsAttended {
		config.Service.AwaitCaller = server.awaitCaller
	}
	return perform(ctx, t.Command, config)
}
