package status_test

import (
	"testing"

	"github.com/rendergate/rendergate/internal/status"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

func read(p *project.Project) status.Stage {
	p.T.Helper()
	pass, target := p.Open()
	reader := &status.Reader{Pass: pass, Fleet: p.Fleet}
	return check.Value(reader.Read(p.T.Context(), target, true))(p.T)
}

func TestTheSourceHasMovedOnlyIfTheStageWouldReadOtherFiles(t *testing.T) {
	for name, c := range map[string]struct {
		edit project.Files
		gone string
		want status.SourceState
	}{
		"an unrelated file":          {edit: project.Files{"README": "x"}, want: status.Current},
		"other line ends":            {edit: project.Files{project.Values: "tier: silver\r\n"}, want: status.Current},
		"a file that Helm ignores":   {edit: project.Files{harness.ChartDir + "notes.txt": "x"}, want: status.Current},
		"a changed value":            {edit: project.Files{project.Values: "tier: gold\n"}, want: status.Moved},
		"a new template":             {edit: project.Files{project.Templates + "new.yaml": ""}, want: status.Moved},
		"new settings above":         {edit: project.Files{"rendergate.yaml": "helm: 4\n"}, want: status.Moved},
		"values that no longer read": {edit: project.Files{project.Values: "tier: [\n"}, want: status.Moved},
		"deleted values":             {gone: project.Values, want: status.Moved},
		"a deleted stage":            {gone: project.Stage, want: status.Gone},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, project.Files{harness.ChartDir + ".helmignore": "*.txt\n"})
			p.Promote()
			if p.Write(c.edit); c.gone != "" {
				p.Remove(c.gone)
			}
			check.Equal(t, "the source", read(p).Source, c.want)
		})
	}
}

func TestImagesAreThoseOfEachCommitWithTheSecretOnesHidden(t *testing.T) {
	pod := func(name, image string) project.Files {
		return project.Files{project.Templates + "pod.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + "}\nspec: {containers: [{name: a, image: '" + image + "'}]}\n"}
	}
	p := project.New(t, pod("a", "web:1"))
	p.Options.Secrets.Policy = "plain"
	first := p.Promote()
	p.Commit("Hide the tag", pod("b", "web:{{ randAlphaNum 12 }}"))
	p.Promote()
	promotions := read(p).Promotions
	check.Equal(t, "the promotions", []any{len(promotions), promotions[0].Images, promotions[1].Images, promotions[1].Commit},
		[]any{2, []string{"(hidden)"}, []string{"web:1"}, first.Commit})
}
