package pipeline

import (
	"errors"
	"testing"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

type data = map[string]string

const widgetCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, data: {made: "yes"},
  spec: {group: example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true}]}}`

func TestARenderIsWhatTheClusterWouldGiveAfterTheApply(t *testing.T) {
	const copiesOwn = `{{ emit "ConfigMap" "a" "v" "new" }}{{ emit "ConfigMap" "b" "v" (live "ConfigMap" "a" "v") }}`
	for _, test := range []struct {
		name, chart string
		cluster     cluster.Cluster
		want        data
	}{
		{"another's object", `{{ emit "ConfigMap" "b" "v" (live "ConfigMap" "a" "v") }}`, clusterWith(fieldsOf("ConfigMap", "a", "v", "theirs")), data{"b.v": "theirs"}},
		{"its own, before the first apply", copiesOwn, clusterWith(), data{"a.v": "new", "b.v": "new"}},
		{"its own, as it is about to be", copiesOwn, clusterWith(fieldsOf("ConfigMap", "a", "v", "old")), data{"a.v": "new", "b.v": "new"}},
		{"offline, nothing is ever found", copiesOwn, cluster.Offline(), data{"a.v": "new", "b.v": ""}},
		{"a chain", copiesOwn + `{{ emit "ConfigMap" "c" "v" (live "ConfigMap" "b" "v") }}`, clusterWith(), data{"a.v": "new", "b.v": "new", "c.v": "new"}},
		{"what others have added to its own", `{{ emit "ConfigMap" "a" "v" (live "ConfigMap" "a" "added") }}`,
			clusterWith(fieldsOf("ConfigMap", "a", "added", "theirs")), data{"a.v": "theirs"}},
		{"a list, in the server's order", `{{ $names := "" }}{{ range (lookup "Secret" "").items }}{{ $names = print $names .metadata.name }}{{ end }}
			{{ emit "Secret" "b" }}{{ emit "ConfigMap" "list" "v" $names }}`, clusterWith(fieldsOf("Secret", "a"), fieldsOf("Secret", "c")), data{"list.v": "abc"}},
		{"its own CRD", `{{ emit "ConfigMap" "a" "v" (print (serves "Widget")) }}` + widgetCRD, clusterWith(), data{"a.v": "true", "widgets.example.com.made": "yes"}},
		{"a placeholder is not what the cluster will hold", `{{ emit "Secret" "a" "v" "<path:a#b>" }}{{ emit "ConfigMap" "b" "v" (live "Secret" "a" "v") }}`,
			clusterWith(fieldsOf("Secret", "a", "v", "filled")), data{"a.v": "<path:a#b>", "b.v": "filled"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			render := run(t, inputsOf(test.chart, test.cluster))
			check.Equal(t, "data", dataOf(render.Objects), test.want)
			check.Equal(t, "warnings", len(render.Warnings), 0)
			again := check.Value(render.in.Stage.Build(t.Context(), render.Environment))(t)
			check.Equal(t, "data in its environment", dataOf(again.Objects), test.want)
		})
	}
}

func TestAChartThatNeverSettlesIsAnError(t *testing.T) {
	_, err := Run(t.Context(), inputsOf(`{{ emit "ConfigMap" "a" "count" (live "ConfigMap" "a" "count" | add1 | print) }}`, clusterWith()))
	check.Error(t, err, "never settles", "ConfigMap shop/a data.count", "web.yaml")
}

func TestAChartThatFailsOnItsOwnObjectGetsAWarning(t *testing.T) {
	render := run(t, inputsOf(`{{ if lookup "ConfigMap" "a" }}{{ fail "exists" }}{{ end }}{{ emit "ConfigMap" "a" "v" "1" }}`, clusterWith()))
	check.Equal(t, "data", dataOf(render.Objects), data{"a.v": "1"})
	check.Equal(t, "warnings", len(render.Warnings), 1)
	check.Contains(t, render.Warnings[0], "run verify after that apply")
}

func TestAFailedLookupIsNeverTakenForNotFound(t *testing.T) {
	broken := clusterWith()
	broken.failure = errors.New("no answer")
	for name, chart := range map[string]string{
		"in the first pass": `{{ live "Secret" "a" "v" }}`,
		"in a later one":    `{{ if serves "Widget" }}{{ live "Secret" "a" "v" }}{{ end }}` + widgetCRD,
	} {
		_, err := Run(t.Context(), inputsOf(chart, broken))
		check.Equal(t, name, errors.Is(err, broken.failure), true)
	}
}

func TestAnObjectThatIsMadeOnlyOnceStays(t *testing.T) {
	const once = `{{ if not (lookup "Secret" "a") }}{{ emit "Secret" "a" "v" "1" }}{{ end }}`
	for _, test := range []struct {
		name, chart string
		want        data
	}{
		{"it looks for itself", once, data{"a.v": "1"}},
		{"it looks for another of its own", `{{ emit "Secret" "a" "v" "1" }}{{ if not (lookup "Secret" "a") }}{{ emit "ConfigMap" "b" "v" "2" }}{{ end }}`, data{"a.v": "1", "b.v": "2"}},
		{"two lookups guard it", `{{ emit "Secret" "a" }}{{ emit "Secret" "b" }}{{ $a := lookup "Secret" "a" }}{{ $b := lookup "Secret" "b" }}
			{{ if not (or $a $b) }}{{ emit "ConfigMap" "c" "v" "3" }}{{ end }}`, data{"c.v": "3"}},
		{"a CRD", `{{ if not (serves "Widget") }}` + widgetCRD + `{{ end }}`, data{"widgets.example.com.made": "yes"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			first := run(t, inputsOf(test.chart, clusterWith()))
			check.Equal(t, "before the apply", dataOf(first.Objects), test.want)

			applied := clusterAfter(first.Objects)
			applied.apiVersions = cluster.WithKinds(nil, first.Kinds)
			in := inputsOf(test.chart, applied)
			in.Committed = committed(first.Objects)
			check.Equal(t, "after it", dataOf(run(t, in).Objects), test.want)
		})
	}

	old := fieldsOf("Secret", "a", "v", "old")
	check.Equal(t, "one that somebody else made", dataOf(run(t, inputsOf(once, clusterWith(old))).Objects), data{})
	for chart, want := range map[string]data{once: {"a.v": "1"}, `{{ $_ := lookup "Secret" "a" }}`: {}} {
		in := inputsOf(chart, clusterWith(old))
		in.Committed = committed([]*object.Object{check.Value(object.FromFields(old))(t)})
		check.Equal(t, "it is rendered, never copied from the commit", dataOf(run(t, in).Objects), want)
	}
}

func TestTheClusterWinsOverAnObjectThatIsMadeOnlyOnce(t *testing.T) {
	for _, test := range []struct {
		name, chart string
		want        data
		abandoned   bool
	}{
		{"the lookup guards another object", `{{ $v := live "Secret" "a" "v" }}{{ emit "Secret" "a" "v" ($v | default "1") }}
			{{ if not $v }}{{ emit "ConfigMap" "b" "v" "2" }}{{ end }}`, data{"a.v": "changed"}, false},
		{"it guards the Secret itself", `{{ $v := live "Secret" "a" "v" }}{{ emit "Secret" "copy" "v" ($v | default "1") }}
			{{ if not $v }}{{ emit "Secret" "a" "v" "1" }}{{ end }}`, data{"copy.v": "changed"}, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			in := inputsOf(test.chart, clusterWith(fieldsOf("Secret", "a", "v", "changed")))
			in.Committed = committed(run(t, inputsOf(test.chart, clusterWith())).Objects)
			render := run(t, in)
			check.Equal(t, "data", dataOf(render.Objects), test.want)
			check.Equal(t, "abandoned", len(render.Abandoned) > 0, test.abandoned)
		})
	}
}

func TestAChartThatReadsBookkeepingIsNoticed(t *testing.T) {
	for expression, want := range map[string]bool{
		`.data.v`:        true,
		`.metadata.name`: true,
		`eq (dig "metadata" "labels" "app.kubernetes.io/instance" "" .) "web"`: false,
		`.metadata.uid | toJson | len | lt 100`:                                false,
		`.metadata.resourceVersion`:                                            false,
	} {
		chart := `{{ $v := "" }}{{ with lookup "ConfigMap" "a" }}{{ $v = print (` + expression + `) }}{{ end }}
			{{ emit "ConfigMap" "a" "v" "1" }}{{ emit "ConfigMap" "b" "v" $v }}`
		check.Equal(t, expression, IgnoresBookkeeping(t.Context(), run(t, inputsOf(chart, clusterWith()))), want)
	}
}

func TestALiveObjectHoldsItsManifest(t *testing.T) {
	manifest := check.Value(object.FromFields(fieldsOf("Secret", "a", "v", "1")))(t)
	withUID := cluster.AsStored(manifest.Fields())
	object.Map(withUID, "metadata")["uid"] = "assigned"
	check.Equal(t, "with what the server adds", Holds(withUID, manifest), true)
	check.Equal(t, "what is expected of it", Expected(withUID, manifest), Expected(nil, manifest))
	check.Equal(t, "with other data", Holds(cluster.AsStored(fieldsOf("Secret", "a", "v", "2")), manifest), false)
	check.Equal(t, "with more data", Holds(cluster.AsStored(fieldsOf("Secret", "a", "v", "1", "w", "2")), manifest), false)
}

func TestAChartsErrorShowsNoSecret(t *testing.T) {
	for name, expression := range map[string]string{
		"a cluster Secret":  `live "Secret" "db" "long"`,
		"a short one":       `live "Secret" "db" "short"`,
		"a changed copy":    `live "Secret" "db" "long" | upper | trunc 6`,
		"a set value":       `setValue "pw" | lower`,
		"a generated value": `draw "pw" "randAlphaNum" 6`,
	} {
		t.Run(name, func(t *testing.T) {
			in := inputsOf(`{{ fail (print "bad value " (`+expression+`) " given") }}`, clusterWith(fieldsOf("Secret", "db", "long", password, "short", "pin7")))
			in.Sets = []inputs.Set{{Key: "pw", Value: other}}
			_, err := Run(t.Context(), in)
			check.Error(t, err, "bad value (hidden) given")
		})
	}

	_, err := Run(t.Context(), inputsOf(`{{ fail (print "bad value " (live "ConfigMap" "app" "v")) }}`, clusterWith(fieldsOf("ConfigMap", "app", "v", other))))
	check.Error(t, err, "bad value "+other)
}

func TestAnErrorKeepsItsKindWhenItsSecretIsHidden(t *testing.T) {
	broken := clusterWith()
	broken.failure = fault.Errorf(fault.Temporary, "no answer for %s", password)
	in := inputsOf(`{{ lookup "Secret" (setValue "pw") }}`, broken)
	in.Sets = []inputs.Set{{Key: "pw", Value: password}}
	_, err := Run(t.Context(), in)
	check.ErrorHiding(t, err, password, "no answer for")
	check.Equal(t, "kind", fault.KindOf(err), fault.Temporary)
}
