package kustomize

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
)

// resolveHelmRelease gives each hashed valuesFrom of a Flux HelmRelease its full
// name, and drops the field that Flux does not know. Other objects pass as they are.
func (s *Stage) resolveHelmRelease(ctx context.Context, r *resolver, o *object.Object) (*object.Object, error) {
	if o.Group != "helm.toolkit.fluxcd.io" || o.Kind != "HelmRelease" || !bytes.Contains(o.YAML, []byte("hashed:")) {
		return o, nil
	}
	fields := runtime.DeepCopyJSON(o.Fields())
	for _, listed := range object.List(fields, "spec", "valuesFrom") {
		item, _ := listed.(map[string]any)
		written, present := item["hashed"]
		hashed, isBool := written.(bool)
		if present && !isBool {
			return nil, fmt.Errorf("%s: hashed must be true or false, without quotes", o.ID)
		}
		delete(item, "hashed")
		if !hashed {
			continue
		}
		from := settings.ValuesFrom{Kind: object.Text(item, "kind"), Name: object.Text(item, "name"), Optional: item["optional"] == true, Hashed: true}
		if err := from.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", o.ID, err)
		}
		ref := s.newReference(from, "", cmp.Or(o.Namespace, s.request.Namespace), o.String(), s.likelyFolders(o.Name)...)
		if renamed := (reference{ValuesFrom: settings.ValuesFrom{Kind: from.Kind}, ask: ref.ask, aliases: []string{from.Name}}); object.WithoutHash(from.Name) != from.Name && renamed.findOwn(r.own) != nil {
			continue // A nameReference config has already put the hash in.
		}
		name, err := r.name(ctx, ref)
		if err == nil && name == "" {
			err = r.missing(ref, s.request.Preview)
		}
		if err != nil {
			return nil, ref.blame(err)
		}
		item["name"] = cmp.Or(name, from.Name)
	}
	return object.FromFields(fields)
}

// likelyFolders are those whose prefixes and suffixes a name has, the longest first.
func (s *Stage) likelyFolders(name string) []*folder {
	likely := slices.DeleteFunc(slices.Clone(s.folders), func(f *folder) bool {
		prefix, suffix, _ := strings.Cut(f.rename("/"), "/")
		return !strings.HasPrefix(name, prefix) || !strings.HasSuffix(name, suffix)
	})
	slices.SortStableFunc(likely, func(a, b *folder) int { return len(b.rename("")) - len(a.rename("")) })
	return likely
}
