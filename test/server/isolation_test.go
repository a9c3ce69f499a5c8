package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/test/chartserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

const otherToken = "other-token-0123456789"

// otherCaller may use the same repositories as the shop, and has the given lines.
func (w *world) otherCaller(lines string) string {
	gitserver.Write(w.t, w.dir, map[string]string{"other-token": otherToken})
	return fmt.Sprintf(`- name: other
  tokenFile: other-token
  sources: ["%[1]s/shop/*"]
  destinations: [{repo: "%[1]s/shop/*", branches: ["stage/*"]}]
  clusters: [local]
%s`, w.gitURL, lines)
}

func TestARunawayTemplateFailsOnlyItsOwnJob(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ limits, template string }{
		"time":   {"timeout: 3s", harness.EndlessTemplate},
		"memory": {"memory: 128Mi", `{{ $kept := list }}{{ range until 1000 }}{{ $kept = append $kept (repeat 1000000 "x") }}{{ end }}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.fileLines = "limits: {workers: 2, " + c.limits + "}"
			server, good := w.serve(anyPort), w.request("good", nil)
			w.edit(map[string]string{extraFile: c.template})
			bad := w.request("bad", fields{"branch": "stage/bad"})
			runaway := later(func() answer { return server.poll("promote", shopToken, bad) })
			// On a busy machine, a good job could pass so short a time limit too.
			if name == "memory" {
				server.poll("promote", shopToken, good).expect(t, "promoted")
			}
			runaway().expect(t, "error", "server's "+name+" limit")
			if status, _ := server.page("/readyz"); status != http.StatusOK || w.repo.Tip(t, "stage/bad") != "" {
				t.Errorf("the server answers %d, or the failed job pushed", status)
			}
		})
	}
}

func TestAJobHasNothingOfTheServersOrAnotherCallers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.fileLines = w.otherCaller("")
	server := w.serve(anyPort)
	server.poll("promote", otherToken, w.request("no git token", nil)).expect(t, "error", "no credentials were sent")
	server.poll("promote", shopToken, w.request("no cluster", fields{"cluster": nil})).expect(t, "error", "cluster")

	gitserver.Write(t, w.dir, map[string]string{"private.yaml": "greeting: for the server only\n"})
	checkout := gitserver.Clone(t, w.repo.AuthURL)
	values := filepath.Join(checkout, stagePath, "values.yaml")
	check.NoError(t, os.Remove(values))
	check.NoError(t, os.Symlink(filepath.Join(w.dir, "private.yaml"), values))
	gitserver.Commit(t, checkout, "Link out of the tree", nil)
	gitserver.Git(t, checkout, "push")
	server.poll("promote", shopToken, w.request("link", nil)).expect(t, "error", "outside")
	w.expectCommits(0)
}

func TestChartsComeOnlyFromListedHostsWithOwnCredentials(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	listed := chartserver.NewRepository(t, chartserver.Options{Username: "shop", Password: "chart-word"})
	unlisted := chartserver.NewRepository(t, chartserver.Options{})
	for _, charts := range []*chartserver.Server{listed, unlisted} {
		charts.Publish(t, chartserver.Chart("private", "1.0.0"))
		charts.Publish(t, chartserver.Chart("private", "2.0.0"))
	}
	w.callerLines = fmt.Sprintf(`    chartHost: {value: %[1]q}
    chartUsername: {value: shop}
    chartPassword: {value: chart-word}
  hosts: [%[1]q]`, listed.Host)
	w.fileLines = w.otherCaller(fmt.Sprintf("  hosts: [%q]\n  credentials: {gitToken: {env: SHOP_GIT}}", listed.Host))
	server := w.serve(anyPort)
	promote := func(token, kustomization string) answer {
		w.edit(map[string]string{"web/base/kustomization.yaml": kustomization})
		return server.poll("promote", token, w.request("p1", nil))
	}
	chart := func(from *chartserver.Server, version string) string {
		return fmt.Sprintf("helmCharts:\n- {name: private, releaseName: web, namespace: shop, repo: %q, version: %s}\n", from.URL, version)
	}
	promote(shopToken, chart(listed, "1.0.0")).expect(t, "promoted")
	promote(otherToken, chart(listed, "1.0.0")+"# The shop has this chart in its cache.\n").expect(t, "error", "401")

	promote(shopToken, chart(unlisted, "1.0.0")).expect(t, "error", unlisted.Host+" is not among")
	promote(shopToken, fmt.Sprintf("resources: ['http://%s/base.yaml']\n", unlisted.Host)).expect(t, "error", unlisted.Host+" is not among")
	promote(shopToken, fmt.Sprintf("resources: ['file://%s//web/base?ref=main']\n", w.repo.Dir)).expect(t, "error", "remote base")
	listed.Intercept(func(response http.ResponseWriter, request *http.Request) bool {
		http.Redirect(response, request, "http://"+unlisted.Host+request.URL.Path, http.StatusFound)
		return true
	})
	promote(shopToken, chart(listed, "2.0.0")).expect(t, "error", unlisted.Host+" is not among")
	if requests := unlisted.Requests(); len(requests) > 0 {
		t.Errorf("the unlisted host was asked for %v", requests)
	}
}

func TestGitRedirectsStayWithinTheLists(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	private := w.git.Repo(t, "bank/deploy", sourceFiles(w.namespace))
	mover := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		http.Redirect(response, request, private.URL+"/info/refs?"+request.URL.RawQuery, http.StatusMovedPermanently)
	}))
	defer mover.Close()
	moved := mover.URL + "/moved.git"
	gitserver.Write(t, w.dir, map[string]string{"other-token": otherToken})
	w.fileLines = fmt.Sprintf(`- {name: other, tokenFile: other-token, clusters: [local], credentials: {gitToken: {env: SHOP_GIT}},
   sources: [%q, %[2]q], destinations: [{repo: %[2]q, branches: ["**"]}]}`, w.repo.URL, moved)
	server := w.serve(anyPort)
	server.poll("promote", otherToken, w.request("to", fields{"repo": moved})).expect(t, "error", "bank/deploy is not among this caller's destinations")
	from := fields{"source": fields{"repo": moved, "commit": private.Tip(t, "main")}}
	server.poll("promote", otherToken, w.request("from", from)).expect(t, "error", "bank/deploy is not among this caller's sources")
	for _, request := range w.git.Requests() {
		if strings.Contains(request.Path, "bank") {
			t.Errorf("the other repository was asked for %s", request.Path)
		}
	}
}

func TestSSH(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	gitserver.Write(t, w.dir, map[string]string{"other-token": otherToken, "key": w.git.SSHKey, "hosts": w.git.KnownHosts})
	w.fileLines = fmt.Sprintf(`- {name: other, tokenFile: other-token, clusters: [local], credentials: {sshKey: {file: key}, sshKnownHosts: {file: hosts}},
   sources: [%[1]q], destinations: [{repo: %[1]q, branches: ["stage/*"]}]}`, w.repo.SSHURL)
	request := w.request("p1", fields{"source": fields{"repo": w.repo.SSHURL, "commit": w.repo.Tip(t, "main")}})
	w.serve(anyPort).poll("promote", otherToken, request).expect(t, "promoted")
	w.expectCommits(1)
}

func TestTheRepositoryCannotWeakenTheSecretsPolicy(t *testing.T) {
	t.Parallel()
	const password = "from-the-cluster-only"
	w := newWorld(t)
	ours, theirs := check.Value(age.GenerateX25519Identity())(t), check.Value(age.GenerateX25519Identity())(t)
	harness.Cluster(t).Kubectl(t, "-n", w.namespace, "create", "secret", "generic", "db", "--from-literal", "password="+password)
	w.edit(map[string]string{extraFile: `apiVersion: v1
kind: Secret
metadata: {name: copy, namespace: {{ .Release.Namespace }} }
stringData:
  password: {{ (lookup "v1" "Secret" .Release.Namespace "db").data.password | b64dec }}
`})
	gitserver.Write(t, w.dir, map[string]string{"age-key": ours.String()})
	w.callerLines = fmt.Sprintf("    ageKey: {file: age-key}\n  secrets: {policy: sops, recipients: [%s]}", ours.Recipient())
	w.fileLines = w.otherCaller("  credentials: {gitToken: {env: SHOP_GIT}}")
	server := w.serve(anyPort)

	server.poll("promote", otherToken, w.request("default", nil)).expect(t, "error", "Secret")
	server.poll("promote", shopToken, w.request("sops", nil)).expect(t, "promoted")
	server.poll("verify", shopToken, w.request("sops", nil)).expect(t, "same")
	check.Contains(t, w.committed("*.yaml"), "ENC[", ours.Recipient().String())

	w.edit(map[string]string{stagePath + "/rendergate.yaml": "secrets: {policy: refuse}"})
	server.poll("promote", shopToken, w.request("stronger", nil)).expect(t, "error", "secret material")

	for _, settings := range []string{
		"{policy: plain}",
		"{allow: [{kind: Secret, name: copy}]}",
		fmt.Sprintf("{policy: sops, recipients: [%s]}", theirs.Recipient()),
		fmt.Sprintf("{policy: sops, recipients: [%s, %s]}", ours.Recipient(), theirs.Recipient()),
	} {
		w.edit(map[string]string{stagePath + "/rendergate.yaml": "secrets: " + settings})
		if got := server.poll("promote", otherToken, w.request("weaker", fields{"branch": "stage/other"})); got.Result != "error" {
			t.Fatalf("%s got past the policy refuse: %+v", settings, got)
		}
		// A refusal and the server's own policy are both safe, so only git is judged.
		got := server.poll("promote", shopToken, w.request("weaker", nil))
		everything := gitserver.Git(t, w.repo.Dir, "log", "--patch", "--branches=stage/*") + got.Message + server.log()
		if got.Status != http.StatusOK || strings.Contains(everything, password) || strings.Contains(w.committed(""), theirs.Recipient().String()) {
			t.Fatalf("with %s the secret got out: %+v", settings, got)
		}
		if got.Result != "error" {
			server.poll("verify", shopToken, w.request("weaker", nil)).expect(t, "same")
		}
	}
}
