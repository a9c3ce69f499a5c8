package step

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/stage"
)

// validate refuses what is wrong whatever the stages hold, before any work.
func validate(command string, c Config) error {
	if err := output.CheckLayout(c.Layout); err != nil {
		return err
	}
	if c.Author != "" {
		if err := git.CheckAuthor(c.Author); err != nil {
			return err
		}
	}
	for _, rule := range slices.Concat(commandRules(command, c), valueRules(c)) {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return nil
}

type rule struct {
	broken  bool
	message string
}

// commandRules are about which options a command needs and takes.
func commandRules(command string, c Config) []rule {
	is := func(commands ...string) bool { return slices.Contains(commands, command) }
	needsStage := !is(commandDrift, commandStages, commandStatus, commandRemove)
	commits := is(commandPromote, commandRollback, commandRemove)
	needsDestination := commits || is(commandVerify, commandDrift) || (is(commandStatus) && len(c.Stages) > 0) || (is(commandValues) && c.RecordedSource)
	choosesCommit := c.RecordedSource || c.Source != "" || c.From != "" || is(commandRollback)
	onBranch := c.Branch != "" || c.Repo != ""
	takesSeveralOuts := is(commandDrift, commandStatus, commandRemove) && len(c.Stages) == 0
	aboutLock := len(c.Regenerate) > 0 || c.Adopt || c.NewCluster
	checksDrift := c.Drift || command == commandDrift
	return []rule{
		{needsStage && len(c.Stages) == 0, "no stage was named; name one or more folders that have a kustomization.yaml"},
		{slices.Contains(c.Stages, "") || slices.Contains(c.Out, ""), "a stage or --out is empty; check the variable that was meant to fill it"},
		{needsDestination && len(c.Out) == 0 && !onBranch, command + " needs to know where the manifests are committed; pass --out PATH, or --branch NAME"},
		{len(c.Out) > 1 && !takesSeveralOuts, "--out is given more than once; give one, with {app}, {stage} or {path} in it"},
		{command == commandRender && onBranch, "render writes only to a folder; use promote for --branch or --repo"},
		{command == commandRender && len(c.Out) == 0 && aboutLock, "--regenerate, --adopt and --new-cluster are about a folder's lock; add --out"},
		{command == commandDiff && c.Base == "", "diff needs a revision to compare with; pass --base REF"},
		{command == commandVerify && c.Wait > 0 && !c.Drift, "--wait waits for the cluster to match the commit; add --drift"},
		{c.DryRun && !commits, "--dry-run is for promote, rollback and remove, and " + command + " commits nothing; drop it"},
		{c.From != "" && !is(commandPromote), "--from is for promote; drop it"},
		{c.To != "" && !is(commandRollback), "--to is for rollback; drop it"},
		{c.StartFrom != "" && (!commits || c.Branch == ""), "--start-from says where a new branch starts; use it with promote, rollback or remove, and name that branch with --branch"},
		{c.RecordedSource && (c.Source != "" || c.From != ""), "--recorded-source renders the lock's own commit; drop it, or drop --source and --from"},
		{is(commandRollback) && (c.RecordedSource || c.Source != "" || changesCarried(c)), "rollback takes the source and the carried inputs of an earlier promotion; to choose them yourself, use promote --source"},
		{c.CurrentSettings && !choosesCommit, "--current-settings is for an earlier source, and the work tree's settings count already; drop it, or add --recorded-source, --source or --from"},
		{c.CheckApply && (c.Offline || c.Snapshot != ""), "--check-apply needs a live cluster; drop --offline and --snapshot"},
		{checksDrift && (c.Offline || c.Snapshot != ""), "drift needs a live cluster; drop --offline and --snapshot"},
	}
}

func changesCarried(c Config) bool {
	return len(c.ChartVersion)+len(c.Image)+len(c.Set)+len(c.SetString) > 0 || c.Carried == stage.DropCarried
}

// valueRules hold for every command.
func valueRules(c Config) []rule {
	badNamespace := c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0
	incomplete := func(name string) bool { return name == "" || strings.HasSuffix(name, ":") }
	return []rule{
		{!slices.Contains([]string{"", stage.KeepCarried, stage.DropCarried}, c.Carried), fmt.Sprintf("--carried is %q; use keep or drop", c.Carried)},
		{c.Secrets != "" && settings.Strength(c.Secrets) < 0, fmt.Sprintf("--secrets is %q; use refuse, sealed, sops or plain", c.Secrets)},
		{c.RecordedSource && changesCarried(c), "--recorded-source uses what the lock carried; drop --chart-version, --image, --set and --carried, or promote without it"},
		{c.Timeout < 0 || c.Jobs < 0 || c.Wait < 0 || c.QPS < 0, "--timeout, --wait, --jobs and --qps cannot be negative"},
		{badNamespace, fmt.Sprintf("--namespace %q is not a namespace's name; use lower-case letters, digits and dashes", c.Namespace)},
		{slices.ContainsFunc(c.Regenerate, incomplete), "--regenerate is incomplete; write RELEASE, RELEASE:KEY or all"},
	}
}
