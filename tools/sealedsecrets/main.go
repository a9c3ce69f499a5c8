// Command sealedsecrets runs the Sealed Secrets controller for the kubeconfig that is its argument.
//
// The controller's own main runs only in a Pod. This one starts the same controller, listens on
// no port, writes no status and makes no key: it takes each labelled key in kube-system, as with --watch-for-secrets.
package main

import (
	"errors"
	"log"
	"os"

	"github.com/bitnami/sealed-secrets/pkg/client/clientset/versioned"
	"github.com/bitnami/sealed-secrets/pkg/client/informers/externalversions"
	"github.com/bitnami/sealed-secrets/pkg/controller"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	keyNamespace = "kube-system"
	keyBits      = 2048
	// retries outlast the moment in which the controller has not seen its key yet.
	retries = 12
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("usage: sealed-secrets-controller KUBECONFIG")
	}
	config, err := clientcmd.BuildConfigFromFlags("", args[0])
	if err != nil {
		return err
	}
	config.QPS = -1
	core, sealed := kubernetes.NewForConfigOrDie(config), versioned.NewForConfigOrDie(config)

	onlyKeys := func(options *meta.ListOptions) { options.LabelSelector = controller.SealedSecretsKeyLabel + "=active" }
	keys := informers.NewSharedInformerFactoryWithOptions(core, 0, informers.WithNamespace(keyNamespace), informers.WithTweakListOptions(onlyKeys))
	registry := controller.NewKeyRegistry(core, keyNamespace, "sealed-secrets-key", controller.SealedSecretsKeyLabel, keyBits)
	unsealer, err := controller.NewController(core, sealed, externalversions.NewSharedInformerFactory(sealed, 0),
		informers.NewSharedInformerFactory(core, 0), keys, registry, retries, "CertNotBefore")
	if err != nil {
		return err
	}
	unsealer.Run(make(chan struct{}))
	return nil
}
