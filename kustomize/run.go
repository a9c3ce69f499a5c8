package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

func (s *Stage) kustomize(shape variant, charts map[*entry]*inflated) (*rendering.Output, error) {
	resources, err := s.runInParts(shape, charts)
	if s.whyWhole = err; err != nil {
		if resources, err = s.runWhole(shape, charts); err != nil {
			return nil, err
		}
	}
	resources = s.withoutLeftOutHooks(resources)
	output := &rendering.Output{Origins: map[object.ID]rendering.Origin{}, Objects: make([]*object.Object, len(resources))}
	for _, e := range s.entries {
		if chart := charts[e]; chart != nil {
			output.Warnings = append(output.Warnings, chart.warnings...)
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, r := range resources {
		id, err := takeNameBack(r)
		if err != nil {
			return nil, errors.Join(err, group.Wait())
		}
		if namespace, _ := r.Pipe(kyaml.Lookup("metadata", "namespace")); namespace.IsTaggedNull() {
			id.Namespace = ""
		}
		var held *heldBulk
		var declared *entry
		var entryIndex, objectIndex int
		if _, err := fmt.Sscanf(r.GetAnnotations()[originAnnotation], "%d/%d", &entryIndex, &objectIndex); err == nil && entryIndex < len(s.entries) {
			declared = s.entries[entryIndex]
			if chart := charts[declared]; chart != nil && objectIndex < len(chart.origins) {
				output.Origins[id], held = chart.origins[objectIndex], chart.held[objectIndex]
			}
		}
		if held != nil && id.IsCRD() {
			output.Kinds = append(output.Kinds, held.kind)
		} else if id.IsCRD() {
			output.Kinds = append(output.Kinds, kindOf(&r.RNode))
		}
		group.Go(func() (err error) {
			output.Objects[i], err = s.asObject(id, r, declared, held)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	size := 0
	for _, o := range output.Objects {
		size += len(o.YAML)
	}
	if size > source.MaxOutput {
		return nil, rendering.ErrTooLarge
	}
	return output, nil
}

func (s *Stage) runWhole(shape variant, charts map[*entry]*inflated) ([]*resource.Resource, error) {
	view, err := s.newOverlay(shape, charts)
	if err != nil {
		return nil, err
	}
	resources, err := s.run(view)
	if err != nil {
		return nil, s.reword(err)
	}
	return resources, nil
}

func (s *Stage) run(view *overlay) (resources []*resource.Resource, err error) {
	defer recoverAsError(&err)
	defer kustomizeGlobals.acquire(s.hasOwnSchema())()
	built, err := newKustomizer().Run(view, s.top.dir)
	if err != nil {
		return nil, err
	}
	return built.Resources(), nil
}

func (s *Stage) hasOwnSchema() bool {
	return slices.ContainsFunc(s.folders, func(f *folder) bool { return len(f.spec.OpenAPI) > 0 })
}

func newKustomizer() *krusty.Kustomizer {
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified
	options.LoadRestrictions = types.LoadRestrictionsNone
	return krusty.MakeKustomizer(options)
}

func (s *Stage) asObject(id object.ID, r *resource.Resource, declared *entry, held *heldBulk) (o *object.Object, err error) {
	defer recoverAsError(&err)
	if err := s.tidyAnnotations(r, declared); err != nil {
		return nil, err
	}
	text, err := s.write(&r.RNode)
	if err == nil && bytes.Contains(text, []byte(originAnnotation)) {
		// A replacement copied a whole map of annotations.
		removeKey(r.YNode(), originAnnotation)
		text, err = s.write(&r.RNode)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as a manifest: %s; correct it in its source", id, withoutContent(err.Error()))
	}
	if held != nil {
		before, after, found := bytes.Cut(text, held.placeholder)
		if !found {
			return nil, fmt.Errorf("%s: the build changed it in a way that rendergate did not foresee; please report this", id)
		}
		text = slices.Concat(before, held.text, after)
	}
	return object.FromYAML(id, r.GetApiVersion(), text), nil
}

func removeKey(node *kyaml.Node, key string) {
	for i := 0; i < len(node.Content); i++ {
		if node.Kind == kyaml.MappingNode && i%2 == 0 && node.Content[i].Value == key {
			node.Content = slices.Delete(node.Content, i, i+2)
			return
		}
		removeKey(node.Content[i], key)
	}
}
