package server

import (
	"encoding/json"
	"strings"
	"testing"

	clusters "github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

func TestAdviceNamesOnlyWhatTheCallerMaySend(t *testing.T) {
	for text, want := range map[string]string{
		clusters.ErrNoCluster.Error(): "no cluster to ask: name one with `cluster`",
		"it is down; check the network, --kubeconfig and --context, or render with --snapshot or --offline": "it is down; check the network, `cluster`",
		"a holds stage b, not c; check --out and --root":                                                    "a holds stage b, not c; check `out`",
		"it is busy; lower --qps or --jobs, or try later":                                                   "it is busy, or try later",
		"it has no TLS; if that is meant, allow it with --plain-http":                                       "it has no TLS; if that is meant, allow it with the server's plainHttp setting",
		"lookup finds nothing with --offline; a cluster could differ":                                       "lookup finds nothing with the server's offline setting; a cluster could differ",
		"pass it again, add --carried keep to reuse it, or add --carried drop to go without":                "pass it again, add `carried: keep` to reuse it, or add `carried: drop` to go without",
		"  - Keep them: --adopt\n      --regenerate web:password":                                           "  - Keep them: `adopt: true`\n      `regenerate: web:password`",
		"--image web matches no image; write --image a/web=a/web:1.":                                        "`image` web matches no image; write `image: a/web=a/web:1`.",
		"If they may go, add --source 0123abcd":                                                             "If they may go, add `source.commit: 0123abcd`",
		"`rendergate status --history` lists them":                                                          "`/v1/status with history: true` lists them",
		"`kubectl apply --dry-run=server --namespace a` shows --namespace=a and --port 80":                  "`kubectl apply --dry-run=server --namespace a` shows --namespace=a and --port 80",
	} {
		check.Equal(t, text, forCaller(text), want)
	}
}

func TestAnAnswerHasItsWarningsAndItsErrorOnOneLine(t *testing.T) {
	const fix = "rendergate promote web --branch prod --push --set 'a=b c' --carried keep"
	answerFor := func(stage step.StageResult) (got answer) {
		stage.Stage, stage.Warnings = "web", []string{"it expires; renew it with --regenerate web:ca"}
		finished := newOutcome("digest", &step.Result{Command: "promote", Stages: []step.StageResult{stage}}, "")
		check.Equal(t, "for the log", finished.Warnings, []string{"it expires; renew it with `regenerate: web:ca`"})
		check.NoError(t, json.Unmarshal(finished.Answer, &got))
		check.Contains(t, got.Message, "warning: it expires")
		return got
	}
	passed := answerFor(step.StageResult{Verdict: step.Promoted})
	check.Contains(t, passed.Summary, "1 warning: it expires")
	check.Equal(t, "the reason of a success", passed.Reason, "")

	failed := answerFor(step.StageResult{Verdict: step.Failed, Error: "a password would change:\n  - Keep it: --adopt"})
	check.Contains(t, failed.Reason, " | error: a password would change: - Keep it: `adopt: true` | warning:")
	check.Equal(t, "line breaks", strings.Count(failed.Reason, "\n"), 0)

	argument := step.FieldChange{Path: "args[0]", Change: "changed", Old: "use --strict", New: "b"}
	differs := answerFor(step.StageResult{Verdict: step.Differs, Fix: fix, Differences: []step.ObjectChange{{Kind: "Pod", Change: "changed", Fields: []step.FieldChange{argument}}}})
	check.Contains(t, differs.Reason, "use --strict", "Fix: /v1/promote with stages: web, branch: prod, set: 'a=b c', carried: keep")
	check.Contains(t, string(differs.Report), fix)
}
