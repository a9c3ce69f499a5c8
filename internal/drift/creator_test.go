package drift_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

func TestALargeAdditionToASmallCustomResourceIsNoDefault(t *testing.T) {
	const (
		small = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}, spec: {size: 1}}"
		bare  = "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}"
		patch = "patch gadget/a --type=merge --field-manager=alice -p"
		added = `{"spec": {"extra": {"a": 1, "b": 2, "c": 3, "d": 4, "e": 5, "f": 6}}}`
	)
	applied(t, strings.NewReplacer("widget", "gadget", "Widget", "Gadget").Replace(apiserver.WidgetDefinition)+"---\n"+small)
	for _, side := range []string{"--server-side=false", "--server-side=true"} {
		s := applied(t, small, side)
		s.kubectl(patch, added)
		s.want("Gadget spec.extra added by alice")
	}

	// Whoever brings the whole spec cannot be told from the object's creator.
	s := applied(t, bare, "--server-side=false")
	s.kubectl(patch, added)
	check.Contains(t, strings.Join(paths(s.check().NotCompared), "\n"), "Gadget spec.extra.a")

	// A creator of any name owns the schema's defaults, which raise no alarm.
	s = newScene(t)
	s.commit(small)
	s.server.KubectlInput(s, "---\n"+small, "create", "--namespace="+s.namespace, "--field-manager=some-tool", "--filename=-")
	wantLines(t, "not compared", paths(s.want().NotCompared), "Gadget spec.colour")
}
