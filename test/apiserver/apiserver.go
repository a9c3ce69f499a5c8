// Package apiserver runs a real kube-apiserver and etcd on loopback for tests.
// RBAC is on. Admission webhooks are off, because charts register webhooks that
// nothing here serves. It never reads the machine's own kubeconfig.
//
// A package starts one server for all its tests:
//
//	var server *apiserver.Server
//
//	func TestMain(m *testing.M) { apiserver.Main(m, &server) }
package apiserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/rendergate/rendergate/test/tool"
)

// Server is a running API server. Its methods are safe for parallel tests.
type Server struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config is the same account, for client-go.
	Config *rest.Config

	environment *envtest.Environment
	dir         string

	mutex       sync.Mutex
	users       int
	controllers *exec.Cmd
}

// Start gives a server that the caller must Stop.
func Start() (*Server, error) {
	apiServer, apiErr := program("kube-apiserver")
	etcd, etcdErr := program("etcd")
	if err := errors.Join(apiErr, etcdErr); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rendergate-apiserver-")
	if err != nil {
		return nil, err
	}
	// Left unset, it prints a stack trace once the process is 30 seconds old.
	log.SetLogger(log.Log.WithSink(log.NullLogSink{}))
	environment := &envtest.Environment{
		UseExistingCluster:       new(false),
		BinaryAssetsDirectory:    filepath.Dir(apiServer),
		ControlPlaneStartTimeout: 2 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}
	environment.ControlPlane.Etcd = &envtest.Etcd{Path: etcd}
	environment.ControlPlane.GetAPIServer().Path = apiServer
	environment.ControlPlane.GetAPIServer().Configure().
		Set("disable-admission-plugins", "ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook").
		Set("service-cluster-ip-range", "10.0.0.0/16").
		// Without these two, the server needs a default route to start.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none")

	s := &Server{Kubeconfig: filepath.Join(dir, "admin.kubeconfig"), environment: environment, dir: dir}
	if s.Config, err = environment.Start(); err == nil {
		err = os.WriteFile(s.Kubeconfig, environment.KubeConfig, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting kube-apiserver: %w", err), s.Stop())
	}
	return s, nil
}

// New gives a server that stops when the test ends.
func New(t testing.TB) *Server {
	t.Helper()
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Main is the body of a TestMain: it sets *server, runs the tests, and exits.
func Main(m *testing.M, server **Server) {
	s, err := Start()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	*server = s
	status := m.Run()
	if err := s.Stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

// Stop ends the server's processes and removes its files.
func (s *Server) Stop() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.controllers != nil {
		_ = s.controllers.Process.Kill()
		_ = s.controllers.Wait()
		s.controllers = nil
	}
	return errors.Join(s.environment.Stop(), os.RemoveAll(s.dir))
}

// program never falls back to PATH, where the version could be any.
func program(name string) (string, error) {
	for _, dir := range []string{os.Getenv("KUBEBUILDER_ASSETS"), tool.Dir()} {
		if dir == "" {
			continue
		}
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", fmt.Errorf("%s is not installed; run `make tools`, or set KUBEBUILDER_ASSETS to a folder that holds it", name)
}

// Eventually polls until check gives nil, and fails the test with its last
// error after a minute.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	if err := poll(check); err != nil {
		t.Fatal(err)
	}
}

func poll(check func() error) error {
	deadline := time.Now().Add(time.Minute)
	for {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}
