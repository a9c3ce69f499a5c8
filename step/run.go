package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/discover"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/remotebase"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/kustomize"
)

const defaultTimeout = 5 * time.Minute

// The commands, as results name them.
const (
	commandRender  = "render"
	commandPromote = "promote"
	commandVerify  = "verify"
	commandDiff    = "diff"
	commandDrift   = "drift"
	commandStages  = "stages"
)

// run holds what the stages of one command share.
type run struct {
	Config
	command string
	carried inputs.Carried
	shard   discover.Shard
	service Service
	// renderer describes this program.
	renderer lock.Renderer

	keyring *sops.Keyring
	remotes *remotebase.Fetcher
	loader  *kustomize.Loader

	clusters     memo.Table[clusterChoice, cluster.Cluster]
	checkouts    memo.Table[string, *git.Checkout]
	destinations memo.Table[destinationChoice, *git.Destination]
	exports      memo.Table[[2]string, export]
	scratch      func() (string, error)
	cleanUp      atomic.Pointer[string]
	requests     atomic.Int64
}

func newRun(command string, config Config) (*run, error) {
	r := &run{Config: config, command: command, renderer: lock.Renderer{Rendergate: version.Program(config.Version), Helm: version.Helm, Kustomize: version.Kustomize}}
	r.Timeout, r.Jobs = cmp.Or(r.Timeout, defaultTimeout), cmp.Or(r.Jobs, runtime.GOMAXPROCS(0))
	if r.Getenv == nil {
		r.Getenv = os.Getenv
	}
	if r.Manifests == nil {
		r.Manifests = io.Discard
	}
	if r.Progress == nil {
		r.Progress = func(Progress) {}
	}
	if r.Service != nil {
		r.service = *r.Service
	}
	if err := r.validate(); err != nil {
		return nil, err
	}
	r.keyring = sops.NewKeyring(r.Getenv)
	remotes := remotebase.Options{Getenv: r.Getenv, Allow: r.service.AllowFetch, Trusted: r.gitOptions().Trusted}
	if len(r.Stages) > 0 && r.Service == nil {
		// Only for its credentials, so that a base on the source's own host can be private.
		remotes.Checkout, _ = r.checkoutOf(r.Stages[0])
	}
	r.remotes = remotebase.New(remotes)
	r.loader = kustomize.NewLoader(chartstore.New(chartstore.Options{
		CacheDir: r.CacheDir, PlainHTTP: r.PlainHTTP, Getenv: r.Getenv, Allow: r.service.AllowFetch,
		CheckDigests: command == commandPromote || command == commandVerify,
		Progress:     func(name string, done, total int64) { r.Progress(Progress{Download: name, Done: done, Total: total}) },
	}), r.remotes)
	r.scratch = sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(r.Getenv("TMPDIR"), "rendergate-")
		if err != nil {
			return "", fmt.Errorf("cannot make a scratch folder: %w; point TMPDIR at a writable one", err)
		}
		r.cleanUp.Store(&dir)
		return dir, nil
	})
	return r, nil
}

func (r *run) close() {
	_ = r.remotes.Close()
	if dir := r.cleanUp.Load(); dir != nil {
		_ = os.RemoveAll(*dir)
	}
}

// perform is the frame of every use case that gives a Result.
func perform(command string, config Config, work func(*run, []*task) error) *Result {
	result := &Result{Command: command, Stages: []StageResult{}}
	r, err := newRun(command, config)
	if err != nil {
		result.Verdict, result.Error = Failed, err.Error()
		return result
	}
	defer r.close()
	tasks, shard, err := r.tasks()
	if result.Shard = shard; err == nil {
		err = work(r, tasks)
	}
	result.Requests = int(r.requests.Load())
	if err != nil {
		result.Verdict, result.Error = Failed, err.Error()
		return result
	}
	stages := make([]StageResult, len(tasks))
	for i, t := range tasks {
		stages[i] = t.result
	}
	if result.Add(stages...); len(tasks) == 0 {
		// A shard may get no stage.
		result.Verdict = map[string]Verdict{commandRender: Rendered, commandVerify: Same, commandDrift: Same}[command]
		result.Verdict = cmp.Or(result.Verdict, Unchanged)
	}
	return result
}

// each works on the tasks that have not failed, on Jobs workers, and gives what
// each work returned. A task that fails, panics or runs out of time ends alone.
func each[T any](ctx context.Context, r *run, tasks []*task, work func(context.Context, *task) (T, error)) []T {
	return eachAt(ctx, r, tasks, func(ctx context.Context, _ int, t *task) (T, error) { return work(ctx, t) })
}

// eachAt is each for work that needs the task's place in the list.
func eachAt[T any](ctx context.Context, r *run, tasks []*task, work func(context.Context, int, *task) (T, error)) []T {
	values := make([]T, len(tasks))
	var next, done atomic.Int64
	var workers sync.WaitGroup
	for range min(r.Jobs, len(tasks)) {
		workers.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(tasks)); i = next.Add(1) - 1 {
				if t := tasks[i]; t.result.Verdict != Failed {
					values[i] = guarded(ctx, t, func(ctx context.Context, t *task) (T, error) { return work(ctx, int(i), t) })
				}
				r.Progress(Progress{Done: done.Add(1), Total: int64(len(tasks))})
			}
		})
	}
	workers.Wait()
	return values
}

// grace is how long work gets to word its own time-out, which names what it was waiting for.
const grace = 500 * time.Millisecond

// guarded hands work a copy of the task, because Helm cannot always be
// interrupted, and work that is given up on must not touch the result.
func guarded[T any](ctx context.Context, t *task, work func(context.Context, *task) (T, error)) (none T) {
	limit := t.run.Timeout + t.run.Wait
	late := fmt.Errorf("not finished within the time limit of %s; look for a template that never ends, or raise --timeout", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	var value T
	own, ended := *t, make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				ended <- fmt.Errorf("internal error: %v; please report this", cause)
			}
		}()
		var err error
		if err = context.Cause(ctx); err == nil {
			value, err = work(ctx, &own)
		}
		ended <- err
	}()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
		select {
		case err = <-ended:
		case <-time.After(grace):
			t.fail(context.Cause(ctx))
			return none
		}
	}
	if *t = own; err == nil {
		return value
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil {
		err = fmt.Errorf("%w (the time limit is %s; raise --timeout)", err, limit)
	}
	t.fail(err)
	return none
}
