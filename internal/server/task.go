package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/step"
)

// task is all that a job knows. It travels on the child's standard input,
// because other processes can read arguments and the environment.
type task struct {
	Command string
	Digest  string
	// Received, IsRetry and IsAttended are for step.Service.
	Received            time.Time
	IsRetry, IsAttended bool
	// Options holds the request's options and the caller's credentials.
	Options  map[string]any
	Source   sourceRef
	Repo     string
	Branches []string

	Cluster   cluster
	Grants    grants
	Secrets   secretsPolicy
	PlainHTTP bool
	CacheDir  string
}

// stepConfig lays the server's decisions over the request's options.
func (t *task) stepConfig(root string, getenv func(string) string) (step.Config, error) {
	run, err := options.Decode(t.Options, t.Command, options.Step)
	if err != nil {
		return step.Config{}, err
	}
	run.UseEnvironment(getenv)
	c := run.Config
	c.Root, c.Repo, c.Push = root, t.Repo, options.Commits(t.Command)
	c.Kubeconfig, c.Context, c.InCluster = t.Cluster.Kubeconfig, t.Cluster.Context, t.Cluster.InCluster
	c.Snapshot, c.Offline, c.QPS = t.Cluster.Snapshot, t.Cluster.Offline, t.Cluster.QPS
	c.CacheDir, c.PlainHTTP = t.CacheDir, t.PlainHTTP
	// With currentSettings, the commit stands for the work tree, and must ship nothing.
	if c.From != "" && !c.CurrentSettings {
		c.Source = t.Source.Commit
	}
	// A check writes nothing, and follows the policy that the lock records.
	if t.Command == options.Promote || t.Command == options.Rollback {
		// The step falls back to the weakest policy by itself. Naming that one
		// would clash with a repository that sets a stronger one.
		if t.Secrets.Policy != t.Secrets.Weakest {
			c.Secrets = cmp.Or(c.Secrets, t.Secrets.Policy)
		}
		if len(t.Secrets.Recipients) > 0 {
			c.AgeRecipient = slices.Clone(t.Secrets.Recipients)
		}
		c.SealedCert = t.Secrets.Certificate
	}
	readsSource := c.RecordedSource || c.From != "" || t.Command == options.Rollback
	c.Service = &step.Service{
		Request: t.Digest, Received: t.Received, IsRetry: t.IsRetry, SourceRepo: t.Source.Repo, SourceCommit: t.Source.Commit,
		AllowFetch:     t.Grants.allowHost,
		AllowBranch:    func(branch string) error { return t.Grants.allowDestination(t.Repo, branch) },
		WeakestSecrets: t.Secrets.Weakest,
		AllowGit: func(url string) error {
			// A redirect must not lead a push to a repository that is only a source.
			// Where a lock chooses the commit, though, the step fetches the source too.
			if readsSource && t.Grants.allowSource(url) == nil {
				return nil
			}
			return t.Grants.allowDestination(url, t.Branches...)
		},
	}
	return c, nil
}
