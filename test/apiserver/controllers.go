package apiserver

import (
	"context"
	"errors"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// StartControllers runs a kube-controller-manager until Stop, and returns once
// it is at work. It aggregates roles, makes Pods that never run, and collects
// garbage, so it is not for the Shared server. A second call does nothing.
func (s *Server) StartControllers() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.hasControllers {
		return nil
	}
	err := s.run("kube-controller-manager", "--kubeconfig="+s.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=200", "--kube-api-burst=400", "--horizontal-pod-autoscaler-sync-period=1s",
		"--flex-volume-plugin-dir="+s.file("plugins"), "--service-account-private-key-file="+s.file(keyFile))
	if err != nil {
		return err
	}
	s.hasControllers = true

	roles := kubernetes.NewForConfigOrDie(s.Config).RbacV1().ClusterRoles()
	return s.await(func() error {
		view, err := roles.Get(context.Background(), "view", meta.GetOptions{})
		if err == nil && len(view.Rules) == 0 {
			return errors.New("it has aggregated no role")
		}
		return err
	})
}
