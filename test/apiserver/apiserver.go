// Package apiserver runs a real kube-apiserver and etcd on loopback for tests.
// RBAC is on. Admission webhooks are off, because charts register webhooks that
// nothing here serves. It never reads the machine's own kubeconfig.
//
// It does without controller-runtime's envtest, which has the race run compile
// all of client-go's informers and makes every test binary slower to link.
package apiserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

const (
	adminFile = "admin.kubeconfig"
	// startAttempts allows for another process taking a port between its choice and its use.
	startAttempts = 3
	startTimeout  = 2 * time.Minute
)

// Server is a running API server. Its methods are safe for parallel tests.
type Server struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config is the same account, for client-go.
	Config *rest.Config

	dir string

	mutex          sync.Mutex
	processes      []*process
	hasControllers bool
}

// Start gives a server that the caller must Stop.
func Start() (*Server, error) {
	var err error
	for range startAttempts {
		s := &Server{}
		if err = s.start(); err == nil {
			return s, nil
		}
		err = errors.Join(err, s.Stop())
		if !errors.Is(err, errEnded) {
			break
		}
	}
	return nil, fmt.Errorf("starting kube-apiserver: %w", err)
}

// New gives a server for one test, which stops when the test ends. Under -short it skips the test.
func New(t testing.TB) *Server {
	t.Helper()
	tool.SkipIfShort(t, "needs kube-apiserver")
	s := check.Value(Start())(t)
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *Server) start() (err error) {
	if s.dir, err = os.MkdirTemp("", "rendergate-apiserver-"); err != nil {
		return err
	}
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	port, etcd, etcdPeer := ports[0], "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]
	address := "https://127.0.0.1:" + port + "/"
	if err := s.writeAuthority(); err != nil {
		return err
	}
	if err := s.writeKubeconfig(s.file(adminFile), address, "admin", "system:masters"); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}

	err = s.run("etcd", "--data-dir="+s.file("etcd"),
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd, "--listen-peer-urls="+etcdPeer)
	if err != nil {
		return err
	}
	certificate, key := s.file(certificateFile), s.file(keyFile)
	err = s.run("kube-apiserver", "--etcd-servers="+etcd, "--bind-address=127.0.0.1", "--secure-port="+port,
		"--tls-cert-file="+certificate, "--tls-private-key-file="+key, "--client-ca-file="+certificate,
		"--service-account-issuer="+address, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--authorization-mode=RBAC", "--allow-privileged=true", "--service-cluster-ip-range=10.0.0.0/16",
		"--disable-admission-plugins=ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
		// Without these two, the server needs a default route to start.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none")
	if err != nil {
		return err
	}
	return s.await(s.answers("/readyz", "/api/v1/namespaces/kube-system", "/api/v1/namespaces/default"))
}

// connect fills in the administrator's account from the server's folder.
func (s *Server) connect() (err error) {
	s.Kubeconfig = s.file(adminFile)
	if s.Config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig); err == nil {
		s.Config.QPS = -1
	}
	return err
}

func (s *Server) file(name string) string { return filepath.Join(s.dir, name) }

// answers gives a check that each path can be read.
func (s *Server) answers(paths ...string) func() error {
	client := kubernetes.NewForConfigOrDie(s.Config).RESTClient()
	return func() error {
		for _, path := range paths {
			if err := client.Get().AbsPath(path).MaxRetries(0).Timeout(10 * time.Second).Do(context.Background()).Error(); err != nil {
				return err
			}
		}
		return nil
	}
}

func freePorts(count int) ([]string, error) {
	var ports []string
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		// Each stays open to the end, so that they differ.
		defer func() { _ = listener.Close() }()
		ports = append(ports, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}

// Stop ends the server's processes and removes its files.
func (s *Server) Stop() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, p := range slices.Backward(s.processes) {
		p.kill()
	}
	s.processes = nil
	return os.RemoveAll(s.dir)
}

// Eventually polls until check gives nil, and fails the test with its last
// error after a minute.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}
