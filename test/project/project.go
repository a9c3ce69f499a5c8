// Package project gives tests a checkout with one stage, and calls the internal
// packages on it in the test's own process. A snapshot stands in for the cluster.
package project

import (
	"fmt"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/promotion"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

// Files maps paths to contents.
type Files = map[string]string

// The paths of a new project, from its top.
const (
	Stage     = harness.Stage
	Values    = Stage + "/values.yaml"
	Settings  = Stage + "/rendergate.yaml"
	Templates = harness.ChartDir + "templates/"
	// Sizing is the snapshot's one object, which the chart looks up.
	Sizing = "snapshot/sizing.yaml"
	Out    = "out"
	// Manifest is where a promotion puts the chart's one object.
	Manifest = Out + "/shop-configmap-web.yaml"
	Lock     = Out + "/" + lock.FileName
)

// Project is a checkout and the options of its next run, which a test may change.
type Project struct {
	*harness.Repo
	Options   stage.Options
	Fleet     fleet.Options
	Workspace workspace.Options
	// Variables are all that a run sees of the environment.
	Variables map[string]string
}

// New commits a project, with more files over it, and makes it the current folder. Its
// chart makes the ConfigMap shop/web, with a tier from the values and a size from the cluster.
func New(t *testing.T, more Files) *Project {
	t.Helper()
	files := harness.App("shop", nil)
	files[Templates+"web.yaml"] = ConfigMap("shop", "web", `tier: {{ quote .Values.tier }}, `+
		`size: {{ lookup "v1" "ConfigMap" "platform" "sizing" | dig "data" "size" "none" | quote }}`)
	files[Values] = "tier: silver\n"
	files[Sizing] = ConfigMap("platform", "sizing", "size: small")
	maps.Copy(files, more)

	p := &Project{Repo: harness.NewRepo(t, files), Variables: map[string]string{"TMPDIR": t.TempDir()}}
	p.Options.Renderer = lock.Renderer{Rendergate: "v1.0.0", Helm: "v3.0.0", Kustomize: "v5.0.0"}
	p.Fleet = fleet.Options{Stages: []string{Stage}, Out: []string{Out}, Cluster: fleet.ClusterChoice{Snapshot: "snapshot"}}
	p.Workspace = workspace.Options{Command: "promote", CacheDir: t.TempDir(), Getenv: gitserver.Getenv(p.Variables)}
	t.Chdir(p.Dir)
	return p
}

// ConfigMap takes its data as the inside of a YAML flow mapping.
func ConfigMap(namespace, name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata: { %s }\n", name, namespace, data)
}

// Secret is like ConfigMap, for a Secret in the stage's namespace.
func Secret(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, namespace: shop}\nstringData: { %s }\n", name, data)
}

// Set gives the next runs these --set options, and nothing else to carry.
func (p *Project) Set(sets ...string) {
	p.T.Helper()
	p.Options.Carried = check.Value(inputs.ParseCarried(nil, nil, sets, nil))(p.T)
}

// Offline makes the next runs do without the snapshot.
func (p *Project) Offline() { p.Fleet.Cluster.Snapshot, p.Workspace.Cluster.Offline = "", true }

// Remove deletes a file or a folder from the work tree.
func (p *Project) Remove(name string) {
	p.T.Helper()
	check.NoError(p.T, os.RemoveAll(name))
}

// Open starts a run, and gives its first target.
func (p *Project) Open() (*workspace.Pass, fleet.Target) {
	p.T.Helper()
	w, targets := p.open()
	return w.NewPass(), targets[0]
}

func (p *Project) open() (*workspace.Workspace, []fleet.Target) {
	p.T.Helper()
	w := workspace.New(p.Workspace)
	p.T.Cleanup(w.Close)
	targets, _, err := fleet.Targets(p.Fleet)
	check.NoError(p.T, err)
	return w, targets
}

// TryPromote gives an outcome for each stage. It fills in options.Stage and options.Workers.
func (p *Project) TryPromote(options promotion.Options) []fleet.Outcome[promotion.Result] {
	p.T.Helper()
	w, targets := p.open()
	options.Stage, options.Workers = p.Options, fleet.Workers{Jobs: 2, Timeout: time.Hour}
	return promotion.Promote(p.T.Context(), w, targets, options)
}

// Promote fails the test unless the first stage is committed.
func (p *Project) Promote() promotion.Result {
	p.T.Helper()
	outcome := p.TryPromote(promotion.Options{})[0]
	check.NoError(p.T, outcome.Err)
	check.Equal(p.T, "the promotion's status", outcome.Value.Status, promotion.Promoted)
	return outcome.Value
}

// TryVerify checks the first stage. It fills in options.Stage.
func (p *Project) TryVerify(options gate.Options) (gate.Verified, error) {
	p.T.Helper()
	pass, target := p.Open()
	options.Stage = p.Options
	return gate.Verify(p.T.Context(), pass, target, options, nil)
}

// Verify fails the test on an error, but not on a difference.
func (p *Project) Verify() gate.Verified {
	p.T.Helper()
	return check.Value(p.TryVerify(gate.Options{}))(p.T)
}

// ReadLock parses the lock in the work tree.
func (p *Project) ReadLock() *lock.Lock {
	p.T.Helper()
	return check.Value(lock.Parse(Lock, []byte(p.Read(Lock))))(p.T)
}
