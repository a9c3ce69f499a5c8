package apiserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// StartControllers runs a kube-controller-manager until Stop, and returns once
// it is at work. It aggregates roles, makes Pods that never run, and collects
// garbage. A second call does nothing.
func (s *Server) StartControllers() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.controllers != nil {
		return nil
	}
	path, err := program("kube-controller-manager")
	if err != nil {
		return err
	}
	logFile, err := os.Create(filepath.Join(s.dir, "controllers.log"))
	if err != nil {
		return err
	}
	defer func() { _ = logFile.Close() }()

	command := exec.Command(path, "--kubeconfig="+s.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=400", "--horizontal-pod-autoscaler-sync-period=1s",
		"--flex-volume-plugin-dir="+filepath.Join(s.dir, "plugins"),
		"--service-account-private-key-file="+filepath.Join(s.environment.ControlPlane.APIServer.CertDir, "sa-signer.key"))
	command.Env = []string{"HOME=" + s.dir}
	command.Stdout, command.Stderr = logFile, logFile
	if err := command.Start(); err != nil {
		return err
	}
	s.controllers = command

	roles := kubernetes.NewForConfigOrDie(s.Config).RbacV1().ClusterRoles()
	return poll(func() error {
		view, err := roles.Get(context.Background(), "view", meta.GetOptions{})
		if err == nil && len(view.Rules) == 0 {
			output, _ := os.ReadFile(logFile.Name())
			return fmt.Errorf("kube-controller-manager has aggregated no role:\n%s", output)
		}
		return err
	})
}
