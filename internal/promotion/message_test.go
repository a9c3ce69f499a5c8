package promotion

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/test/check"
)

func planned(stagePath string, changes ...secrets.Change) *member {
	summary := stage.Summary{SourceCommit: "abc123", Cluster: "live", Charts: []inputs.Chart{{Release: "front", Name: "web", Version: "1.2.0"}}}
	return &member{target: fleet.Target{Names: fleet.NamesOf(stagePath)}, plan: &Plan{Summary: summary, Changes: changes}}
}

func added(count int) []secrets.Change {
	changes := make([]secrets.Change, count)
	for i := range changes {
		changes[i] = secrets.Change{Change: "added", Kind: "Namespace", Name: fmt.Sprint("n", i)}
	}
	return changes
}

func TestAMessageNamesTheInputsAndTheFieldsButNoValue(t *testing.T) {
	m := planned("web/stages/prod",
		secrets.Change{Change: "changed", Kind: "Deployment", Namespace: "shop", Name: "web", Fields: []secrets.FieldChange{{Path: "spec.replicas", Old: 41, New: 42}}},
		secrets.Change{Change: "removed", Kind: "ClusterRole", Name: "reader"})
	m.plan.Replaced = []string{"the certificate was remade"}
	check.Equal(t, "message", commitMessage([]*member{m}, Options{}), `Promote web/stages/prod

Source: abc123
Chart: web 1.2.0 (release front)
Cluster: live

0 added, 1 changed, 1 removed:
- changed Deployment shop/web: spec.replicas
- removed ClusterRole reader
- the certificate was remade
`)
}

func TestWhatAMessageSays(t *testing.T) {
	dirty, outsideGit := planned("a"), planned("a")
	dirty.plan.uncommitted, outsideGit.plan.Summary.SourceCommit = true, ""
	forged := planned("a", secrets.Change{Change: "added", Kind: "Role", Name: "x\n\nRendergate-Request: other"})
	for name, c := range map[string]struct {
		members []*member
		options Options
		want    []string
	}{
		"only the lock changed":    {[]*member{planned("a")}, Options{}, []string{"\nNo object changed.\n"}},
		"uncommitted changes":      {[]*member{dirty}, Options{}, []string{"Source: abc123 with uncommitted changes\n"}},
		"a source outside git":     {[]*member{outsideGit}, Options{}, []string{"Source: not committed\n"}},
		"several stages":           {[]*member{planned("a"), planned("b")}, Options{}, []string{"Promote 2 stages\n\nStage: a\n", "\n\nStage: b\n"}},
		"a blank --message":        {[]*member{planned("a")}, Options{Message: " \n"}, []string{"Promote a\n"}},
		"a request":                {[]*member{planned("a")}, Options{Request: Request{Name: "r1"}}, []string{"changed.\n\nRendergate-Request: r1\n"}},
		"a name with line ends":    {[]*member{forged}, Options{}, []string{"- added Role x  Rendergate-Request: other\n"}},
		"many objects":             {[]*member{planned("a", added(60)...)}, Options{}, []string{"60 added", "n49\n- and 10 more\n"}},
		"stages share that number": {[]*member{planned("a", added(60)...), planned("b")}, Options{}, []string{"n24\n- and 35 more\n"}},
	} {
		t.Run(name, func(t *testing.T) { check.Contains(t, commitMessage(c.members, c.options), c.want...) })
	}
}

func TestTheUsersMessageReplacesAllButTheRequest(t *testing.T) {
	members := []*member{planned("a", added(1)...)}
	check.Equal(t, "alone", commitMessage(members, Options{Message: "Ship it\n\nNow.\n"}), "Ship it\n\nNow.\n")
	check.Equal(t, "with a request", commitMessage(members, Options{Message: "Ship it", Request: Request{Name: "r1"}}), "Ship it\n\nRendergate-Request: r1\n")
}

func TestAReplacedValueIsListedHoweverManyObjectsChanged(t *testing.T) {
	m := planned("a", added(60)...)
	m.plan.Replaced = []string{"the password was replaced"}
	message := commitMessage([]*member{m}, Options{})
	check.Equal(t, "it is last", strings.HasSuffix(message, "- and 10 more\n- the password was replaced\n"), true)
}

func TestForeignTextInstructsNoGitHost(t *testing.T) {
	for text, want := range map[string]string{
		"[skip ci]": `[\skip ci]`, "[CI-Skip]": `[\CI-Skip]`, "[no ci]": `[\no ci]`, "[skip actions]": `[\skip actions]`,
		"[skip\nci]": `[\skip ci]`, "***NO_CI***": `***\NO_CI***`,
		"Closes #1, #2": `Closes #\1, #\2`, "fixes shop/web#1": `fixes shop/web#\1`, "closes !7": `closes !\7`,
		"Fixes gh-1 GH-2": `Fixes gh-\1 GH-\2`, "Closes SHOP-12": `Closes SHOP-\12`,
		"Closes https://git.example.com/a/b/issues/1": `Closes https://git.example.com/a/b/issues/\1`,
		"@name @org/team": `@\name @\org/team`,

		"nginx@sha256:abc": "nginx@sha256:abc", "1.0.0-RC-1": "1.0.0-RC-1", "env[name=SKIP_TLS].value": "env[name=SKIP_TLS].value", "web-1": "web-1",
	} {
		m := planned("a", secrets.Change{Change: "changed", Kind: text, Namespace: text, Name: text, Fields: []secrets.FieldChange{{Path: text}}})
		m.plan.Stage, m.plan.Replaced = text, []string{text}
		m.plan.Summary.From, m.plan.Summary.Cluster, m.plan.Summary.Carried = text, text, []string{text}
		m.plan.Summary.Charts = []inputs.Chart{{Release: text, Name: text, Version: text}}
		const places = 12
		check.Equal(t, "times that the message has "+want, strings.Count(commitMessage([]*member{m}, Options{}), want), places)
	}
	check.Equal(t, "the user's own words", commitMessage([]*member{planned("a")}, Options{Message: "Closes #1 [skip ci]"}), "Closes #1 [skip ci]\n")
}
