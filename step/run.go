package step

import (
	"cmp"
	"context"
	"io"
	"os"
	"runtime"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/internal/workspace"
)

// The commands, as results name them.
const (
	commandRender   = "render"
	commandPromote  = "promote"
	commandVerify   = "verify"
	commandDiff     = "diff"
	commandDrift    = "drift"
	commandStages   = "stages"
	commandStatus   = "status"
	commandRollback = "rollback"
	commandRemove   = "remove"
	commandValues   = "values"
)

// run is a Config as the internal packages take it.
type run struct {
	// config has its defaults filled in, and service is zero if it has none.
	config  Config
	service Service

	workspace *workspace.Workspace
	fleet     fleet.Options
	workers   fleet.Workers
	stage     stage.Options
}

// perform is the frame of every command that gives a Result.
func perform(ctx context.Context, command string, config Config, work func(context.Context, *run, []fleet.Target) ([]StageResult, error)) *Result {
	result := &Result{Command: command, DryRun: config.DryRun, Stages: []StageResult{}}
	r, err := newRun(ctx, command, config)
	if err != nil {
		return result.failed(err)
	}
	defer r.workspace.Close()
	targets, digest, err := r.targets(ctx, command)
	if err != nil {
		return result.failed(err)
	}
	if shard := r.fleet.Shard; shard.Count > 0 {
		result.Shard = &Shard{Index: shard.Index, Count: shard.Count, Of: digest}
	}
	r.stage.Partial = r.fleet.Shard.Count > 1
	r.stage.OneOfSeveral = len(targets) > 1 || (r.stage.Partial && len(config.Stages) > 1)
	stages, err := work(ctx, r, targets)
	result.Requests = r.workspace.Requests()
	if err != nil {
		return result.failed(err)
	}
	result.Add(stages...)
	if len(stages) == 0 {
		result.Verdict = verdictOfNothing(command)
	}
	return result
}

// failed ends a run with an error that belongs to no stage, and so by default to the options.
func (r *Result) failed(err error) *Result {
	r.Verdict, r.Error, r.ErrorKind = Failed, err.Error(), kindOf(err, BadOptions)
	return r
}

// verdictOfNothing is for a shard that gets no stage.
func verdictOfNothing(command string) Verdict {
	switch command {
	case commandRender:
		return Rendered
	case commandVerify, commandDrift:
		return Same
	case commandStatus:
		return Listed
	default:
		return Unchanged
	}
}

func newRun(ctx context.Context, command string, config Config) (*run, error) {
	config = withDefaults(config)
	carried, err := inputs.ParseCarried(config.ChartVersion, config.Image, config.Set, config.SetString)
	if err != nil {
		return nil, err
	}
	shard, err := fleet.ParseShard(config.Shard)
	if err != nil {
		return nil, err
	}
	if err := validate(command, config); err != nil {
		return nil, err
	}
	policy, err := secretsChoice(config)
	if err != nil {
		return nil, err
	}
	r := &run{config: config}
	if config.Service != nil {
		r.service = *config.Service
	}
	r.workspace = workspace.New(r.workspaceOptions(command))
	r.fleet = fleet.Options{
		Stages: config.Stages, Root: config.Root, Out: config.Out, Branch: config.Branch, StartFrom: config.StartFrom, Repo: config.Repo, Shard: shard,
		Cluster: fleet.ClusterChoice{Kubeconfig: config.Kubeconfig, Context: config.Context, Snapshot: config.Snapshot},
		Files:   source.FromContext(ctx), LineEnds: r.workspace, LargeFiles: r.workspace,
	}
	r.workers = fleet.Workers{
		Jobs: config.Jobs, Timeout: config.Timeout + config.Wait,
		Progress: func(done, total int64) { config.Progress(Progress{Done: done, Total: total}) },
	}
	r.stage = stage.Options{
		Layout: config.Layout, Namespace: config.Namespace, Carried: carried, KeepOrDrop: config.Carried, RecordedSource: config.RecordedSource,
		Source: config.Source, CurrentSettings: config.CurrentSettings, Strict: config.Strict,
		Adopt: config.Adopt, NewCluster: config.NewCluster, Regenerate: config.Regenerate,
		Secrets:       policy,
		DefaultPolicy: r.service.WeakestSecrets, WeakestPolicy: r.service.WeakestSecrets,
		Renderer: lock.Renderer{Rendergate: version.Program(config.Version), Helm: version.Helm3.String(), Kustomize: version.Kustomize},
	}
	return r, nil
}

func withDefaults(config Config) Config {
	config.Timeout = cmp.Or(config.Timeout, fleet.DefaultTimeout)
	config.Jobs = cmp.Or(config.Jobs, runtime.GOMAXPROCS(0))
	if config.Getenv == nil {
		config.Getenv = os.Getenv
	}
	if config.Manifests == nil {
		config.Manifests = io.Discard
	}
	if config.Progress == nil {
		config.Progress = func(Progress) {}
	}
	return config
}

func (r *run) workspaceOptions(command string) workspace.Options {
	config, service := r.config, r.service
	options := workspace.Options{
		Command: command, Root: config.Root, Repo: config.Repo, DryRun: config.DryRun, Getenv: config.Getenv,
		Cluster:  cluster.Options{KubeconfigData: config.KubeconfigData, InCluster: config.InCluster, Offline: config.Offline, QPS: config.QPS},
		CacheDir: config.CacheDir, PlainHTTP: config.PlainHTTP, CheckDigests: command == commandPromote || command == commandRollback || command == commandVerify,
		OnDownload: func(name string, done, total int64) {
			config.Progress(Progress{Download: name, Done: done, Total: total})
		},
		Served: config.Service != nil,
		Service: workspace.Service{
			SourceRepo: service.SourceRepo, SourceCommit: service.SourceCommit,
			AllowGit: service.AllowGit, AllowFetch: service.AllowFetch, AllowBranch: service.AllowBranch,
		},
	}
	if len(config.Stages) > 0 {
		options.FirstStage = config.Stages[0]
	}
	return options
}

func (r *run) driftOptions() drift.FolderOptions {
	return drift.FolderOptions{Namespace: r.config.Namespace, Wait: r.config.Wait, AnyCluster: r.config.NewCluster}
}
