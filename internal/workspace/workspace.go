// Package workspace opens what the stages of one run share: charts, clusters,
// checkouts, destination branches and the age identity. Each is opened once.
package workspace

import (
	"os"
	"sync"
	"sync/atomic"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/remotebase"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/kustomize"
)

// Options are the options of a run that say how the world is reached.
type Options struct {
	// Command is the run's command, for messages.
	Command string
	Root    string
	// Repo is --repo as it was written. Its host is trusted.
	Repo string
	// DryRun keeps every destination from being written.
	DryRun bool
	// FirstStage's checkout lends its credentials, so that a remote base on the source's own host can be private.
	FirstStage string
	// Cluster lacks what a fleet.ClusterChoice holds.
	Cluster cluster.Options

	CacheDir  string
	PlainHTTP bool
	// CheckDigests asks a chart's repository whether a cached version was republished.
	CheckDigests bool
	OnDownload   func(name string, done, total int64)

	Getenv func(name string) string
	// Served is true if a server makes the run for a caller. Service is zero otherwise.
	Served  bool
	Service Service
}

// Service holds where a server got the source, and what its caller may reach.
type Service struct {
	SourceRepo, SourceCommit string
	AllowGit, AllowFetch     func(url string) error
	AllowBranch              func(branch string) error
}

// Workspace is safe for concurrent use.
type Workspace struct {
	Options Options
	Keyring *sops.Keyring

	remotes *remotebase.Fetcher
	loader  *kustomize.Loader

	clusters     memo.Table[fleet.ClusterChoice, cluster.Cluster]
	checkouts    memo.Table[string, *git.Checkout]
	destinations memo.Table[destinationChoice, *git.Destination]
	revisions    *memo.Table[revisionChoice, mounted]
	repositories memo.Table[repositoryChoice, *git.Repository]
	commits      *memo.Table[revisionChoice, *git.Files]
	requests     atomic.Int64

	scratch     func() (string, error)
	scratchMade atomic.Pointer[string]
}

// New opens nothing yet. Close it when the run ends.
func New(options Options) *Workspace {
	w := &Workspace{Options: options, Keyring: sops.NewKeyring(options.Getenv)}
	w.revisions = memo.Keeping[revisionChoice, mounted](keptRevisions)
	w.commits = memo.Keeping[revisionChoice, *git.Files](keptRevisions)
	w.scratch = sync.OnceValues(w.makeScratch)

	remotes := remotebase.Options{Getenv: options.Getenv, Allow: options.Service.AllowFetch, Trusted: w.gitOptions().Trusted}
	if options.FirstStage != "" && !options.Served {
		remotes.Checkout, _ = w.checkoutOf(options.FirstStage)
	}
	w.remotes = remotebase.New(remotes)
	charts := chartstore.New(chartstore.Options{
		CacheDir: options.CacheDir, PlainHTTP: options.PlainHTTP, CheckDigests: options.CheckDigests,
		Getenv: options.Getenv, Allow: options.Service.AllowFetch, Progress: options.OnDownload,
	})
	w.loader = kustomize.NewLoader(charts, w.remotes).WithKeyring(w.Keyring)
	return w
}

// Close removes the run's scratch folders.
func (w *Workspace) Close() {
	_ = w.remotes.Close()
	if dir := w.scratchMade.Load(); dir != nil {
		_ = os.RemoveAll(*dir)
	}
}

func (w *Workspace) makeScratch() (string, error) {
	dir, err := os.MkdirTemp(w.Options.Getenv("TMPDIR"), "rendergate-")
	if err != nil {
		return "", fault.Errorf(fault.Options, "cannot make a scratch folder: %w; point TMPDIR at a writable one", err)
	}
	w.scratchMade.Store(&dir)
	return dir, nil
}
