package gate

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/internal/workspace"
)

// command is a command line, each word as a shell must be given it.
type command struct {
	words []string
	// variables are those that stand for a secret value.
	variables []string
}

func promoteCommand(stage string) *command {
	if strings.HasPrefix(stage, "-") {
		stage = "./" + stage // It would be read as a flag.
	}
	return &command{words: []string{"rendergate", "promote", phrase.ShellWord(stage)}}
}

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
	c.option("--start-from", target.StartFrom)
	c.option("--repo", git.StripCredentials(target.Repo))
	c.toggle("--push", options.Push || (!options.Promoting && w.ReadsOrigin(target)))
}

// addSource repeats how the run chose a commit to render.
func (c *command) addSource(options stage.Options) {
	if earlier := options.Earlier; earlier != nil && earlier.RollsBackTo != "" {
		c.words[1] = "rollback"
		c.option("--to", earlier.RollsBackTo)
	} else if earlier != nil {
		c.option("--from", path.Base(earlier.Lock.Stage))
	}
	c.option("--source", options.Source)
	c.toggle("--recorded-source", options.RecordedSource)
	c.toggle("--current-settings", options.CurrentSettings)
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

// addCarried reports false if the run's set values cannot be written without showing a secret.
func (c *command) addCarried(loaded *stage.Stage, secretSets []inputs.Set, options Options) bool {
	given, locked := loaded.GivenAndUsed(), loaded.Locked.Carried
	for _, version := range given.ChartVersions {
		c.option("--chart-version", strings.TrimPrefix(version.Release+":"+version.Version, ":"))
	}
	for _, image := range given.Images {
		c.option("--image", image.Name+"="+image.Reference)
	}
	carry := options.Stage.KeepOrDrop
	if carry == "" && !options.Promoting && !inputs.Equal(locked, inputs.Carried{}) {
		carry = stage.KeepCarried
	}
	for _, set := range given.Sets {
		isSecret := slices.ContainsFunc(secretSets, set.Same)
		switch {
		case carry == stage.KeepCarried && !options.Promoting && slices.ContainsFunc(locked.Sets, set.Same):
		case !isSecret:
			c.option(set.Flag(), set.Target()+"="+set.Value)
		case set.After != "":
			return false
		default:
			c.words = append(c.words, set.Flag(), fromVariable(set, c.newVariable(set)))
		}
	}
	c.option("--carried", carry)
	return true
}

var notInVariable = regexp.MustCompile(`\W`)

// newVariable gives each set a name of its own, or two passwords would become one.
func (c *command) newVariable(set inputs.Set) string {
	plain := "VALUE_OF_" + strings.ToUpper(notInVariable.ReplaceAllString(set.Target(), "_"))
	name := plain
	for count := 2; slices.Contains(c.variables, name); count++ {
		name = plain + "_" + strconv.Itoa(count)
	}
	c.variables = append(c.variables, name)
	return name
}

// fromVariable writes a set value as a shell variable. The shell stops if that is not set.
func fromVariable(set inputs.Set, name string) string {
	variable := "${" + name + ":?}"
	if key := set.Target() + "="; phrase.ShellWord(key) != key {
		return phrase.ShellWord(key) + `"` + variable + `"`
	}
	return `"` + set.Target() + "=" + variable + `"`
}
