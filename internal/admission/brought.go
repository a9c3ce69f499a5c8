package admission

import (
	"context"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// This file excuses a rejection that the same commit would mend. A dry run creates
// nothing, so the server cannot see the namespace or the CRD that comes first.

// lack is what may have caused a rejection.
type lack struct {
	// kind is one that the server does not have, and schemaOf one whose schema may be the old one. Both are API version and kind.
	kind, schemaOf string
	// resource and name are those of an object that the server did not find.
	resource, name string
}

// brought is what a stage's apply makes.
type brought struct {
	// kinds come from all of its CRDs, and newSchemas from those that differ from the cluster's.
	kinds, newSchemas []string
	// objects holds the kinds, in lower case, by name.
	objects map[string][]string
}

func broughtBy(in Input) brought {
	b := brought{objects: map[string][]string{}}
	for _, kind := range in.Kinds {
		b.kinds = append(b.kinds, kind.APIVersions()...)
	}
	for _, o := range in.Objects {
		b.objects[o.Name] = append(b.objects[o.Name], strings.ToLower(o.Kind))
	}
	return b
}

// newSchemas gives the kinds, as in lack, whose schema a CRD's apply would change.
func newSchemas(ctx context.Context, live *cluster.Live, crd *object.Object) []string {
	schemas := func(fields map[string]any) map[string]any {
		byVersion := map[string]any{}
		for _, item := range object.List(fields, "spec", "versions") {
			version, _ := item.(map[string]any)
			byVersion[object.Text(version, "name")] = withoutDescriptions(version["schema"])
		}
		return byVersion
	}
	installed, err := live.Lookup(ctx, cluster.Query{APIVersion: crd.APIVersion, Kind: crd.Kind, Name: crd.Name})
	if err != nil || diff.Equal(schemas(installed), schemas(crd.Fields())) {
		return nil
	}
	return cluster.KindOf(crd.Fields()).APIVersions()
}

// withoutDescriptions keeps a field that is called description, which has a schema and no text.
func withoutDescriptions(schema any) any {
	fields, isMap := schema.(map[string]any)
	if !isMap {
		return schema
	}
	rules := map[string]any{}
	for key, value := range fields {
		if _, isText := value.(string); key != "description" || !isText {
			rules[key] = withoutDescriptions(value)
		}
	}
	return rules
}

// mends gives the reason why a rejection may not last, or "".
func (b brought) mends(l lack) string {
	isMissing := func(kind string) bool { return strings.HasPrefix(strings.ToLower(l.resource), kind) }
	switch at := slices.IndexFunc(b.objects[l.name], isMissing); {
	case slices.Contains(b.kinds, l.kind):
		return "the same commit brings its CRD"
	case at >= 0:
		return "the same commit brings its " + b.objects[l.name][at]
	case slices.Contains(b.newSchemas, l.schemaOf):
		return "the same commit changes its CRD, and the server rejects it under the old one"
	}
	return ""
}

func (r *Result) excuse(b brought) {
	r.Rejected = slices.DeleteFunc(r.Rejected, func(finding Finding) bool {
		if finding.Reason = b.mends(finding.lacks); finding.Reason == "" {
			return false
		}
		r.Checked, r.Unchecked = r.Checked-1, append(r.Unchecked, finding)
		return true
	})
}

// ExcuseTogether lets stages of one commit bring what another needs in their cluster. A result may be nil.
func ExcuseTogether(results []*Result) {
	for _, needy := range results {
		for _, other := range results {
			if needy.Rejects() && other != nil && other.live == needy.live {
				needy.excuse(other.brought)
			}
		}
	}
}

// Rejects is false for nil, which is no check.
func (r *Result) Rejects() bool { return r != nil && len(r.Rejected) > 0 }
