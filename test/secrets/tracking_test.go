package secrets_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/harness"
)

func TestIfChangedSeesATrackingMarkThatTheChartTests(t *testing.T) {
	t.Parallel()
	for namespace, test := range map[string]struct {
		kind, section, mark string
		ignored             bool
	}{
		"argo-label":        {kind: "Secret", section: "labels", mark: "app.kubernetes.io/instance"},
		"argo-own-label":    {kind: "ConfigMap", section: "labels", mark: "argocd.argoproj.io/instance"},
		"argo-annotation":   {kind: "Secret", section: "annotations", mark: "argocd.argoproj.io/tracking-id"},
		"flux-label":        {kind: "ConfigMap", section: "labels", mark: "kustomize.toolkit.fluxcd.io/name"},
		"label-never-asked": {kind: "Secret", section: "labels", mark: "app.kubernetes.io/instance", ignored: true},
	} {
		t.Run(strings.ReplaceAll(namespace, "-", " "), func(t *testing.T) {
			t.Parallel()
			asked, status := test.mark, 1
			if test.ignored {
				asked, status = "example.com/other", 0
			}
			a := newLiveApp(t, namespace, files{
				"own.yaml": manifest(test.kind, "own", "data", "a: Yg=="),
				"app.yaml": `{{ $own := lookup "v1" "` + test.kind + `" .Release.Namespace "own" }}` +
					configMap("app", `tracked: {{ eq (dig "metadata" "`+test.section+`" "`+asked+`" "" $own) "shop-prod" | quote }}`),
			})
			a.promote(0)
			a.verify(0, "--if-changed").Says("without a render")
			a.applyLive()
			a.verify(0, "--if-changed")
			patch := `{"metadata": {"` + test.section + `": {"` + test.mark + `": "shop-prod"}}}`
			harness.Cluster(t).Kubectl(t, "-n", namespace, "patch", test.kind, "own", "-p", patch)
			a.verify(status)
			a.verify(status, "--if-changed")
		})
	}
}
