package kustomize

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	helmvalues "helm.sh/helm/v3/pkg/cli/values"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/version"
)

// randomValues has few keys, so that layers collide.
func randomValues(random *rand.Rand, depth int) string {
	var fields []string
	for _, key := range random.Perm(3)[:random.IntN(4)] {
		value := pickOne(random, "null", "", "1", "1.10", "010", "12345678901234567890", "yes", `"yes"`, "2024-01-02", "text", "[]", "[1, {a: 2}]")
		if depth > 0 && random.IntN(2) == 0 {
			value = randomValues(random, depth-1)
		}
		fields = append(fields, fmt.Sprintf("%c: %s", 'a'+key, value))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

type setsOnly struct {
	rendering.Environment
	sets []inputs.Set
}

func (s setsOnly) Sets() []inputs.Set { return s.sets }

func TestLayeringEqualsHelmsMerge(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	for range 500 {
		var helm helmvalues.Options
		var texts []string
		e := &entry{}
		for i := range 1 + random.IntN(4) {
			text, path := randomValues(random, 2), filepath.Join(dir, fmt.Sprint(i))
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			texts, helm.ValueFiles = append(texts, text), append(helm.ValueFiles, path)
			e.layers = append(e.layers, layer{values: readEitherWay(t, text, random.IntN(2) == 0)})
		}
		for range random.IntN(4) {
			set := pickOne(random, "a", "b", "a.a", "a.b", "c.b.a", "b[1]") + "=" + pickOne(random, "1", "007", "null", "true", "", "{x,2}", `x\,y`, "x,c=2")
			list := pickOne(random, &helm.Values, &helm.StringValues)
			*list = append(*list, set)
		}
		flags, err := inputs.ParseCarried(nil, nil, helm.Values, helm.StringValues)
		if err != nil {
			t.Fatal(err)
		}
		before := fmt.Sprint(e.layers)
		got, err := new(Stage).values(t.Context(), &resolver{env: setsOnly{sets: flags.Sets}}, e)
		wanted, helmErr := helm.MergeValues(nil)
		// Helm can also fail on a flag that a later one replaces, which is never carried.
		if helmErr == nil && (err != nil || !reflect.DeepEqual(got.Merged, wanted)) {
			t.Errorf("%q with %q and %q\ngives %v (%v)\nHelm: %v", texts, helm.Values, helm.StringValues, got.Merged, err, wanted)
		}
		if fmt.Sprint(e.layers) != before {
			t.Fatalf("merging changed the layers %q", texts)
		}
	}
}

func readEitherWay(t *testing.T, text string, asFile bool) map[string]any {
	t.Helper()
	if asFile {
		values, _, err := parseValues(version.Helm3, "values.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return values
	}
	file, err := settings.Parse(settings.FileName, []byte("charts: [{values: "+text+"}]"))
	if err != nil {
		t.Fatal(err)
	}
	return file.Charts[0].Values
}
