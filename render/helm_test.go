package render

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sort"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
	chart4 "helm.sh/helm/v4/pkg/chart/v2"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/chartstore"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/version"
	"github.com/rendergate/rendergate/test/check"
)

func TestAFunctionOfHelm4AloneSaysToSetHelm4(t *testing.T) {
	added := helm4Functions()
	for name := range helm3Functions() {
		delete(added, name)
	}
	check.Equal(t, "the list", strings.Fields(addedInHelm4), slices.Sorted(maps.Keys(added)))
	for text, wanted := range map[string]string{
		`{{ mustToYaml 1 }}`:                 "Only Helm 4 has mustToYaml, so set helm: 4",
		`{{ tpl "{{ durationDays 1 }}" . }}`: "Only Helm 4 has durationDays, so set helm: 4",
		`{{ mustToYAML 1 }}`:                 correctTheTemplate,
	} {
		_, err := enginesFor(t, version.Helm3, chartOfTemplates(map[string]string{"a.yaml": text}), nil).ours(generated.NewReplay(nil, true))
		check.Error(t, err, wanted)
	}
}

func TestHelm4SplitsAsItsLibraryDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"---", "---", "\n", "\n", "\n", " ", "\t", "\r\n", "a: b", "-", "# c", "\u00a0"}
	for range 5000 {
		var text strings.Builder
		for range random.IntN(12) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		byName := releaseutil.SplitManifests(text.String())
		names := slices.Collect(maps.Keys(byName))
		sort.Sort(releaseutil.BySplitManifestsOrder(names))
		var wanted []string
		for _, name := range names {
			wanted = append(wanted, byName[name])
		}
		if got := (helm4{}).split(text.String()); !slices.Equal(got, wanted) {
			t.Fatalf("%q gives %q, and in Helm %q", &text, got, wanted)
		}
	}
}

// A field that either Helm adds to Chart.yaml fails this test.
func TestHelm4GetsAllOfAChartsMetadata(t *testing.T) {
	const text = `{name: a, home: b, sources: [c], version: d, description: e, keywords: [f], maintainers: [{name: g}], icon: h, apiVersion: i,
		condition: j, tags: k, appVersion: l, deprecated: true, annotations: {m: o}, kubeVersion: p, dependencies: [{name: q}], type: r}`
	var carried chart.Metadata
	var wanted chart4.Metadata
	check.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &carried))
	check.NoError(t, yaml.Unmarshal([]byte(strings.ReplaceAll(text, "\t", " ")), &wanted))
	for field, value := range reflect.ValueOf(wanted).Fields() {
		check.Equal(t, field.Name+" is left out", value.IsZero(), false)
	}
	check.Equal(t, "the metadata", *forHelm4(&chart.Chart{Metadata: &carried}).Metadata, wanted)
}

func TestAServersVersionIsShownAsItIs(t *testing.T) {
	const text = `{{ with .Capabilities.KubeVersion }}{{ . }} {{ .GitVersion }} {{ .Major }} {{ .Minor }}{{ end }}`
	forEachHelm(t, func(t *testing.T, major version.Helm) {
		loaded := &chartstore.Chart{Helm: chartOfTemplates(map[string]string{"a.yaml": text})}
		release := check.Value(New(nil).Prepare(t.Context(), loaded, rendering.Release{Helm: major}))(t)
		seen := check.Value(release.capabilities(cluster.Capabilities{KubeVersion: "v1.33.4-gke.12", KubeMajor: "1", KubeMinor: "33+"}))(t)
		for _, needsList := range []bool{false, true} {
			files, _, err := release.execute(t.Context(), tapeEnvironment{}, "r", seen, needsList)
			check.NoError(t, err)
			check.Equal(t, "the output", files["c/templates/a.yaml"], "v1.33.4-gke.12 v1.33.4-gke.12 1 33+")
		}
	})
}

func TestWatchedCapabilitiesHaveTheMethodsOfHelmsOwn(t *testing.T) {
	forEachHelm(t, func(t *testing.T, major version.Helm) {
		both := enginesFor(t, major, chartOfTemplates(map[string]string{"a.yaml": `{{ .Capabilities.Copy.KubeVersion.Minor }}`}), nil)
		check.Equal(t, "the output", check.Value(both.ours(generated.NewReplay(nil, true)))(t), check.Value(both.plain())(t))
	})
}

func TestKnowsTellsAKeyFromOneThatHasMovedDown(t *testing.T) {
	for text, wanted := range map[string]bool{
		`{{ .Values.disk.size }}`:                                                       true,
		`{{ $.context.Values.disk }}`:                                                   true,
		`{{ .Values.AsMap.disk }}`:                                                      true,
		`{{ with .Values }}{{ .disk }}{{ end }}`:                                        true,
		`{{ $all := .Values }}{{ $all.disk }}`:                                          true,
		`{{ (.Values).disk }}`:                                                          true,
		`{{ index .Values "disk" }}`:                                                    true,
		`{{ include "get" (dict "key" "disk.size") }}`:                                  true,
		`{{ toYaml .Values }}`:                                                          true,
		`{{ include "get" (dict "key" "disk" "of" $) }}`:                                true,
		`{{ dict "size" (index .Values "disk" $name) }}`:                                true,
		`{{ include "a" (dict "disk" .Values.b) }}{{ define "a" }}{{ .disk }}{{ end }}`: false,
		`{{ .Values.primary.disk.size }}`:                                               false,
		`{{ .Values.diskSize }} {{ .Values.ramdisk }}`:                                  false,
		`{{ fail "set primary.disk.size" }} # the disk`:                                 false,
	} {
		c := chartOfTemplates(map[string]string{"a.yaml": text})
		loaded := &chartstore.Chart{Helm: c, DefaultValues: []byte("## @param primary.disk.size The size\n")}
		check.Equal(t, text, New(nil).Knows(loaded, "disk"), wanted)
	}
	c := chartOfTemplates(map[string]string{"a.yaml": `{{ .Values.primary.disk }}`})
	c.Schema = []byte(`{"properties": {"disk": {}, "declared": {}}}`)
	check.Equal(t, "a key of the schema", New(nil).Knows(&chartstore.Chart{Helm: c}, "declared"), true)
	check.Equal(t, "a key left in the schema", New(nil).Knows(&chartstore.Chart{Helm: c}, "disk"), false)
}

func TestANameTemplateIsRefusedOnlyIfItWouldDifferFromHelms(t *testing.T) {
	named := func(text string) (string, error) {
		release := &Release{helm: helm3{}, spec: rendering.Release{NameTemplate: text}}
		return release.name(t.Context(), tapeEnvironment{})
	}
	for text, wanted := range map[string]string{`a{{ .Values.name | default "b" }}`: "ab", `{{ lower "a.Chart.Name" }}`: "a.chart.name"} {
		check.Equal(t, text, check.Value(named(text))(t), wanted)
	}
	_, err := named(`{{ printf "%s-a" .Chart.Name }}`)
	check.Error(t, err, "gives a nameTemplate no chart")
}
