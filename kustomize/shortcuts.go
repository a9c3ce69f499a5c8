package kustomize

import (
	"bytes"
	"errors"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/split"
)

// shortcuts are the ways in which a build saves work. None may change a byte of its output or
// of its error. The zero value takes none, and the tests hold the others to that.
type shortcuts struct {
	// holdBulk sends what nothing can reach around Kustomize. See bulk.go and reach.go.
	holdBulk bool
	// writeDirectly spares an object Kustomize's trip through JSON. See encode.go.
	writeDirectly bool
	// reuse keeps parsed documents, renders and builds for when the same is asked again.
	reuse bool
	// parts, if set, has a large stage built in parts. See package split.
	parts *split.Sizes
}

func allShortcuts() shortcuts {
	return shortcuts{holdBulk: true, writeDirectly: true, reuse: true, parts: &split.Sizes{Above: 300, Part: 45}}
}

func (s *Stage) bulkToHold() holding {
	if !s.loader.shortcuts.holdBulk {
		return holding{}
	}
	return s.unreachable()
}

func (s *Stage) write(node *kyaml.RNode) ([]byte, error) {
	if !s.loader.shortcuts.writeDirectly {
		return throughJSON(node)
	}
	return asKustomizeYAML(node)
}

// mayKeep bounds what one stage remembers. The first results are those of its
// real passes, and later ones are probes that do not come back.
func (s *Stage) mayKeep(kept int) bool {
	const most = 6
	return s.loader.shortcuts.reuse && kept < most
}

// parseDocument shares its work, since most documents are the same in every pass and stage.
func (l *Loader) parseDocument(document rendering.Document, held holding) ([]chartObject, error) {
	parse := func() (objects []chartObject, err error) {
		defer recoverAsError(&err)
		return parseChartObjects(document, held)
	}
	if !l.shortcuts.reuse {
		return parse()
	}
	return l.documents.Get(documentKey{document, held}, parse)
}

type documentKey struct {
	rendering.Document
	holding
}

var errNotLarge = errors.New("the stage is not large")

// runInParts gives an error wherever the whole build must run, which then has the say.
func (s *Stage) runInParts(shape variant, charts map[*entry]*inflated) (resources []*resource.Resource, err error) {
	sizes := s.loader.shortcuts.parts
	if sizes == nil || s.roughObjectCount(charts) <= sizes.Above {
		return nil, errNotLarge
	}
	view, err := s.newOverlay(shape, charts)
	if err != nil {
		return nil, err
	}
	defer recoverAsError(&err)
	defer kustomizeGlobals.acquire(s.hasOwnSchema())()
	return split.Run(newKustomizer(), view, s.top.dir, *sizes)
}

// roughObjectCount parses nothing, so that an ordinary stage pays next to nothing.
func (s *Stage) roughObjectCount(charts map[*entry]*inflated) int {
	count := len(s.files.added)
	for _, chart := range charts {
		count += len(chart.origins)
	}
	for _, f := range s.folders {
		count += len(f.spec.ConfigMapGenerator) + len(f.spec.SecretGenerator)
		for _, written := range f.spec.Resources {
			if path, err := s.files.resolve(f.dir, written); err == nil {
				count += bytes.Count(s.files.contents[path], []byte("apiVersion"))
			}
		}
	}
	return count
}
