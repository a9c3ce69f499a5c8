// Package split builds a large kustomization in parts. Kustomize compares every
// object with every other, so many small builds cost far less than one large one.
//
// Kustomize still does all the work. This package only decides what each build
// gets, from the four ways in which one object can depend on another:
//
//   - Two objects with one ID are an error, so objects that may ever share an ID stay together.
//   - A patch without a target, a generator and an item of replicas each look for an
//     object by name, so they stay with all that may have the name.
//   - A reference follows its object's new name, so a part also gets what its
//     objects may refer to. Those are guests, whose output is taken from another part.
//   - The output has an order, which is restored at the end.
//
// A part gets only the patches and images that may change its objects.
// Each "may" errs towards yes, and whatever the rules do not cover is an error.
package split

import (
	"errors"
	"fmt"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Sizes say when and how finely to split.
type Sizes struct {
	// Above is the most objects that are left to one build.
	Above int
	// Part is about how many objects a part is built for.
	Part int
	// EvenIfSlower splits where that saves nothing, for tests.
	EvenIfSlower bool
}

// Run gives what kustomizer.Run(files, dir) would. After an error the caller must run
// that instead: the error says only why parts will not do, and is not for users.
//
// It reads each kustomization once a visit, in Kustomize's order. The kustomizer
// must have no load restrictions, and leave the order unspecified.
func Run(kustomizer *krusty.Kustomizer, files filesys.FileSystem, dir string, sizes Sizes) ([]*resource.Resource, error) {
	t, err := readTree(files, dir)
	if err != nil {
		return nil, err
	}
	if len(t.objects) <= sizes.Above {
		return nil, errors.New("it is small")
	}
	final, err := indexFinalIDs(t.objects)
	if err != nil {
		return nil, err
	}
	parts := t.divide(sizes.Part)
	if !sizes.EvenIfSlower && !t.isCheaperIn(parts) {
		return nil, errors.New("too many of its objects depend on each other")
	}
	var outputs []output
	for _, p := range parts {
		view, err := p.view(t)
		if err != nil {
			return nil, err
		}
		built, err := kustomizer.Run(view, dir)
		if err != nil {
			return nil, err
		}
		for _, r := range built.Resources() {
			sources := final.sourcesOf(r.CurId())
			if len(sources) == 0 || !p.present[sources[0].group] {
				return nil, fmt.Errorf("%s was not foreseen", r.CurId())
			}
			if p.owned[sources[0].group] {
				outputs = append(outputs, output{resource: r, id: r.CurId(), sources: sources})
			}
		}
	}
	return inOrder(kustomizer, outputs, t.top.spec.SortOptions)
}
