package gate

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// fix gives the promotion that would commit the fresh render.
func fix(loaded *stage.Stage, folder *output.Folder, traced *pipeline.Traced, options Options) (string, error) {
	w, target := loaded.Request.Pass.Workspace, loaded.Request.Target
	line := &command{words: []string{"rendergate", "promote", phrase.ShellWord(target.Argument)}}
	line.addDestination(w, target, options)
	line.addCluster(w, target)
	line.toggle("--plain-http", w.Options.PlainHTTP)
	line.option("--namespace", options.Stage.Namespace)
	line.option("--layout", options.Stage.Layout)
	line.toggle("--recorded-source", options.Stage.RecordedSource)
	if !options.Stage.RecordedSource {
		line.addCarried(loaded, options)
	}
	if loaded.Policy.Name != settings.Refuse && loaded.Policy.Name != loaded.Source.Secrets.Policy {
		line.option("--secrets", loaded.Policy.Name)
	}
	if len(loaded.Source.Secrets.Recipients) == 0 {
		for _, recipient := range loaded.Policy.Recipients.Strings() {
			line.option("--age-recipient", recipient)
		}
	}
	unlisted, err := folder.Unlisted()
	line.toggle("--adopt", len(unlisted) > 0 || options.Stage.Adopt)
	locked := loaded.Request.Lock
	line.toggle("--new-cluster", options.Stage.NewCluster ||
		(locked != nil && locked.Cluster.Mode != lock.NoCluster && traced.Cluster != nil && locked.Cluster.Mode != stage.ModeOf(traced.Render)))
	return strings.Join(line.words, " "), err
}

// command is a command line, each word as a shell must be given it.
type command struct{ words []string }

func (c *command) option(flag, value string) {
	if value != "" {
		c.words = append(c.words, flag, phrase.ShellWord(value))
	}
}

func (c *command) toggle(flag string, on bool) {
	if on {
		c.words = append(c.words, flag)
	}
}

func (c *command) addDestination(w *workspace.Workspace, target fleet.Target, options Options) {
	if !target.OnBranch || target.Out != "." {
		c.option("--out", target.Out)
	}
	c.option("--branch", target.Branch)
	c.option("--repo", git.StripCredentials(w.Options.Repo))
	c.toggle("--push", options.Push || (!options.Promoting && readsOrigin(w, target)))
}

// readsOrigin is true if verify read origin's branch, which only a push can mend.
func readsOrigin(w *workspace.Workspace, target fleet.Target) bool {
	if target.Branch == "" || w.Options.Repo != "" {
		return false
	}
	checkout, err := w.SourceCheckout(target)
	return err == nil && checkout.Origin() != ""
}

func (c *command) addCluster(w *workspace.Workspace, target fleet.Target) {
	// A server's own paths mean nothing to its caller.
	if !w.Options.Served {
		choice, _ := target.Cluster() // The run began only because this gave no error.
		c.option("--root", w.Options.Root)
		c.option("--kubeconfig", choice.Kubeconfig)
		c.option("--context", choice.Context)
		c.option("--snapshot", choice.Snapshot)
		c.toggle("--in-cluster", w.Options.Cluster.InCluster)
	}
	c.toggle("--offline", w.Options.Cluster.Offline)
}

func (c *command) addCarried(loaded *stage.Stage, options Options) {
	given, locked := options.Stage.Carried, loaded.Locked.Carried
	for _, version := range given.ChartVersions {
		c.option("--chart-version", strings.TrimPrefix(version.String(), "--chart-version "))
	}
	for _, image := range given.Images {
		c.option("--image", image.Name+"="+image.Reference)
	}
	for _, set := range given.Sets {
		if options.Promoting || !slices.Contains(locked.Sets, set) {
			flag, key, _ := strings.Cut(set.String(), " ")
			c.option(flag, key+"=<value>")
		}
	}
	carry := options.Stage.Carry
	if carry == "" && !options.Promoting && !inputs.Equal(locked, inputs.Carried{}) {
		carry = stage.KeepCarried
	}
	c.option("--carried", carry)
}
