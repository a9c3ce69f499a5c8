package preview_test

import (
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/preview"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/project"
)

type files = project.Files

func diff(p *project.Project, base string) (preview.Result, error) {
	pass, target := p.Open()
	return preview.Diff(p.T.Context(), pass, target, base, p.Options)
}

func changesSinceHead(p *project.Project) []string {
	var lines []string
	for _, change := range check.Value(diff(p, "HEAD"))(p.T).Changes {
		line := change.Change + " " + change.Name
		for _, field := range change.Fields {
			line += fmt.Sprintf(", %s %v -> %v", field.Path, field.Old, field.New)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestOnlyChangesToTheSourceShow(t *testing.T) {
	const app = project.Templates + "app.yaml"
	withURL := func(host string) files {
		return files{app: project.ConfigMap("shop", "app", `url: "db://app:{{ randAlphaNum 20 }}@`+host+`", at: {{ now | unixEpoch | quote }}`)}
	}
	for name, c := range map[string]struct {
		before, after files
		want          []string
	}{
		"nothing":             {nil, nil, nil},
		"generated values":    {withURL("db"), nil, nil},
		"the cluster":         {nil, files{project.Sizing: project.ConfigMap("platform", "sizing", "size: large")}, nil},
		"a value":             {nil, files{project.Values: "tier: gold\n"}, []string{"changed web, data.tier silver -> gold"}},
		"a new template":      {nil, withURL("db"), []string{"added app"}},
		"an emptied one":      {withURL("db"), files{app: ""}, []string{"removed app"}},
		"beside a password":   {withURL("db"), withURL("other"), []string{"changed app, data.url <nil> -> <nil>"}},
		"a password is taken": {withURL("db"), files{app: project.ConfigMap("shop", "app", `url: none, at: {{ now | unixEpoch | quote }}`)}, []string{"changed app, data.url <nil> -> <nil>"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, c.before)
			p.Fleet.Out = nil
			p.Write(c.after)
			check.Equal(t, "changes", changesSinceHead(p), c.want)
		})
	}
}

func TestAStageOnOneSideIsAllAddedOrRemoved(t *testing.T) {
	p := project.New(t, nil)
	p.Remove(project.Stage)
	check.Equal(t, "a deleted stage", changesSinceHead(p), []string{"removed web"})
	p.Write(files{"web/stages/dev/kustomization.yaml": "resources: [../../base]\n"})
	p.Fleet.Stages = []string{"web/stages/dev"}
	check.Equal(t, "a new stage", changesSinceHead(p), []string{"added web"})
}

func TestWithADestinationBothSidesUseWhatTheLockCarried(t *testing.T) {
	p := project.New(t, nil)
	p.Set("tier=carried")
	p.Promote()
	p.Set()
	p.Write(files{project.Values: "tier: gold\n"})
	check.Equal(t, "under the carried value", changesSinceHead(p), nil)
	p.Options.KeepOrDrop = "drop"
	check.Equal(t, "without it", changesSinceHead(p), []string{"changed web, data.tier silver -> gold"})
}

func TestAnEncryptedSetValueNeedsNoKey(t *testing.T) {
	p := project.New(t, files{project.Templates + "db.yaml": project.Secret("db", `password: {{ required "a password" .Values.password }}`)})
	identity := check.Value(age.GenerateX25519Identity())(t)
	p.Options.Secrets = secrets.Choice{Policy: "sops", Recipients: []string{identity.Recipient().String()}}
	p.Variables["SOPS_AGE_KEY"] = identity.String()
	p.Set("password=given-password")
	p.Promote()

	delete(p.Variables, "SOPS_AGE_KEY")
	p.Set()
	result := check.Value(diff(p, "HEAD"))(t)
	check.Equal(t, "changes", result.Changes, nil)
	check.Contains(t, strings.Join(result.Warnings, "\n"), "--set password is encrypted, so a stand-in is used")
}

func TestAnErrorSaysWhichSideIsWrong(t *testing.T) {
	p := project.New(t, nil)
	_, err := diff(p, "no-such-branch")
	check.Kind(t, err, fault.Options, "--base no-such-branch")

	p.Write(files{project.Templates + "bad.yaml": `{{ fail "broken" }}`})
	result, err := diff(p, "HEAD")
	check.Error(t, err, "broken")
	check.Lacks(t, err.Error(), "at HEAD")
	check.Equal(t, "the cluster that the base used", result.Cluster, "snapshot")

	p.Commit("Break it", nil)
	p.Remove(project.Templates + "bad.yaml")
	_, err = diff(p, "HEAD")
	check.Error(t, err, "at HEAD: ", "broken")

	p.Fleet.Stages = []string{"web/stages/typo"}
	_, err = diff(p, "HEAD")
	check.Kind(t, err, fault.Options, "neither now nor at HEAD")
}
