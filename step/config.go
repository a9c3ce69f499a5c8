// Package step is rendergate for Go programs. It has one function for each command, such
// as Render, Promote and Verify. Each takes a Config, and all but
// Stages give a Result, which holds any error and says what kind it is.
package step

import (
	"context"
	"io"
	"time"
)

// Config holds the options of every command. A field means what the flag of
// the same name means, and its zero value is that flag's default. Relative
// paths start at the current folder.
type Config struct {
	// Stages are folders with a kustomization. For the Stages command, it is
	// the one folder to search.
	Stages []string
	Root   string

	// Out has one path, or several for Drift, Status and Remove.
	Out       []string
	Branch    string
	Repo      string
	Layout    string
	Push      bool
	Message   string
	Author    string
	StartFrom string
	DryRun    bool

	Kubeconfig string
	Context    string
	InCluster  bool
	Snapshot   string
	Offline    bool
	Namespace  string
	QPS        float64

	ChartVersion    []string
	Image           []string
	Set             []string
	SetString       []string
	Carried         string
	RecordedSource  bool
	From            string
	Source          string
	To              string
	CurrentSettings bool

	Adopt      bool
	NewCluster bool
	Regenerate []string

	Secrets      string
	AgeRecipient []string
	SealedCert   string

	CacheDir  string
	PlainHTTP bool

	Strict       bool
	CheckApply   bool
	History      bool
	Explain      bool
	IfChanged    bool
	Drift        bool
	Wait         time.Duration
	Patch        bool
	Base         string
	ChangedSince string

	Timeout time.Duration
	Jobs    int
	Shard   string

	// The fields below have no flag.

	// KubeconfigData is a kubeconfig's content, used instead of Kubeconfig.
	KubeconfigData []byte
	// Version is what locks call this program. Empty means the version that Go recorded.
	Version string
	// Getenv supplies credentials and the places of config files. Nil means os.Getenv.
	Getenv func(name string) string
	// WarnOfGone makes Verify warn of the folders beside its own whose stage was deleted.
	// The command line sets it where a stage is given as a pattern.
	WarnOfGone bool
	// Manifests receives what Render prints without Out, what Values prints, and what
	// Drift prints with Patch. Nil discards it.
	Manifests io.Writer
	// Progress hears of finished stages and of downloads, from any goroutine. It may be nil.
	Progress func(Progress)
	// Service is set when the run is made for someone else.
	Service *Service
}

// Progress is how far a run or a download has come.
type Progress struct {
	// Download names the chart being fetched; Done and Total are then bytes, and
	// Total is -1 if unknown. Otherwise they count stages.
	Download    string
	Done, Total int64
}

// Service holds the limits and context of a run that a server makes for a caller.
type Service struct {
	// Request identifies the request. Promote writes it as a commit trailer, and
	// reports the commit that already carries it instead of making another.
	Request string
	// Received is when the request first came, and IsRetry whether an earlier run has tried it.
	// A retry fails if a newer promotion has changed its folder.
	Received time.Time
	IsRetry  bool
	// AwaitCaller, if set, is called before each try to push, and returns once the caller is
	// waiting for the answer. The run fails if a newer promotion changes its folder meanwhile.
	AwaitCaller func(context.Context) error
	// SourceRepo and SourceCommit are where Root was fetched from.
	SourceRepo   string
	SourceCommit string
	// AllowGit is asked before each request to a source or destination
	// repository, redirects included.
	AllowGit func(url string) error
	// AllowFetch is asked likewise for charts and remote bases.
	AllowFetch func(url string) error
	// AllowBranch is asked for each destination branch, once placeholders are expanded.
	AllowBranch func(branch string) error
	// WeakestSecrets is the weakest policy that flags or rendergate.yaml may
	// choose, in the order plain, sops, refuse.
	WeakestSecrets string
}
