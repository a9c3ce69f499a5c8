package secrets_test

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/harness"
)

// newLiveApp renders against the API server, in a namespace of its own.
func newLiveApp(t *testing.T, namespace string, templates files) *app {
	t.Helper()
	identity, server := newIdentity(t), harness.Cluster(t)
	server.Kubectl(t, "create", "namespace", namespace)
	a := newAppIn(t, namespace, with(templates, files{settings: sopsFor(identity)}))
	a.cluster = []string{"--kubeconfig", server.Kubeconfig}
	a.use(identity)
	return a
}

func (a *app) applyLive(flags ...string) {
	a.T.Helper()
	harness.Cluster(a.T).Apply(a.T, string(object.Join(a.objects())), flags...)
}

func unlessFound(kind, name, body string) string {
	return `{{ if not (lookup "v1" "` + kind + `" .Release.Namespace "` + name + `") }}` + body + "{{ end }}"
}

const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.pipeline.example.com}
spec:
  group: pipeline.example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func TestTheFirstCommitIsWhatRendersAfterItIsApplied(t *testing.T) {
	t.Parallel()
	a := newLiveApp(t, "settles", files{
		"db.yaml":      readBack,
		"branch.yaml":  configMap("branch", `found: {{ lookup "v1" "Secret" .Release.Namespace "db" | empty | not | quote }}`, `kind: {{ .Capabilities.APIVersions.Has "pipeline.example.com/v1" | quote }}`),
		"list.yaml":    configMap("list", `secrets: {{ len (lookup "v1" "Secret" .Release.Namespace "").items | quote }}`),
		"once.yaml":    unlessFound("Secret", "once", secret("once", "password: "+password)),
		"sibling.yaml": unlessFound("Secret", "db", configMap("first-run", "a: b")),
		"crd.yaml":     "{{ if not (.Capabilities.APIVersions.Has \"pipeline.example.com/v1/Gadget\") }}\n" + crd + "{{ end }}",
	})
	a.promote(0)
	before := a.data()
	if before["branch/found"] != "true" || before["list/secrets"] != "2" {
		t.Errorf("the commit is from before the apply: %v", before)
	}
	a.isAtRest()
	a.applyLive()
	a.isAtRest()
	a.edit(files{"more.yaml": configMap("more", "a: b")})
	a.promote(0)
	a.changed(before)
	if !a.has("gadgets.pipeline.example.com") {
		t.Error("the CRD would be pruned")
	}
	a.edit(files{"once.yaml": removed})
	if a.promote(0); a.has("once") {
		t.Error("an object that left the chart was copied from the commit")
	}
	a.gitLacks(before["db/password"], before["once/password"])
}

func TestTheClusterWinsOverARecordedPassword(t *testing.T) {
	t.Parallel()
	const changed = "changed-in-the-cluster"
	a := newLiveApp(t, "wins", files{"db.yaml": readBack})
	a.promote(0)
	first := a.value("db/password")
	// A client-side apply leaves the data in an annotation too.
	a.applyLive("--server-side=false")
	a.verify(0)
	harness.Cluster(t).Kubectl(t, "-n", "wins", "patch", "secret", "db", "-p", `{"stringData":{"password":"`+changed+`"}}`)
	a.verify(1).Says("data.password", "Secret wins/db changed in the cluster").Lacks(spellings(first, changed)...)
	a.promote(0).Lacks(spellings(first, changed)...)
	if a.value("db/password") != changed {
		t.Error("the promotion would undo the change")
	}
	a.isAtRest()
	a.gitLacks(first, changed)
}

func TestKeepingAnObjectDoesNotHideAChangeInTheCluster(t *testing.T) {
	t.Parallel()
	const drawn = `{{ $live := lookup "v1" "Secret" "shop" "db" }}{{ $password := dig "data" "password" (randAlphaNum 20 | b64enc) $live }}`
	db := drawn + manifest("Secret", "db", "data", "password: {{ $password }}")
	for name, template := range map[string]string{
		"guarded by the same lookup": db + "{{ if not $live }}" + configMap("first-run", "a: b") + "{{ end }}",
		"named after a checksum":     db + configMap("run-{{ sha256sum $password | trunc 8 }}", "a: b"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, files{"db.yaml": template})
			a.promote(0)
			a.apply()
			if a.verify(0); len(a.objects()) != 2 {
				t.Fatalf("got %v", a.data())
			}
			a.holds(live("db", "password", "changed-in-the-cluster"))
			a.verify(1).Says("data.password")
			if a.promote(0); a.value("db/password") != "changed-in-the-cluster" {
				t.Error("the promotion would undo the change")
			}
		})
	}
}

func TestAFieldThatTheServerAssignsIsReportedAsThat(t *testing.T) {
	t.Parallel()
	a := newLiveApp(t, "assigned", files{"service.yaml": manifest("Service", "web", "spec",
		"ports: [{port: 80}]", `{{- with (lookup "v1" "Service" .Release.Namespace "web" | dig "spec" "clusterIP" "") }}`, "clusterIP: {{ . }}", "{{- end }}")})
	a.promote(0)
	a.applyLive()
	stage := a.JSON(1, a.args("verify", nil)...).Stages[0]
	if causes := stage.Differences[0].Causes; len(causes) != 1 || causes[0].Kind != "server assigned" {
		t.Fatalf("got %+v", stage)
	}
	a.Run(0, strings.Fields(stage.Fix)[1:]...)
	a.isAtRest()
}

func TestAChartThatNeverSettlesNamesTheField(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"count.yaml": configMap("count", `runs: {{ lookup "v1" "ConfigMap" "shop" "count" | dig "data" "runs" "0" | add1 | quote }}`)})
	a.refuses().Says("never settles", "ConfigMap shop/count data.runs", "templates/count.yaml")
}
