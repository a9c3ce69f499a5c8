package cluster

import (
	"context"
	"errors"
	"fmt"
)

// NewPass gives a view of c that asks each distinct Lookup and Names question
// once. It reuses no answer of an earlier pass, even if c is one, and reads a
// snapshot's folder again. One caller's cancelled context fails no other caller.
func NewPass(c Cluster) Cluster {
	if source, is := c.(rereader); is {
		c = source.reread()
	}
	return &pass{Cluster: c}
}

// rereader is a Cluster that holds answers, and can give itself without them.
type rereader interface {
	reread() Cluster
}

type pass struct {
	Cluster
	lookups memo[Query, map[string]any]
	names   memo[Query, []Listed]
}

func (p *pass) reread() Cluster {
	if source, is := p.Cluster.(rereader); is {
		return source.reread()
	}
	return p.Cluster
}

func (p *pass) Lookup(ctx context.Context, query Query) (map[string]any, error) {
	return askOnce(ctx, p.Cluster, &p.lookups, query, p.Cluster.Lookup)
}

func (p *pass) Names(ctx context.Context, query Query) ([]Listed, error) {
	query.Name = ""
	return askOnce(ctx, p.Cluster, &p.names, query, p.Cluster.Names)
}

func askOnce[V any](ctx context.Context, c Cluster, answers *memo[Query, V], query Query, ask func(context.Context, Query) (V, error)) (V, error) {
	// If the scope cannot be told, the question itself fails, and says more.
	if scope, _ := c.Scope(ctx, query.APIVersion, query.Kind); scope == ScopeCluster {
		query.Namespace = ""
	}
	answer, err := answers.get(ctx, query, func(ctx context.Context) (V, error) { return ask(ctx, query) })
	if live, isLive := c.(*Live); isLive && errors.Is(ctx.Err(), context.DeadlineExceeded) && err != nil {
		err = fmt.Errorf("reading %s: %w", query.subject(), live.client.timedOut())
	}
	return answer, err
}
