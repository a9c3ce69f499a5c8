package apiserver

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"math/big"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// SealingKey is a key pair for the Sealed Secrets controller, in PEM.
type SealingKey struct{ Certificate, PrivateKey string }

// NewSealingKey makes one whose certificate runs out after lifetime, which may be negative.
func NewSealingKey(t testing.TB, lifetime time.Duration) SealingKey {
	t.Helper()
	key := check.Value(rsa.GenerateKey(rand.Reader, 2048))(t)
	expiry := time.Now().Add(lifetime)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotBefore: expiry.AddDate(-10, 0, 0), NotAfter: expiry}
	certificate := check.Value(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)
	return SealingKey{
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		PrivateKey:  string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
}

// StartSealedSecrets runs the real Sealed Secrets controller, with these keys, until the test ends.
// Only one test at a time may run it.
func (s *Server) StartSealedSecrets(t testing.TB, keys ...SealingKey) {
	t.Helper()
	s.Apply(t, string(check.Value(os.ReadFile(tool.Path(t, "sealed-secrets-crd.yaml")))(t)))
	for _, key := range keys {
		secret := check.Value(json.Marshal(map[string]any{
			"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls",
			"metadata": map[string]any{
				"generateName": "sealed-secrets-key", "namespace": "kube-system",
				"labels": map[string]string{"sealedsecrets.bitnami.com/sealed-secrets-key": "active"},
			},
			"stringData": map[string]string{"tls.crt": key.Certificate, "tls.key": key.PrivateKey},
		}))(t)
		s.KubectlInput(t, string(secret), "create", "--validate=false", "-f", "-")
	}
	command := exec.Command(tool.Path(t, "sealed-secrets-controller"), s.Kubeconfig)
	// The cluster records its writes under this name, as it does those of the released image.
	command.Args[0], command.Env = "controller", []string{"HOME=" + s.dir}
	check.NoError(t, command.Start())
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}
