package cluster

import "context"

// Offline answers as `helm template` does: Helm's default capabilities, and no
// objects. It knows the scope of Kubernetes' own kinds.
func Offline() Cluster { return offline{} }

type offline struct{}

func (offline) Mode() Mode { return ModeOffline }

func (offline) Identity(context.Context) (string, error) { return "", nil }

func (offline) Capabilities(context.Context) (Capabilities, error) {
	return Capabilities{WithDefaults: true}, nil
}

func (offline) Scope(_ context.Context, apiVersion, kind string) (Scope, error) {
	return builtinScope(apiVersion, kind), nil
}

func (offline) Lookup(context.Context, Query) (map[string]any, error) { return nil, nil }

func (offline) Names(context.Context, Query) ([]Listed, error) { return nil, nil }
