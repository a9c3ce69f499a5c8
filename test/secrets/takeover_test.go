package secrets_test

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

// A password that is only in the cluster stays too.

const (
	wouldReplaceLive = "would replace live passwords"
	livePassword     = "LivePassword0123456x"
	webhook          = `
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: web}
webhooks:
- name: web.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service: {name: web, namespace: {{ .Release.Namespace }}}
    caBundle: {{ b64enc $ca.Cert }}
`
)

func parsed(t testing.TB, manifests string) []*object.Object {
	t.Helper()
	objects, err := object.Parse("manifests", []byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

// secretDataOf gives what the Secrets hold, by "name/key".
func secretDataOf(objects []*object.Object) map[string]string {
	data := map[string]string{}
	for _, o := range objects {
		if o.IsSecret() {
			for key, value := range object.SecretData(o.Fields()) {
				data[o.Name+"/"+key] = value
			}
		}
	}
	return data
}

// install fills the snapshot with a render that no lock knows of, as `helm install` fills a cluster.
func (a *app) install() []*object.Object {
	a.T.Helper()
	manifests := a.Run(0, "render", harness.Stage, "--offline").Stdout
	a.holds("---\n" + manifests)
	return parsed(a.T, manifests)
}

func (a *app) committedExactly(installed []*object.Object) {
	a.T.Helper()
	committed := object.ByID(a.objects())
	for _, o := range installed {
		if committed[o.ID] == nil {
			a.T.Fatalf("%s is not committed", o.ID)
		}
		if !reflect.DeepEqual(committed[o.ID].Fields(), o.Fields()) {
			a.T.Fatalf("the cluster has\n%v\nand the commit\n%v", o.Fields(), committed[o.ID].Fields())
		}
	}
}

func TestAdoptingTakesTheLiveValuesThatAFirstPromotionWouldReplace(t *testing.T) {
	t.Parallel()
	const (
		drawn   = "{{ $p := randAlphaNum 20 }}"
		inDB    = "Secret shop/db data.password"
		inTLS   = `Secret shop/web data["tls.key"]`
		rsaPair = `{{ $ca := genCA "ca" 365 }}{{ $web := genSignedCert "web" nil (list "a.example") 365 $ca }}`
	)
	pair := secret("web", "tls.crt: {{ quote $web.Cert }}", "tls.key: {{ quote $web.Key }}")
	for name, test := range map[string]struct{ template, field string }{
		"a password":         {secret("db", "password: "+password), inDB},
		"under data":         {manifest("Secret", "db", "data", "password: {{ randAlphaNum 20 | b64enc }}"), inDB},
		"encoded twice":      {manifest("Secret", "db", "data", "password: {{ randAlphaNum 20 | b64enc | b64enc }}"), inDB},
		"of other functions": {secret("db", "password: {{ uuidv4 }}", "bytes: {{ randBytes 24 | quote }}", "pin: {{ randNumeric 12 | quote }}"), inDB},
		"in a URL":           {secret("db", "password: postgres://app:"+bareDraw+"@db/shop"), inDB},
		"in a config file":   {secret("db", "password: |", "  [db]", "  password = "+bareDraw, "  [cache]", "  password = "+bareDraw), inDB},
		"in JSON":            {secret("db", `password: {{ dict "a" (randAlphaNum 20) "b" (randAlphaNum 20) | toJson | quote }}`), inDB},
		"in encoded text":    {secret("db", `password: {{ printf "app:%s" (randAlphaNum 20) | b64enc }}`), inDB},
		"one for each user":  {linePerUser("{{ . }}=" + bareDraw), "Secret shop/db data.users"},
		"in two Secrets":     {drawn + secret("db", "password: {{ $p }}") + secret("dsn", "url: db://app:{{ $p }}@db"), inDB},
		"with a checksum":    {drawn + secret("db", "password: {{ $p }}") + annotated("checksum/secret: {{ sha256sum $p | quote }}"), inDB},
		"with its htpasswd":  {drawn + secret("db", "password: {{ $p }}", `htpasswd: {{ htpasswd "admin" $p | quote }}`), inDB},
		"with its bcrypt":    {drawn + secret("db", "password: {{ $p }}") + secret("login", "hash: {{ bcrypt $p | quote }}"), inDB},
		"a hash of a value":  {secret("db", `password: {{ htpasswd "admin" "in-the-source" | quote }}`), inDB},
		"a private key":      {secret("db", `password: {{ genPrivateKey "ecdsa" | quote }}`), inDB},

		"a CA with its key":              {quickCertificates + tlsSecret("web") + secret("ca", "key: {{ quote $ca.Key }}"), inTLS},
		"a CA whose key is in no Secret": {quickCertificates + tlsSecret("web") + tlsSecret("api"), inTLS},
		"a CA that only a webhook has":   {quickCertificates + pair + webhook, inTLS},
		"certificates with their keys":   {rsaPair + tlsSecret("web"), inTLS},
		"a self-signed certificate": {
			`{{ $web := genSelfSignedCertWithKey "web" nil (list "a.example") 365 (genPrivateKey "ecdsa") }}` + pair, inTLS,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, files{"db.yaml": test.template, values: "users: [ann, bob]"})
			installed := a.install()
			inCluster := secretDataOf(installed)
			a.showsNoPassword(a.refuses().Says(wouldReplaceLive, test.field, "--adopt", "--regenerate"), inCluster)
			a.showsNoPassword(a.promote(0, "--adopt"), inCluster)
			a.committedExactly(installed)
			a.isAtRest()

			// The lock alone must now give the values.
			a.holds("")
			a.edit(files{"more.yaml": configMap("more", "a: b")})
			a.promote(0)
			a.committedExactly(installed)
			a.gitLacks(passwordsIn(inCluster)...)
		})
	}
}

func TestALivePasswordGivesWayOnlyToRegenerate(t *testing.T) {
	t.Parallel()
	db := files{"db.yaml": secret("db", "user: app", "password: "+password)}
	for name, earlier := range map[string]files{
		"in a first promotion":      nil,
		"in a Secret that is new":   {"mail.yaml": secret("mail", "host: mail")},
		"in a key that is new":      {"db.yaml": secret("db", "user: app")},
		"beside a recorded one":     {"mail.yaml": secret("mail", "token: "+password)},
		"in a stage with no Secret": {"db.yaml": configMap("app", "a: b")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, earlier)
			if earlier != nil {
				a.promote(0)
			}
			a.holds(live("db", "password", livePassword))
			a.edit(db)
			refusal := a.refuses().Says(wouldReplaceLive, "Secret shop/db data.password", "--adopt").Lacks(spellings(livePassword)...)
			a.Run(2, a.args("render", nil)...).Says(wouldReplaceLive).Lacks(spellings(livePassword)...)
			a.promote(0, a.consentIn(refusal)...)
			if a.value("db/password") == livePassword {
				t.Error("--regenerate kept the live password")
			}
			a.isAtRest()
		})
	}
}

func TestAdoptingRefusesWhatItCannotTake(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ template, values, field string }{
		"a password that is only there as its sha256": {
			secret("db", "password: {{ randAlphaNum 20 | sha256sum | quote }}"), "{}", "Secret shop/db data.password",
		},
		"an htpasswd of another password": {
			secret("db", `password: {{ htpasswd "admin" (.Values.password | default "the-old-one") | quote }}`),
			"password: the-new-one", "Secret shop/db data.password",
		},
		"a bcrypt of another password": {
			secret("db", `password: {{ bcrypt (.Values.password | default "the-old-one") | quote }}`),
			"password: the-new-one", "Secret shop/db data.password",
		},
		"a certificate that lacks a host": {quickCertificates + tlsSecret("web"), "host: b.example", `Secret shop/web data["tls.crt"]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newSopsApp(t, files{"db.yaml": test.template, "mail.yaml": secret("mail", "token: "+password)})
			inCluster := secretDataOf(a.install())
			a.edit(files{values: test.values})
			refusal := a.refuses("--adopt").Says(test.field).Lacks("Secret shop/mail")
			a.showsNoPassword(refusal, inCluster)
			a.promote(0, append(a.consentIn(refusal), "--adopt")...)
			if a.value("mail/token") != inCluster["mail/token"] {
				t.Error("the password that could be taken was replaced too")
			}
			if a.has("web") {
				a.isSigned("web", "b.example")
			}
			a.isAtRest()
		})
	}
}

func TestALiveSecretThatLosesNothingRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	db := secret("db", "password: "+password)
	taken := live("db", "password", livePassword)
	for name, test := range map[string]struct {
		template, cluster string
		flags             []string
	}{
		"another key":                  {template: db, cluster: live("db", "token", livePassword)},
		"another Secret":               {template: db, cluster: live("mail", "password", livePassword)},
		"another namespace":            {template: db, cluster: strings.Replace(taken, "namespace: shop", "namespace: other", 1)},
		"an empty key":                 {template: db, cluster: strings.Replace(taken, b64(livePassword), `""`, 1)},
		"a chart that reads it back":   {template: readBack, cluster: taken},
		"a password from the source":   {template: secret("db", "password: in-the-source"), cluster: taken},
		"--regenerate of all":          {template: db, cluster: taken, flags: []string{"--regenerate", "all"}},
		"--regenerate of the password": {template: db, cluster: taken, flags: []string{"--regenerate", "web:db/password"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newPlainApp(t, files{"db.yaml": test.template})
			a.holds(test.cluster)
			a.promote(0, test.flags...).Lacks(wouldReplaceLive)
			a.isAtRest()
		})
	}
}

func TestTheClusterDoesNotStandInTheWayOfARecordedOrRemadeValue(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": secret("db", "password: "+password) + quickCertificates + tlsSecret("web")})
	a.promote(0)
	before := a.data()
	a.install()
	a.edit(files{values: "host: b.example"})
	a.promote(0)
	a.changed(before, "web/tls.crt")
}

func TestAPasswordMayJoinAFieldThatIsLiveAsCommitted(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, files{"db.yaml": linePerUser("{{ . }}=" + bareDraw), values: "users: [ann]"})
	a.promote(0)
	before := passwordsIn(a.data())
	a.apply()
	a.edit(files{values: "users: [ann, bob]"})
	a.promote(0)
	a.stillHolds(before)
}

func TestRenderToStdoutIgnoresALivePassword(t *testing.T) {
	t.Parallel()
	a := newApp(t, files{"db.yaml": secret("db", "password: "+password)})
	a.holds(live("db", "password", livePassword))
	a.Run(0, "render", harness.Stage, "--snapshot", a.snapshot).Says("password: ").Lacks(spellings(livePassword)...)
}

func TestAnAccountThatMayNotReadTheLiveSecretGetsAWarning(t *testing.T) {
	t.Parallel()
	a := newLiveApp(t, "unread", files{"db.yaml": secret("db", "password: "+password)})
	server := harness.Cluster(t)
	server.Kubectl(t, "-n", "unread", "create", "secret", "generic", "db", "--from-literal", "password="+livePassword)
	a.cluster[1] = server.User(t, apiserver.Rule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get"}})
	a.promote(0).Says("may not read", "Secret unread/db")
	a.isAtRest()
}

func (a *app) helmInstall(namespace string) {
	a.T.Helper()
	command := exec.Command(tool.Path(a.T, "helm"), "install", "web", filepath.Join(a.Dir, harness.ChartDir), "--namespace", namespace)
	command.Env = []string{"HOME=" + a.T.TempDir(), "KUBECONFIG=" + harness.Cluster(a.T).Kubeconfig}
	if output, err := command.CombinedOutput(); err != nil {
		a.T.Fatalf("helm install: %v\n%s", err, output)
	}
}

func TestAReleaseOfHelmInstallIsTakenOver(t *testing.T) {
	t.Parallel()
	const namespace = "installed"
	a := newLiveApp(t, namespace, files{
		"db.yaml": "{{ $p := randAlphaNum 20 }}" +
			secret("db", "password: {{ $p }}", "url: postgres://app:{{ $p }}@db/shop", `htpasswd: {{ htpasswd "app" $p | quote }}`) +
			configMap("sum", "sum: {{ sha256sum $p | quote }}"),
		"tls.yaml": quickCertificates + tlsSecret("web"),
	})
	a.helmInstall(namespace)
	var installed []*object.Object
	for _, name := range []string{"db", "web"} {
		installed = append(installed, parsed(t, harness.Cluster(t).Kubectl(t, "-n", namespace, "get", "secret", name, "-o", "yaml"))...)
	}
	inCluster := secretDataOf(installed)
	stops := func(flags ...string) {
		t.Helper()
		a.showsNoPassword(a.refuses(flags...).Says(wouldReplaceLive, "Secret installed/db data.password", "--adopt"), inCluster)
	}
	tookOver := func(checkout *app) {
		t.Helper()
		if committed := secretDataOf(checkout.objects()); !maps.Equal(committed, inCluster) {
			t.Fatalf("the cluster has\n%v\nand the commit\n%v", inCluster, committed)
		}
		if checkout.value("sum/sum") != fmt.Sprintf("%x", sha256Of(inCluster["db/password"])) {
			t.Fatal("the checksum is of another password")
		}
	}

	stops()
	a.promote(0, "--adopt")
	tookOver(a)
	a.isAtRest()

	// A new branch has no lock.
	stops("--branch", "stage/prod")
	a.promote(0, "--branch", "stage/prod", "--adopt")
	a.verify(0, "--branch", "stage/prod")
	tookOver(&app{Repo: harness.In(t, gitserver.Clone(t, a.Dir, "--branch", "stage/prod")), identity: a.identity})

	// Nor has a renamed stage, in the folder of its new name.
	a.Git("mv", harness.Stage, "web/stages/live")
	a.Commit("Rename the stage", nil)
	renamed := append([]string{"promote", "web/stages/live", "--out", "live/" + out}, a.cluster...)
	head := a.Head()
	a.showsNoPassword(a.Run(2, renamed...).Says(wouldReplaceLive, "--adopt"), inCluster)
	if a.Head() != head {
		t.Fatal("the refusal made a commit")
	}
	a.Run(0, append(renamed, "--adopt")...)
	tookOver(&app{Repo: harness.In(t, filepath.Join(a.Dir, "live")), identity: a.identity})
	a.gitLacks(passwordsIn(inCluster)...)
}

func TestAdoptingTakesAPasswordThatTheChartReadsBack(t *testing.T) {
	t.Parallel()
	opening, _, _ := strings.Cut(readBack, "{{ if $live }}")
	drawsAnyway := opening + "{{ ($live.data).password | default (randAlphaNum 20 | b64enc) }}\n"
	for name, test := range map[string]struct {
		template string
		first    []string
	}{
		"at once":                     {readBack, []string{"--adopt"}},
		"later":                       {readBack, nil},
		"though the chart also draws": {drawsAnyway, []string{"--adopt"}},
	} {
		renamed := strings.NewReplacer(`"db"`, `"auth"`, "name: db", "name: auth").Replace(test.template)
		underEachPolicy(t, name, files{"db.yaml": test.template}, func(t *testing.T, a *app) {
			a.holds(live("db", "password", livePassword))
			a.promote(0, test.first...)
			a.promote(0, "--adopt").Lacks(spellings(livePassword)...)
			a.isAtRest()
			head := a.Head()
			a.promote(0, "--adopt")
			check.Equal(t, "the commit after adopting again", a.Head(), head)

			a.holds("")
			a.verify(0)
			a.edit(files{"db.yaml": renamed})
			a.promote(0)
			check.Equal(t, "the password", a.value("auth/password"), livePassword)
		})
	}
}

func TestASecretWithNoNamespaceToLookInGetsAWarning(t *testing.T) {
	t.Parallel()
	homeless := func() *app {
		a := newPlainApp(t, files{
			"db.yaml":                     "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: " + password + "}\n",
			"../../../kustomization.yaml": "helmCharts: [{name: web, releaseName: web}]\n",
		})
		a.holds(live("db", "password", livePassword))
		return a
	}
	homeless().promote(0).Says("nothing names the namespace of Secret db", "--namespace")
	homeless().refuses("--namespace", "shop").Says("live passwords")
}
