package inputs

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/harness"
)

// live makes a namespace with objects, in which NS stands for its name, and gives the flag that picks the cluster.
func live(t *testing.T, namespace, objects string) string {
	t.Helper()
	server := harness.Cluster(t)
	server.Apply(t, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata: {name: %s}\n---\n%s", namespace, strings.ReplaceAll(objects, "NS", namespace)))
	return "--kubeconfig=" + server.Kubeconfig
}

func TestLookupsOnALiveClusterAndItsSnapshot(t *testing.T) {
	t.Parallel()
	cluster := live(t, "lookups", `apiVersion: v1
kind: ConfigMap
metadata: {name: sizing, namespace: NS}
data: {replicas: "5"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: web, namespace: NS}
data: {owner: someone else}
---`+apiserver.WidgetDefinition+`---
apiVersion: example.com/v1
kind: Widget
metadata: {name: large, namespace: NS}
spec: {size: 9}
`)
	repo := folder(t, app("lookups", files{
		"saved/all.yaml": harness.Cluster(t).Kubectl(t, "get", "namespaces,configmaps,crds,widgets", "--namespace=lookups", "--output=yaml"),
		template: configMap(`get: {{ (lookup "v1" "ConfigMap" .Release.Namespace "sizing").data.replicas | quote }}
  list: "{{ range (lookup "v1" "ConfigMap" .Release.Namespace "").items }}{{ .metadata.name }} {{ end }}"
  everywhere: "{{ range (lookup "example.com/v1" "Widget" "" "").items }}{{ .metadata.namespace }}{{ end }}"
  custom: {{ (lookup "example.com/v1" "Widget" .Release.Namespace "large").spec.size | printf "%T %[1]v" }}
  wide: {{ (lookup "v1" "Namespace" "ignored" .Release.Namespace).metadata.name }}
  missing: {{ lookup "v1" "Secret" .Release.Namespace "none" | toJson | quote }}
  unknown: {{ lookup "none.test/v1" "Nothing" "" "" | toJson | quote }}
  has: "{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }} {{ .Capabilities.APIVersions.Has "none.test/v1" }}"`),
	}))
	for _, flag := range []string{cluster, "--snapshot=saved"} {
		outcome := repo.Run(0, args("render", flag)...)
		wantWarning(t, outcome, "")
		for key, wanted := range (files{
			"get": "5", "list": "sizing web ", "everywhere": "lookups", "custom": "int64 9", "wide": "lookups", "missing": "{}", "unknown": "{}", "has": "true false",
		}) {
			if got := object.Text(find(t, outcome, "ConfigMap", "web"), "data", key); got != wanted {
				t.Errorf("with %s, %s is %q, not %q", flag, key, got, wanted)
			}
		}
	}
}

func TestCapabilitiesComeFromTheClusterUnlessTheEntrySetsThem(t *testing.T) {
	t.Parallel()
	server := harness.Cluster(t)
	_, version, _ := strings.Cut(server.Kubectl(t, "get", "--raw", "/version"), `"gitVersion": "`)
	version, _, _ = strings.Cut(version, `"`)
	repo := folder(t, app("shop", files{
		template:                  configMap(`seen: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Capabilities.APIVersions.Has "a.test/v1" }}`),
		"saved/capabilities.yaml": "kubeVersion: v1.28.4\napiVersions: [a.test/v1]\n",
	}))
	repo.Run(0, args("render", "--kubeconfig", server.Kubeconfig)...).Says("seen: " + version + " true false")
	repo.Run(0, args("render", "--snapshot", "saved")...).Says("seen: v1.28.4 false true")
	repo.Write(files{base: "helmCharts: [{name: web, kubeVersion: 1.25.0, apiVersions: [a.test/v1]}]"})
	repo.Run(0, args("render", "--kubeconfig", server.Kubeconfig)...).Says("seen: v1.25.0 false true")
}

const looksForLogin = `found: {{ lookup "v1" "Secret" .Release.Namespace "login" | empty | not | quote }}`

func TestALookupNeverGetsAFalseEmptyAnswer(t *testing.T) {
	t.Parallel()
	repo := folder(t, app("shop", files{template: configMap(looksForLogin)}))
	repo.Run(2, args("render")...).Says("--kubeconfig", "--snapshot", "--offline")
	wantWarning(t, repo.Run(0, args("render", "--offline")...), "chart web calls lookup")

	account := harness.Cluster(t).User(t, apiserver.Rule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get"}})
	t.Log(repo.Run(2, args("render", "--kubeconfig", account)...).Says("web/templates/web.yaml", "Secret shop/login", "secrets", "verbs", "get").Stderr)

	// A server of our own that hangs up on everyone.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_, _ = connection.Write([]byte("not TLS\n"))
			_ = connection.Close()
		}
	}()
	repo.Write(files{"down": fmt.Sprintf("clusters: [{name: a, cluster: {server: 'https://%s'}}]\nusers: [{name: a, user: {token: a}}]\n"+
		"contexts: [{name: a, context: {cluster: a, user: a}}]\ncurrent-context: a\n", listener.Addr())})
	t.Log(repo.Run(2, args("render", "--kubeconfig", "down")...).Says(listener.Addr().String()).Stderr)
}

func TestAStageWithoutChartsNeedsNoCluster(t *testing.T) {
	t.Parallel()
	folder(t, files{kustomization: "configMapGenerator: [{name: plain}]"}).Run(0, args("render")...).Says("name: plain-")
}

func TestALookupInAnUndeclaredNamespace(t *testing.T) {
	t.Parallel()
	cluster := live(t, "undeclared", "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}}")
	repo := harness.NewRepo(t, app("", files{template: configMap(looksForLogin)}))
	repo.Run(2, args("render", cluster)...).Says("nobody declared", "--namespace")
	repo.Run(0, args("promote", cluster, "--namespace", "undeclared")...)
	if text := repo.Read("rendered/undeclared-configmap-web.yaml"); !strings.Contains(text, `found: "true"`) {
		t.Errorf("the lookup missed the Secret:\n%s", text)
	}
	repo.Run(0, args("verify", cluster)...)

	repo.Write(files{template: configMap(`found: {{ (lookup "v1" "Namespace" .Release.Namespace "default").metadata.name }}{{ lookup "v1" "ConfigMap" "default" "a" | len }}`)})
	repo.Run(0, args("render", cluster)...).Says("found: default0")
}

func TestALookupForAnObjectThatKustomizeRenames(t *testing.T) {
	t.Parallel()
	repo := folder(t, app("shop", files{
		kustomization:      onBase + "namePrefix: prod-",
		template:           configMap(`found: {{ lookup "v1" "ConfigMap" .Release.Namespace "web" | len | quote }}`),
		"saved/empty.yaml": "",
	}))
	wantWarning(t, repo.Run(0, args("render", "--snapshot", "saved")...), "prod-web")
}

func TestAnUnhealthyAPIFailsOnlyChartsThatNeedIt(t *testing.T) {
	t.Parallel()
	cluster := live(t, "unhealthy", `apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.down.test}
spec: {group: down.test, version: v1, groupPriorityMinimum: 100, versionPriority: 1, insecureSkipTLSVerify: true, service: {namespace: NS, name: absent}}
`)
	repo := folder(t, app("unhealthy", files{template: configMap(`has: {{ .Capabilities.APIVersions.Has "down.test/v1/Thing" | quote }}`)}))
	apiserver.Eventually(t, func() error {
		if outcome := repo.Try(args("render", cluster)...); outcome.Status != 2 || !strings.Contains(outcome.Stderr, "down.test/v1 is unhealthy") {
			return errors.New(outcome.String())
		}
		return nil
	})
	repo.Write(files{template: configMap(looksForLogin)})
	repo.Run(0, args("render", cluster)...).Says(`found: "false"`)
}

func TestAnExecPluginCanStillTalkToTheUser(t *testing.T) {
	t.Parallel()
	folder(t, app("shop", files{"config": fmt.Sprintf(`clusters: [{name: a, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: a, user: {exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: /bin/sh, args: [-c, "printf 'Log %%s again' in >&2; exit 1"]}}}]
contexts: [{name: a, context: {cluster: a, user: a}}]
current-context: a
`, harness.Cluster(t).Config.Host)})).Run(2, args("render", "--kubeconfig", "config")...).Says("Log in again")
}

func TestAPreviewEnvironment(t *testing.T) {
	t.Parallel()
	server := harness.Cluster(t)
	repo := folder(t, app("", files{template: "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  " + looksForLogin}))
	cluster := live(t, "preview", "{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: NS}}")
	server.KubectlInput(t, repo.Run(0, args("render", cluster, "--namespace", "preview")...).Stdout, "apply", "--namespace", "preview", "-f", "-")
	if found := server.Kubectl(t, "get", "configmap/web", "--namespace", "preview", "--output", "jsonpath={.data.found}"); found != "true" {
		t.Errorf("the applied ConfigMap says %q", found)
	}
}
