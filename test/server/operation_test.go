package server_test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

func TestRefusalsReachNoNetwork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.serve(anyPort)
	for want, got := range map[int]answer{
		401: server.post("promote", "wrong", w.request("p1", nil)),
		403: server.post("promote", shopToken, w.request("p1", fields{"branch": "main"})),
		400: server.post("promote", shopToken, w.request("p1", fields{"out": "../up"})),
		413: server.post("promote", shopToken, w.request("p1", fields{"message": strings.Repeat("x", 1<<20)})),
	} {
		if got.Status != want || got.Result != "error" {
			t.Errorf("want %d, got %+v", want, got)
		}
	}
	if requests := w.git.Requests(); len(requests) > 0 || strings.Contains(server.log(), "job started") {
		t.Errorf("a job started, or git was asked for %v", requests)
	}
}

func TestItDoesNotStartWithoutAToken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	gitserver.Write(t, dir, map[string]string{"server.yaml": "callers: [{name: shop, tokenEnv: SHOP_TOKEN}]"})
	command := exec.CommandContext(t.Context(), harness.Binary(t), "serve", "--server-config", filepath.Join(dir, "server.yaml"), "--listen", anyPort)
	command.Env = []string{"SHOP_TOKEN="}
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != 2 {
		t.Errorf("it exited with %v", command.ProcessState)
	}
	check.Contains(t, string(output), "SHOP_TOKEN is not set")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	// This server only lends its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(http.NotFoundHandler())
	defer lender.Close()
	pair := lender.TLS.Certificates[0]
	w := newWorld(t)
	gitserver.Write(t, w.dir, map[string]string{
		"tls.crt": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})),
		"tls.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: check.Value(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))(t)})),
	})
	w.fileLines = "tls: {certFile: tls.crt, keyFile: tls.key}"
	server := w.serve(anyPort)
	if status, _ := server.page("/healthz"); status != http.StatusBadRequest {
		t.Errorf("plain HTTP gave %d", status)
	}
	server.client, server.url = lender.Client(), "https://"+server.address
	check.NoError(t, w.promotion(server, "p1").run(t.Context()))
}

func TestTheExampleBaseApplies(t *testing.T) {
	t.Parallel()
	base := filepath.Join(tool.Repository(), "examples/server/base")
	manifests := check.Value(exec.Command(tool.Path(t, "kustomize"), "build", base).Output())(t)
	// The namespace warns of a pod that is not "restricted".
	harness.Cluster(t).Apply(t, string(manifests), "--server-side", "--warnings-as-errors")
	harness.Cluster(t).Kubectl(t, "-n", "default", "create", "rolebinding", "rendergate", "--clusterrole", "rendergate-lookup", "--serviceaccount", "rendergate:rendergate")
	for question, want := range map[string]string{
		"get namespace/kube-system": "yes", "get secrets -n default": "yes",
		"get secrets -n kube-system": "no", "patch deployments -n default": "no",
	} {
		eventually(t, "the answer "+want+" to "+question, func() bool {
			output, _ := harness.Cluster(t).Command(t, strings.Fields("auth can-i --as system:serviceaccount:rendergate:rendergate "+question)...).Output()
			return strings.HasPrefix(string(output), want)
		})
	}
}
