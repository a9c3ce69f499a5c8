package kustomization

import (
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
)

func TestAnUnquotedVersionKeepsItsDigits(t *testing.T) {
	spec, _, err := Parse("file", []byte(`helmCharts:
- {name: größe-1.10, kubeVersion: 1.10, version: &v1 1}
- &second
  version:
    1.10 # 1.10
- <<: *second
- version: *v1
`))
	check.NoError(t, err)
	wanted := []types.HelmChart{{Name: "größe-1.10", KubeVersion: "1.10", Version: "1"}, {Version: "1.10"}, {Version: "1.10"}, {Version: "1"}}
	if !reflect.DeepEqual(spec.HelmCharts, wanted) {
		t.Errorf("got %+v", spec.HelmCharts)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("bases: [a]\nhelmCharts:\n- &a {name: a, version: 1.10}\n- <<: *a\n")
	f.Add("images: [{newTag: 1}]\nnope: 1\n")
	f.Fuzz(func(t *testing.T, data string) {
		text, err := source.Text("file", []byte(data))
		if err != nil {
			return
		}
		if _, _, err := Parse("file", text); err != nil && !strings.HasPrefix(err.Error(), "file") {
			t.Fatalf("%q does not name the file", err)
		}
	})
}
