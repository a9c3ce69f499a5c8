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
	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/internal/source"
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
	files, err := t.mountSource(ctx, config, scratch)
	if err != nil {
		return nil, cannotFetch(err)
	}
	if err := os.Chdir(root); err != nil {
		return nil, err
	}
	config.Manifests = patch
	if t.IsAttended {
		config.Service.AwaitCaller = server.awaitCaller
	}
	result, err := perform(source.NewContext(ctx, files), t.Command, config)
	// A command that commits fails each such stage itself, and must still tell of the others' commits.
	if failure := files.Failure(); failure != nil && (err != nil || !options.Commits(t.Command)) {
		return nil, cannotFetch(failure)
	}
	return result, err
}

// mountSource shows the request's commit in the root, if it has one.
func (t *task) mountSource(ctx context.Context, config step.Config, scratch string) (source.Files, error) {
	if t.Source.Commit == "" {
		return source.Files{}, nil
	}
	reach := git.Options{Getenv: config.Getenv, Allow: t.Grants.allowSource, Scratch: scratch, Trusted: []string{t.Source.Repo}}
	commit, err := git.Fetch(ctx, reach, t.Source.Repo, t.Source.Commit)
	if err != nil {
		return source.Files{}, err
	}
	root, err := source.Mount(ctx, config.Root, commit)
	return root.Files, err
}

func cannotFetch(err error) error { return fmt.Errorf("cannot fetch the source: %w", err) }
