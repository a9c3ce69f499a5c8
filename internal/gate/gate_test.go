package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/project"
)

type files = project.Files

// changeFunc alters a project, or the options of its next run.
type changeFunc = func(*project.Project)

func write(name, text string) changeFunc {
	return func(p *project.Project) { p.Write(files{name: text}) }
}

func commit(name, text string) changeFunc {
	return func(p *project.Project) { p.Commit("Edit", files{name: text}) }
}

func commitEdit(name, from, to string) changeFunc {
	return func(p *project.Project) {
		check.Contains(p.T, p.Read(name), from)
		p.Commit("Edit", files{name: strings.Replace(p.Read(name), from, to, 1)})
	}
}

func commitMove(from, to string) changeFunc {
	return func(p *project.Project) {
		text := p.Read(from)
		p.Remove(from)
		p.Commit("Move", files{to: text})
	}
}

func commitRemoval(name string) changeFunc {
	return func(p *project.Project) {
		p.Remove(name)
		p.Commit("Remove", nil)
	}
}

func all(changes ...changeFunc) changeFunc {
	return func(p *project.Project) {
		for _, change := range changes {
			change(p)
		}
	}
}

var (
	raiseTier = write(project.Values, "tier: gold\n")
	raiseSize = write(project.Sizing, project.ConfigMap("platform", "sizing", "size: large"))
	editTier  = commitEdit(project.Manifest, "silver", "bronze")
	stray     = project.ConfigMap("shop", "stray", "a: b")
	password  = project.Secret("db", "password: {{ randAlphaNum 20 | quote }}")
)

func upgradeHelm(p *project.Project) { p.Options.Renderer.Helm = "v3.1.0" }

func differencesOf(verified gate.Verified) []string {
	var lines []string
	for _, difference := range verified.Differences {
		line := fmt.Sprint(difference.Change.Change, " ", difference.Kind, " ", difference.Name)
		for _, field := range difference.Fields {
			line += fmt.Sprintf(", %s %v -> %v", field.Path, field.Old, field.New)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestOnlyWhatWouldBeAppliedIsCompared(t *testing.T) {
	for name, c := range map[string]struct {
		change changeFunc
		want   []string
	}{
		"nothing":                  {all(), nil},
		"a comment in a manifest":  {commitEdit(project.Manifest, "data:", "# Ours.\ndata:"), nil},
		"other quotes":             {commitEdit(project.Manifest, "silver", `"silver"`), nil},
		"another file name":        {commitMove(project.Manifest, "out/mine.yml"), nil},
		"a README":                 {commit("out/README.md", stray), nil},
		"an edit not committed":    {write(project.Manifest, stray), nil},
		"a comment in the source":  {write(project.Values, "tier: silver # For now.\n"), nil},
		"another renderer":         {upgradeHelm, nil},
		"a value":                  {raiseTier, []string{"changed ConfigMap web, data.tier silver -> gold"}},
		"an answer":                {raiseSize, []string{"changed ConfigMap web, data.size small -> large"}},
		"an edit":                  {editTier, []string{"changed ConfigMap web, data.tier bronze -> silver"}},
		"a new template":           {write(project.Templates+"more.yaml", stray), []string{"added ConfigMap stray"}},
		"a stray manifest":         {commit("out/stray.yaml", stray), []string{"removed ConfigMap stray"}},
		"a deleted manifest":       {commitRemoval(project.Manifest), []string{"added ConfigMap web"}},
		"a manifest in a folder":   {commitMove(project.Manifest, "out/disabled/web.yaml"), []string{"removed ConfigMap web", "added ConfigMap web"}},
		"a file that steers Flux":  {commit("out/.sourceignore", "*.yaml\n"), []string{"removed File out/.sourceignore"}},
		"a second copy of a thing": {func(p *project.Project) { commit("out/copy.yaml", p.Read(project.Manifest))(p) }, []string{"removed ConfigMap web"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			p.Promote()
			c.change(p)
			verified := p.Verify()
			check.Equal(t, "differences", differencesOf(verified), c.want)
			check.Equal(t, "commit", verified.Commit, p.Head())
		})
	}
}

func TestEachDifferenceNamesItsCauses(t *testing.T) {
	const sizing, values, edit = "cluster: ConfigMap platform/sizing", "source: " + project.Values, "hand edit: " + project.Manifest
	for name, c := range map[string]struct {
		change  changeFunc
		want    []string
		message string
	}{
		"a changed answer":         {raiseSize, []string{sizing}, "changed in the cluster"},
		"a deleted answer":         {write(project.Sizing, stray), []string{sizing}, "was deleted from the cluster"},
		"a changed value":          {raiseTier, []string{values}, "changed in the source"},
		"a deleted source file":    {commitRemoval(project.Values), []string{values}, "no longer in the stage's source"},
		"an edited manifest":       {editTier, []string{edit}, "was edited by hand"},
		"a deleted manifest":       {commitRemoval(project.Manifest), []string{edit}, "was removed by hand"},
		"a stray manifest":         {commit("out/stray.yaml", stray), []string{"hand edit: out/stray.yaml"}, "was added by hand"},
		"a flag":                   {func(p *project.Project) { p.Set("tier=gold") }, []string{"carried: --set tier"}, "not what the promotion had"},
		"the cluster and a value":  {all(raiseTier, raiseSize), []string{sizing, values}, "changed"},
		"the renderer and a value": {all(upgradeHelm, raiseTier), []string{values, "renderer changed: "}, "Helm v3.0.0 -> v3.1.0"},
		"an edit beside a change that moves nothing": {
			all(editTier, upgradeHelm, write(project.Values, "tier: silver # For now.\n")), []string{edit}, "by hand",
		},
		"a value that the lock lacks": {
			write(project.Templates+"db.yaml", password), []string{"source: " + project.Templates + "db.yaml", "generated: "}, "the lock does not have",
		},
		"no lock":       {all(commitRemoval(project.Lock), raiseTier), []string{"unknown: out"}, "has no lock"},
		"no folder yet": {commitRemoval(project.Out), []string{"unknown: out"}, "nothing is committed"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			p.Promote()
			c.change(p)
			differences := p.Verify().Differences
			check.Equal(t, "differences", len(differences), 1)
			var causes []string
			for _, cause := range differences[0].Causes {
				causes = append(causes, cause.Kind+": "+cause.Subject)
			}
			check.Equal(t, "causes", causes, c.want)
			check.Contains(t, fmt.Sprint(differences[0].Causes), c.message)
		})
	}
}

func TestAnAddressThatTheServerAssignedIsToldFromAChange(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web, namespace: shop}\nspec: {type: ClusterIP%s}\n"
	p := project.New(t, files{
		project.Templates + "service.yaml": fmt.Sprintf(service, ""),
		project.Templates + "address.yaml": project.ConfigMap("shop", "address", `ip: {{ lookup "v1" "Service" "shop" "web" | dig "spec" "clusterIP" "none" }}`),
	})
	p.Promote()
	p.Write(files{"snapshot/service.yaml": fmt.Sprintf(service, ", clusterIP: 10.0.0.7")})
	check.Equal(t, "causes", p.Verify().Differences[0].Causes, []gate.Cause{{
		Kind: "server assigned", Subject: "Service shop/web", Template: "web/templates/address.yaml",
		Message: "the server assigned this value when Service shop/web was applied, which no render can foresee",
	}})
}

func TestADifferenceInASecretNamesTheKeyAndHidesItsValues(t *testing.T) {
	p := project.New(t, files{project.Templates + "db.yaml": project.Secret("db", "password: first-password")})
	p.Promote()
	p.Write(files{project.Templates + "db.yaml": project.Secret("db", "password: second-password")})
	verified := p.Verify()
	check.Equal(t, "differences", differencesOf(verified), []string{"changed Secret db, stringData.password <nil> -> <nil>"})
	check.Lacks(t, fmt.Sprint(verified), "first-password", "second-password")
}

func TestTheFolderOfAnotherStageIsNotCompared(t *testing.T) {
	p := project.New(t, files{"web/stages/dev/kustomization.yaml": "resources: [../../base]\n"})
	p.Promote()
	p.Fleet.Stages = []string{"web/stages/dev"}
	_, err := p.TryVerify(gate.Options{})
	check.Kind(t, err, fault.Options, "out holds stage web/stages/prod, not web/stages/dev")
}
