// Package admission asks the API server, with dry runs, whether it would take a render's objects.
// It changes nothing in the cluster.
package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/sops"
)

const parallelObjects = 16

// Input is one stage's render.
type Input struct {
	// Objects are in clear where the render has them so.
	Objects []*object.Object
	// Only limits the dry runs to some of them. Nil means all.
	Only map[object.ID]bool
	// Kinds are those that the objects' CRDs add.
	Kinds []cluster.Kind
	// Namespaces says where the objects go that name none. Default: "default".
	Namespaces map[object.ID]string
	// AppliedBy is the GitOps tool, if the source names it.
	AppliedBy string
	// Secrets and Finder keep secrets out of the server's words.
	Secrets secrets.Material
	Finder  *secrets.Finder
}

// Result is what the server said. It shows nothing secret.
type Result struct {
	Checked int
	// Rejected objects would fail the apply. Of Unchecked ones the dry run can say nothing.
	Rejected, Unchecked []Finding

	live    *cluster.Live
	brought brought
}

// Finding is one object, and what stands in its way.
type Finding struct {
	Object, Reason string
	lacks          lack
}

// Check is an error if the cluster is not live or cannot answer, or if the account lacks rights.
func Check(ctx context.Context, c cluster.Cluster, in Input) (*Result, error) {
	live := cluster.AsLive(c)
	if live == nil {
		return nil, fault.Errorf(fault.Options, "--check-apply needs a live cluster; drop --offline and --snapshot")
	}
	verdicts := make([]verdict, len(in.Objects))
	var group errgroup.Group
	group.SetLimit(parallelObjects)
	for i, o := range in.Objects {
		if in.Only == nil || in.Only[o.ID] {
			group.Go(func() error { verdicts[i] = in.try(ctx, live, o); return nil })
		}
	}
	_ = group.Wait()
	result := &Result{live: live, brought: broughtBy(in)}
	for _, v := range verdicts {
		result.brought.newSchemas = append(result.brought.newSchemas, v.newSchemas...)
	}
	var failures []error
	for i, v := range verdicts {
		if o := in.Objects[i]; v.outcome == accepted && slices.Contains(result.brought.newSchemas, o.APIVersion+"/"+o.Kind) {
			v = verdict{outcome: unchecked, reason: "the same commit changes its CRD, and the server has the old one"}
		}
		finding := Finding{Object: in.Secrets.Shown(field.ID{Object: in.Objects[i].ID}).Object.String(), Reason: v.reason, lacks: v.lacks}
		switch v.outcome {
		case accepted:
			result.Checked++
		case rejected:
			result.Checked, result.Rejected = result.Checked+1, append(result.Rejected, finding)
		case unchecked:
			result.Unchecked = append(result.Unchecked, finding)
		case failed:
			failures = append(failures, v.err)
		case skipped:
		}
	}
	if len(failures) > 0 {
		return nil, fault.Reword(failures[0], in.Finder.Redact("--check-apply: "+summed(failures)))
	}
	result.excuse(result.brought)
	return result, nil
}

// summed names every missing rule at once, so that they can be granted together.
func summed(failures []error) string {
	const most = 20
	var lines []string
	seen := map[string]bool{}
	for _, err := range failures {
		isRule := fault.KindOf(err) == fault.Options
		if !seen[err.Error()] && len(lines) < most && (isRule || len(lines) == 0) {
			seen[err.Error()], lines = true, append(lines, err.Error())
		}
	}
	return strings.Join(lines, "\n")
}

type outcome int

const (
	skipped outcome = iota
	accepted
	rejected
	unchecked
	// failed says nothing of the object.
	failed
)

type verdict struct {
	outcome outcome
	reason  string
	lacks   lack
	err     error
	// newSchemas is set for a CRD.
	newSchemas []string
}

func (in Input) try(ctx context.Context, live *cluster.Live, o *object.Object) verdict {
	if sops.IsEncrypted(o) {
		return verdict{outcome: unchecked, reason: "the source has it encrypted"}
	}
	resource, err := live.Resource(ctx, o.APIVersion, o.Kind)
	if err != nil {
		return verdict{outcome: failed, err: err}
	}
	if resource.Scope == cluster.ScopeUnknown {
		return verdict{outcome: rejected, reason: fmt.Sprintf("the server has no kind %s in %s", o.Kind, o.APIVersion), lacks: lack{kind: o.APIVersion + "/" + o.Kind}}
	}
	err = live.TryApply(ctx, resource, in.addressed(o, resource))
	status, isAnswer := errors.AsType[*cluster.StatusError](err)
	switch {
	case err == nil && o.IsCRD():
		return verdict{outcome: accepted, newSchemas: newSchemas(ctx, live, o)}
	case err == nil:
		return verdict{outcome: accepted}
	case !isAnswer, status.Code == http.StatusUnauthorized, status.Code == http.StatusTooManyRequests, status.Kind != "Status":
		return verdict{outcome: failed, err: err}
	}
	return in.judge(o, status)
}

// addressed gives the manifest with the name and the namespace that its apply would have.
func (in Input) addressed(o *object.Object, resource cluster.Resource) map[string]any {
	fields := maps.Clone(o.Fields())
	metadata := map[string]any{}
	maps.Copy(metadata, object.Map(fields, "metadata"))
	fields["metadata"] = metadata
	if object.Text(metadata, "name") == "" {
		metadata["name"] = object.Text(metadata, "generateName") + "check"
	}
	if resource.Scope == cluster.ScopeCluster {
		delete(metadata, "namespace")
	} else {
		metadata["namespace"] = cmp.Or(o.Namespace, in.Namespaces[o.ID], "default")
	}
	return fields
}
