// Package drift compares committed objects with a live cluster, says who changed
// what, and writes the Kustomize patches that would commit those changes.
//
// For each object it works out what the cluster ought to hold, and compares that
// with what it does hold. A server-side apply dry run supplies the committed
// fields with their defaults. It keeps whatever others added, so managedFields
// tell which of those to take out.
package drift

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

const parallelObjects = 16

// Input is one committed folder.
type Input struct {
	// Objects may still be encrypted, or hold placeholders. Those values are not compared.
	Objects []*object.Object
	// Namespace is where to look for objects that name none. Default: "default".
	Namespace string
	Ignore    []settings.IgnoreRule
	// Hidden reports whether a field besides a Secret's data holds secret material.
	// It gets an object's committed ID and a path as diff.Leaves spells it, from
	// several goroutines. It may be nil.
	Hidden func(id object.ID, fieldPath string) bool
	// Keyring opens the encrypted files in Secrets. It may be nil.
	Keyring *sops.Keyring

	// sealedIn has the namespace of each SealedSecret that the sealed policy made, and of its Secret.
	sealedIn map[object.ID]string
}

// Check never changes the cluster, and reads it afresh even if c is a pass. It
// is an error if c is not live or cannot be reached, if a rule is bad, or if
// there are no objects. Trouble with one object only makes that one Unchecked.
func Check(ctx context.Context, c cluster.Cluster, input Input) (*Result, error) {
	live := cluster.AsLive(c)
	if live == nil {
		return nil, errors.New("drift needs a live cluster; name one with --kubeconfig, --context or --in-cluster, and leave out --snapshot and --offline")
	}
	if len(input.Objects) == 0 {
		return nil, errors.New("there are no committed manifests to compare; check --out and --branch")
	}
	rules, err := compileRules(input.Ignore)
	if err != nil {
		return nil, err
	}
	capabilities, err := live.Capabilities(ctx)
	if err != nil {
		return nil, err
	}
	run := &check{Input: input, cluster: live, rules: rules, apiVersions: capabilities.APIVersions}

	parts := make([]*Result, len(input.Objects))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelObjects)
	for i, o := range input.Objects {
		group.Go(func() (err error) { parts[i], err = run.object(groupCtx, o); return err })
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	result := &Result{}
	for i, part := range parts {
		result.add(part)
		result.committed = append(result.committed, input.Objects[i].ID)
	}
	return result, nil
}

// check is what the objects of one Check share.
type check struct {
	Input
	cluster     *cluster.Live
	rules       []rule
	apiVersions []string
	resources   once[cluster.Resource]
	autoscalers once[map[string]any]
}

// once computes each key's value one time.
type once[V any] struct{ values sync.Map }

func (o *once[V]) get(key string, compute func() (V, error)) (V, error) {
	stored, _ := o.values.LoadOrStore(key, sync.OnceValues(compute))
	return stored.(func() (V, error))()
}

func (c *check) object(ctx context.Context, o *object.Object) (*Result, error) {
	s := &subject{source: o, id: o.ID, builtin: cluster.IsBuiltin(o.APIVersion, o.Kind), sealed: c.sealedIn[o.ID] != ""}
	resource, err := c.resources.get(o.APIVersion+" "+o.Kind, func() (cluster.Resource, error) {
		return c.cluster.Resource(ctx, o.APIVersion, o.Kind)
	})
	if resource.Scope == cluster.ScopeCluster {
		s.id.Namespace = ""
	} else if resource.Scope == cluster.ScopeNamespaced && o.Namespace == "" {
		s.id.Namespace = cmp.Or(c.sealedIn[o.ID], c.Namespace, "default")
	}
	s.ignored = pointersFor(c.rules, o, s.id.Namespace)
	if reason := s.optedOut(); reason != "" {
		return &Result{Ignored: s.omit(nil, reason)}, nil
	}
	if s.id.Name == "" || hasPlaceholder(s.id.Name+" "+s.id.Namespace) {
		return &Result{NotCompared: s.omit(nil, "its name or namespace is chosen when it is applied")}, nil
	}
	var result *Result
	if err == nil {
		result, err = c.compare(ctx, s, resource)
	}
	if errors.Is(err, cluster.ErrUnreachable) {
		return nil, err
	}
	if err != nil {
		result = &Result{}
		result.leaveUnchecked(s, err.Error(), err)
	}
	return result, nil
}

func (c *check) missing(s *subject, resource cluster.Resource) (*Result, error) {
	if reason := mayBeAbsent(s.source); reason != "" {
		return &Result{Ignored: s.omit(nil, reason)}, nil
	}
	found := Object{ID: s.id, APIVersion: s.source.APIVersion, Change: Missing, subject: s}
	switch {
	case resource.Scope == cluster.ScopeUnknown:
		if other := c.otherVersion(s.source); other != "" {
			return nil, fmt.Errorf("the cluster serves this kind as %s, not as %s; commit it in that version", other, s.source.APIVersion)
		}
		found.Note = "the cluster does not have this kind"
	case s.sealed && s.id.IsSecret():
		found.Note = "the Sealed Secrets controller makes it from its SealedSecret"
	case s.source.Namespace == "" && c.Namespace == "" && s.id.Namespace != "":
		found.Note = "it names no namespace; if it was applied to another than default, give --namespace"
	}
	return &Result{Checked: 1, Objects: []Object{found}}, nil
}

func (c *check) otherVersion(o *object.Object) string {
	for _, entry := range c.apiVersions {
		if apiVersion, isKind := strings.CutSuffix(entry, "/"+o.Kind); isKind && object.NewID(apiVersion, "", "", "").Group == o.Group {
			return apiVersion
		}
	}
	return ""
}
