package fleet

import (
	"slices"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func inEmptyRoot(t *testing.T, options Options) ([]Target, string, error) {
	t.Chdir(t.TempDir())
	options.Root = "."
	return Targets(options)
}

var twoStages = []string{"web/stages/prod", "web/stages/dev"}

func TestWhereEachStageGoes(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		want    []string
	}{
		"sorted, and printed": {Options{Stages: twoStages}, []string{"web/stages/dev: ", "web/stages/prod: "}},
		"named twice":         {Options{Stages: []string{"a", "./a/", "b/../a"}, Out: []string{"out"}}, []string{"a: out"}},
		"a folder each":       {Options{Stages: twoStages, Out: []string{"{app}/{stage}"}}, []string{"web/stages/dev: web/dev", "web/stages/prod: web/prod"}},
		"a branch each":       {Options{Stages: twoStages, Branch: "{stage}"}, []string{"web/stages/dev: branch dev", "web/stages/prod: branch prod"}},
		"a path in a branch":  {Options{Stages: []string{"a"}, Branch: "b", Out: []string{"./x//y/"}}, []string{"a: x/y on branch b"}},
		"another repository":  {Options{Stages: []string{"a"}, Repo: "other.git"}, []string{"a: ."}},
		"folders alone":       {Options{Out: []string{"y", "x", "y"}}, []string{"x: x", "y: y"}},
		"a branch alone":      {Options{Branch: "b"}, []string{".: branch b"}},
	} {
		t.Run(name, func(t *testing.T) {
			targets, _, err := inEmptyRoot(t, c.options)
			check.NoError(t, err)
			var got []string
			for _, target := range targets {
				got = append(got, target.Name()+": "+target.Destination())
			}
			check.Equal(t, "targets", got, c.want)
		})
	}
}

func TestBadTargetsAreRefusedBeforeAnyWork(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		want    string
	}{
		"one folder":              {Options{Stages: twoStages, Out: []string{"{app}"}}, "have one destination, web"},
		"one folder, spelt twice": {Options{Stages: twoStages, Out: []string{"{stage}/../out"}}, "have one destination"},
		"one branch":              {Options{Stages: twoStages, Branch: "b"}, "have one destination, branch b"},
		"in another shard":        {Options{Stages: twoStages, Branch: "b", Shard: Shard{0, 1000}}, "have one destination"},
		"above a branch's tree":   {Options{Stages: []string{"a"}, Branch: "b", Out: []string{"x/../.."}}, "leaves the branch's tree"},
		"an absolute path in one": {Options{Stages: []string{"a"}, Repo: "other.git", Out: []string{"/x"}}, "leaves the branch's tree"},
		"a stage above the root":  {Options{Stages: []string{"../a"}}, "outside"},
		"a bad cluster":           {Options{Stages: []string{"a"}, Cluster: ClusterChoice{Context: "{env}"}}, "--context has the unknown placeholder"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := inEmptyRoot(t, c.options)
			check.Error(t, err, c.want)
		})
	}
}

func TestEachStageChoosesItsCluster(t *testing.T) {
	targets, _, err := inEmptyRoot(t, Options{Stages: twoStages, Cluster: ClusterChoice{Kubeconfig: "{app}.conf", Context: "{stage}", Snapshot: "{path}"}})
	check.NoError(t, err)
	check.Equal(t, "dev's", check.Value(targets[0].Cluster())(t), ClusterChoice{Kubeconfig: "web.conf", Context: "dev", Snapshot: "web/stages/dev"})
}

func TestShardsOfOneRunShareADigestAndCoverIt(t *testing.T) {
	stages := []string{"a", "b", "c", "d", "e"}
	_, whole, _ := inEmptyRoot(t, Options{Stages: stages})
	var taken []string
	for index := range 3 {
		targets, digest, err := inEmptyRoot(t, Options{Stages: stages, Shard: Shard{index, 3}})
		check.NoError(t, err)
		check.Equal(t, "digest", digest, whole)
		for _, target := range targets {
			taken = append(taken, target.Name())
		}
	}
	check.Equal(t, "stages", slices.Sorted(slices.Values(taken)), stages)
	_, fewer, _ := inEmptyRoot(t, Options{Stages: stages[1:]})
	check.Equal(t, "another run has that digest", fewer == whole, false)
}
