package cluster

import (
	"fmt"

	"github.com/rendergate/rendergate/internal/fault"
)

// Options choose a cluster. With none set, Open looks for a kubeconfig as
// kubectl does.
type Options struct {
	// Kubeconfig is a path, and KubeconfigData the content of such a file.
	Kubeconfig     string
	KubeconfigData []byte
	Context        string
	// InCluster uses the pod's own service account.
	InCluster bool
	// Snapshot is a folder of objects.
	Snapshot string
	Offline  bool
	// QPS limits requests a second. Zero sets no limit.
	QPS float64
	// Getenv reads the environment. Nil stands for an empty one.
	Getenv func(string) string
	// OnRequest is called, from any goroutine, for each HTTP request.
	OnRequest func()
}

// ErrNoCluster says that nothing was named and no kubeconfig was found.
var ErrNoCluster = fault.Errorf(fault.Options, "no cluster to ask: name one with --kubeconfig, --context or --in-cluster, "+
	"read a folder of objects with --snapshot DIR, or do without one with --offline")

// Open makes no request and reads no snapshot yet. It never falls back to
// localhost, nor to the pod's account without InCluster. Every error is of the kind
// fault.Options.
func Open(options Options) (Cluster, error) {
	c, err := openChosen(options)
	return c, fault.Mark(fault.Options, err)
}

func openChosen(options Options) (Cluster, error) {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	if err := options.check(); err != nil {
		return nil, err
	}
	switch {
	case options.Offline:
		return Offline(), nil
	case options.Snapshot != "":
		return openSnapshot(options.Snapshot)
	}
	config, err := restConfig(options)
	if err != nil {
		return nil, err
	}
	client, err := newClient(config, options)
	if err != nil {
		return nil, err
	}
	return newLive(client), nil
}

func (o Options) check() error {
	if !(o.QPS >= 0) {
		return fmt.Errorf("--qps is %v; give a positive number, or 0 for no limit", o.QPS)
	}
	var named []string
	for _, choice := range []struct {
		flag string
		set  bool
	}{
		{"--kubeconfig", o.Kubeconfig != ""},
		{"a kubeconfig given as content", len(o.KubeconfigData) > 0},
		{"--context", o.Context != "" && o.Kubeconfig == "" && len(o.KubeconfigData) == 0},
		{"--in-cluster", o.InCluster},
		{"--snapshot", o.Snapshot != ""},
		{"--offline", o.Offline},
	} {
		if choice.set {
			named = append(named, choice.flag)
		}
	}
	if len(named) > 1 {
		return fmt.Errorf("%s and %s each choose the cluster; use only one", named[0], named[1])
	}
	return nil
}
