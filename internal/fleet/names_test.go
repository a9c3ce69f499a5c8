package fleet

import (
	"fmt"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestWhatThePlaceholdersStandFor(t *testing.T) {
	for stage, want := range map[string]string{
		"apps/web/stages/prod":  "web prod apps/web/stages/prod",
		"web/overlays/prod":     "web prod web/overlays/prod",
		"web/envs/prod":         "web prod web/envs/prod",
		"web/environments/prod": "web prod web/environments/prod",
		"web/prod":              "web prod web/prod",
		"web/stages/eu/prod":    "eu prod web/stages/eu/prod",
		"web/{path}":            "web {path} web/{path}",
	} {
		check.Equal(t, stage, check.Value(NamesOf(stage).Expand("--out", "{app} {stage} {path}"))(t), want)
	}
}

func TestAPlaceholderThatCannotBeFilledIsAnError(t *testing.T) {
	for name, c := range map[string]struct {
		names      Names
		text, want string
	}{
		"an unknown one":       {NamesOf("web/prod"), "{env}", "unknown placeholder {env}"},
		"an empty one":         {NamesOf("web/prod"), "a/{}", "unknown placeholder {}"},
		"the root as an app":   {NamesOf("stages/prod"), "{app}", "differs between clones"},
		"the root as a stage":  {NamesOf("."), "{stage}", "differs between clones"},
		"no stage is known of": {Names{}, "{path}", "name the stages"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.names.Expand("--branch", c.text)
			check.Error(t, err, "--branch", c.want)
		})
	}
}

func TestAShardIsWrittenAsIOfN(t *testing.T) {
	for written, want := range map[string]Shard{"": {}, "0/1": {0, 1}, "3/4": {3, 4}} {
		check.Equal(t, written, check.Value(ParseShard(written))(t), want)
	}
	for _, written := range []string{"4/4", "-1/4", "0/0", "1", "1/", "a/b", "1/2/3"} {
		_, err := ParseShard(written)
		check.Error(t, err, "--shard "+written, "0/4")
	}
}

func TestEachStageIsInOneShard(t *testing.T) {
	const count = 4
	used := map[int]bool{}
	for i := range 100 {
		stage, takers := fmt.Sprintf("app%d/stages/prod", i), 0
		for index := range count {
			if (Shard{index, count}).Takes(stage) {
				takers++
				used[index] = true
			}
		}
		check.Equal(t, "shards that take "+stage, takers, 1)
		check.Equal(t, "the whole takes it", Shard{}.Takes(stage), true)
	}
	check.Equal(t, "shards in use", len(used), count)
}
