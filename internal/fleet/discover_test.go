package fleet

import (
	"maps"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

type files = map[string]string

const plainKustomization = "resources: []\n"

// stagesBelow searches an app with a base and two stages, and more files.
func stagesBelow(t *testing.T, dir string, more files) ([]string, error) {
	all := files{
		"base/kustomization.yaml": plainKustomization,
		"dev/kustomization.yaml":  "resources: [../base]\n",
		"prod/kustomization.yml":  "resources: [../base]\n",
	}
	maps.Copy(all, more)
	root := check.Value(source.OpenRoot(t.TempDir()))(t)
	gitserver.Write(t, root.Dir(), all)
	stages, err := Stages(root, filepath.Join(root.Dir(), dir))
	names := []string{}
	for _, stage := range stages {
		names = append(names, root.Rel(stage))
	}
	return names, err
}

func TestAStageIsAKustomizationThatNoOtherIncludes(t *testing.T) {
	both := []string{"dev", "prod"}
	for name, c := range map[string]struct {
		dir  string
		more files
		want []string
	}{
		"two stages":              {".", nil, both},
		"below a folder":          {"prod", nil, []string{"prod"}},
		"a base of one elsewhere": {"base", nil, []string{}},
		"a component":             {".", files{"tls/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"}, both},
		"a hidden folder":         {".", files{".old/a/kustomization.yaml": plainKustomization}, both},
		"a chart's template":      {".", files{"chart/Chart.yaml": "", "chart/templates/kustomization.yaml": "{{ . }}"}, both},
		"templates of no chart":   {".", files{"templates/kustomization.yaml": plainKustomization}, []string{"dev", "prod", "templates"}},
		"an included base":        {".", files{"rendergate.yaml": "stages: {include: [./base/]}"}, []string{"base", "dev", "prod"}},
		"an included hidden one":  {".", files{"rendergate.yaml": "stages: {include: [.ci]}", ".ci/kustomization.yaml": plainKustomization}, []string{".ci", "dev", "prod"}},
		"exclude wins":            {".", files{"rendergate.yaml": "stages: {include: [dev], exclude: ['d*']}"}, []string{"prod"}},
		"an excluded broken one":  {".", files{"rendergate.yaml": "stages: {exclude: ['hack/**']}", "hack/a/kustomization.yaml": "["}, both},
	} {
		t.Run(name, func(t *testing.T) {
			check.Equal(t, "stages", check.Value(stagesBelow(t, c.dir, c.more))(t), c.want)
		})
	}
}

func TestASearchThatCouldMissAStageBlamesTheSource(t *testing.T) {
	for name, c := range map[string]struct {
		more files
		want string
	}{
		"a broken kustomization": {files{"dev/kustomization.yaml": "["}, "stages.exclude"},
		"two in one folder":      {files{"dev/kustomization.yml": plainKustomization}, "dev"},
		"a bad glob":             {files{"rendergate.yaml": "stages: {exclude: ['[a']}"}, "not a valid glob"},
		"misnamed settings":      {files{"rendergate.yml": "stages: {}"}, "rendergate.yml"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := stagesBelow(t, ".", c.more)
			check.Kind(t, err, fault.Source, c.want)
		})
	}
}
