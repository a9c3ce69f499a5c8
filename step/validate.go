package step

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rendergate/rendergate/internal/discover"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/settings"
)

// The values of Config.Carried.
const (
	keepCarried = "keep"
	dropCarried = "drop"
)

// validate refuses what is wrong whatever the stages hold, before any work.
func (r *run) validate() error {
	var err error
	if r.carried, err = inputs.ParseCarried(r.ChartVersion, r.Image, r.Set, r.SetString); err != nil {
		return err
	}
	if r.shard, err = discover.ParseShard(r.Shard); err != nil {
		return err
	}
	if err := output.CheckLayout(r.Layout); err != nil {
		return err
	}
	if r.Author != "" {
		if err := git.CheckAuthor(r.Author); err != nil {
			return err
		}
	}
	carries := len(r.ChartVersion)+len(r.Image)+len(r.Set)+len(r.SetString) > 0
	needsOut := r.command == commandPromote || r.command == commandVerify || r.command == commandDrift
	for _, rule := range []struct {
		broken  bool
		message string
	}{
		{len(r.Stages) == 0 && r.command != commandDrift && r.command != commandStages, "no stage was named; name one or more folders that have a kustomization.yaml"},
		{slices.Contains(r.Stages, "") || slices.Contains(r.Out, ""), "a stage or --out is empty; check the variable that was meant to fill it"},
		{needsOut && !r.hasDestination(), r.command + " needs to know where the manifests are committed; pass --out PATH, or --branch NAME"},
		{len(r.Out) > 1 && (r.command != commandDrift || len(r.Stages) > 0), "--out is given more than once; give one, with {app}, {stage} or {path} in it"},
		{r.command == commandRender && r.Branch+r.Repo != "", "render writes only to a folder; use promote for --branch or --repo"},
		{r.command == commandRender && len(r.Out) == 0 && (len(r.Regenerate) > 0 || r.Adopt || r.NewCluster), "--regenerate, --adopt and --new-cluster are about a folder's lock; add --out"},
		{r.command == commandDiff && r.Base == "", "diff needs a revision to compare with; pass --base REF"},
		{!slices.Contains([]string{"", keepCarried, dropCarried}, r.Carried), fmt.Sprintf("--carried is %q; use keep or drop", r.Carried)},
		{r.Secrets != "" && settings.Strength(r.Secrets) < 0, fmt.Sprintf("--secrets is %q; use refuse, sops or plain", r.Secrets)},
		{r.RecordedSource && (carries || r.Carried == dropCarried), "--recorded-source uses what the lock carried; drop --chart-version, --image, --set and --carried, or promote without it"},
		{r.Wait > 0 && r.command == commandVerify && !r.Drift, "--wait waits for the cluster to match the commit; add --drift"},
		{(r.Drift || r.command == commandDrift) && (r.Offline || r.Snapshot != ""), "drift needs a live cluster; drop --offline and --snapshot"},
		{r.Timeout < 0 || r.Jobs < 0 || r.Wait < 0 || r.QPS < 0, "--timeout, --wait, --jobs and --qps cannot be negative"},
		{r.Namespace != "" && len(validation.IsDNS1123Label(r.Namespace)) > 0, fmt.Sprintf("--namespace %q is not a namespace's name; use lower-case letters, digits and dashes", r.Namespace)},
		{slices.ContainsFunc(r.Regenerate, func(wish string) bool { return wish == "" || strings.HasSuffix(wish, ":") }), "--regenerate is incomplete; write RELEASE, RELEASE:KEY or all"},
	} {
		if rule.broken {
			return errors.New(rule.message)
		}
	}
	return nil
}

func (r *run) hasDestination() bool { return len(r.Out) > 0 || r.Branch != "" || r.Repo != "" }
