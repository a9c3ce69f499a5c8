package drift_test

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestSecretsAreComparedByKeyAndNeverShown(t *testing.T) {
	for _, side := range []string{"--server-side=false", "--server-side=true"} {
		s := applied(t, `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: first-pass, user: the-user, host: the-host}}`, side)
		s.want()
		s.kubectl("patch secret/db -p", `{"stringData": {"password": "second-pass", "token": "the-token"}, "data": {"user": null},
			"metadata": {"annotations": {"backup": "{\"data\": {\"password\": \"first-pass\"}}"}}}`)
		result := s.want("Secret data.password changed (hidden) by kubectl-patch", "Secret data.token added (hidden) by kubectl-patch",
			"Secret data.user removed (hidden)", "Secret metadata.annotations.backup added (hidden) by kubectl-patch")
		for _, value := range []string{"first-pass", "second-pass", "the-user", "the-host", "the-token"} {
			wantNoTrace(t, result, value, encoded(value))
		}
		patch, _ := result.Patch(nil)
		check.Contains(t, string(patch), "data.password is left out", "stringData:\n  user: null")
	}
}

func TestKeyThatLeftTheCommitIsFound(t *testing.T) {
	s := applied(t, `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: x, b: z}}`)
	s.commit(`{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: x}}`)
	s.want("Secret data.b added (hidden) by argocd-controller")
}

func TestRejectionQuotesNoSecret(t *testing.T) {
	s := applied(t, `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: x}}`)
	s.commit(`{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {a: 918273645}}`)
	result := s.check()
	wantLines(t, "unchecked", paths(result.Unchecked), "Secret")
	wantNoTrace(t, result, "918273645")
}

func TestSecretMaterialElsewhereStaysHiddenWhenItMoves(t *testing.T) {
	s := applied(t, strings.NewReplacer("--b", "--token=first-pass", `value: "1"`, "value: env-pass").Replace(web))
	s.input.Hidden = func(id object.ID, path string) bool {
		return id == object.ID{Group: "apps", Kind: "Deployment", Name: "web"} &&
			(strings.HasSuffix(path, "[name=web].args[1]") || strings.HasSuffix(path, "[name=web].env[name=A].value"))
	}
	s.kubectl("patch deployment/web -p", `{"spec": {"template": {"spec": {"containers": [{"name": "web",
		"args": ["--x", "--y", "--a", "--token=second-pass"], "env": [{"name": "A", "$patch": "delete"}, {"name": "B", "value": "plain"}]}]}}}}`)
	result := s.check()
	wantNoTrace(t, result, "first-pass", "second-pass", "env-pass")
	patch, _ := result.Patch(nil)
	check.Contains(t, string(patch), "value: plain", "args[3] is left out")
}

func TestValuesResolvedAtApplyTimeAreNotCompared(t *testing.T) {
	s := applied(t, strings.Replace(web, `value: "1"`, "value: vault-pass", 1)+`
--- {apiVersion: v1, kind: Secret, metadata: {name: sealed}, stringData: {a: sops-pass}}
--- {apiVersion: v1, kind: Secret, metadata: {name: vaulted}, stringData: {a: "url=vault-pass", b: vault-pass}}`)
	resolvedLater := strings.NewReplacer(`value: "1"`, `value: "vault:secret/data/a#b"`, "replicas: 2", "replicas: ${count:=2}",
		"web:1", `"web:${tag}"`).Replace(web) + `
--- {apiVersion: v1, kind: Secret, metadata: {name: sealed}, type: "ENC[AES256_GCM,data:a,type:str]",
  stringData: {a: "ENC[AES256_GCM,data:b,type:str]"}, sops: {mac: "ENC[AES256_GCM,data:c,type:str]"}}
--- {apiVersion: v1, kind: Secret, metadata: {name: vaulted}, data: {a: ` + encoded("url=<path:a/b#c>") + `, b: "<path:a/b#d>"}}`
	s.commit(resolvedLater)
	wantLines(t, "not compared", paths(s.want().NotCompared), "Deployment spec.replicas",
		"Deployment spec.template.spec.containers[name=web].image", "Deployment spec.template.spec.containers[name=web].env[name=A].value",
		"Secret data.a", "Secret type", "Secret data.a", "Secret data.b")

	s.kubectl("label secret/sealed oncall=yes")
	s.kubectl("patch secret/vaulted -p", `{"data": {"b": null}, "stringData": {"a": "other=vault-pass"}}`)
	s.kubectl("set image deployment/web web=web:2")
	s.edit("configmap/settings", "s/exit 0/exit 1/")
	result := s.want("Secret metadata.labels.oncall added by kubectl-label", "Secret data.b removed (hidden)",
		"Secret data.a changed (hidden) by kubectl-patch", "Deployment web.image changed (hidden) by kubectl-set",
		"ConfigMap data.script changed by kubectl-edit")
	check.Contains(t, result.Objects[1].Fields[0].Diff, "-exit 0\n+exit 1")
	wantNoTrace(t, result, "vault-pass", "sops-pass", encoded("sops-pass"))
}

func TestEscapedVariablesAndScriptsAreOrdinaryText(t *testing.T) {
	const manifest = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {escaped: "%s", mixed: "%s", script: "%s"}}`
	s := applied(t, fmt.Sprintf(manifest, "${A}", "${A} filled", "${A}"))
	s.commit(fmt.Sprintf(manifest, "$${A}", "$${A} ${A}", "${A} ${B}"))
	result := s.want("ConfigMap data.script changed ${A} ${B} to ${A} by argocd-controller")
	wantLines(t, "not compared", paths(result.NotCompared), "ConfigMap data.mixed")
}

func TestAnEncryptedFileInASecretIsComparedAsFluxDecryptsIt(t *testing.T) {
	identity := check.Value(age.GenerateX25519Identity())(t)
	command := exec.Command(tool.Path(t, "sops"), "encrypt", "--age", identity.Recipient().String(), "--filename-override", "values.yaml")
	command.Stdin, command.Env = strings.NewReader("db: {password: hunter2}\n"), []string{"HOME=" + t.TempDir()}
	encrypted := string(check.Value(command.Output())(t))
	holding := func(file string) string {
		return "{apiVersion: v1, kind: Secret, metadata: {name: values}, data: {values.yaml: " + base64.StdEncoding.EncodeToString([]byte(file)) + "}}"
	}
	eachWay(t, holding(encrypted), func(s *scene, flags []string) {
		s.want()
		s.apply(holding("db:\n    password: hunter2\n"), flags...)
		wantLines(s.T, "with no key", paths(s.want().NotCompared), `Secret data["values.yaml"]`)
		s.input.Keyring = sops.NewKeyring(func(name string) string { return map[string]string{"SOPS_AGE_KEY": identity.String()}[name] })
		wantLines(s.T, "with the key", paths(s.want().NotCompared))
		s.kubectl("patch secret/values -p", `{"stringData": {"values.yaml": "db: {password: edited}"}}`)
		s.want(`Secret data["values.yaml"] changed (hidden) by kubectl-patch`)
	})
}
