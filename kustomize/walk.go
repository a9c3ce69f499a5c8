package kustomize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/kustomization"
	"github.com/rendergate/rendergate/internal/source"
)

// folder is one visit to a kustomization. A base included twice has two.
type folder struct {
	dir    string
	file   string
	text   []byte
	parent *folder
	// spec has no charts and no addresses left in it.
	spec  *types.Kustomization
	notes kustomization.Notes
	// names are the folder's own files.
	names []string

	bases      []*folder
	components []*folder
	declared   []*entry
	// inherited are the charts that its values go to.
	inherited []*entry
	// patches are the texts of its patches that have no target.
	patches []string
	// generatedPatches counts the first of spec's patches, which stand for a ksops generator's merges.
	generatedPatches int
	// replacementFiles are the texts of the files that hold its replacements.
	replacementFiles []string
}

// namespace is the nearest that a kustomization sets, from here out to the stage.
func (f *folder) namespace() string {
	if f == nil {
		return ""
	}
	return cmp.Or(f.spec.Namespace, f.parent.namespace())
}

// rename gives the name that an object of this folder has in the stage's output, without any hash.
func (f *folder) rename(name string) string {
	for ; f != nil; f = f.parent {
		name = f.spec.NamePrefix + name + f.spec.NameSuffix
	}
	return name
}

func (s *Stage) walkStage(ctx context.Context) error {
	dir, err := s.request.Root.Resolve(s.request.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; name a folder that has a kustomization.yaml", s.files.name(s.request.Dir))
	}
	if err != nil {
		return err
	}
	if err := s.chooseHelm(dir); err != nil {
		return err
	}
	s.top, _, err = s.walk(ctx, dir, nil, nil)
	return err
}

// walk gives the folder and the charts that it adds. A component is given the
// charts that its parent has so far, since it applies to those.
func (s *Stage) walk(ctx context.Context, dir string, parent *folder, given []*entry) (*folder, []*entry, error) {
	f, err := s.open(dir, parent)
	if err != nil {
		return nil, nil, err
	}
	s.folders = append(s.folders, f)
	var added []*entry
	include := func(paths []string, children *[]*folder, give func() []*entry) error {
		for i, written := range paths {
			child, isFolder, err := s.include(ctx, f, &paths[i])
			if err != nil {
				return err
			}
			if isFolder {
				visited, charts, err := s.walk(ctx, child, f, give())
				if err != nil {
					return err
				}
				switch isComponent := visited.spec.Kind == types.ComponentKind; {
				case isComponent && children == &f.bases:
					return s.blameLine(f, written, fmt.Errorf("%s is a Component; list it under components", s.files.name(child)))
				case !isComponent && children == &f.components:
					return s.blameLine(f, written, fmt.Errorf("%s is not a Component; list it under resources, or give it kind: Component", s.files.name(child)))
				}
				*children, added = append(*children, visited), append(added, charts...)
			}
		}
		return nil
	}
	if err := include(f.spec.Resources, &f.bases, func() []*entry { return nil }); err != nil {
		return nil, nil, err
	}
	if err := s.readReferences(ctx, f); err != nil {
		return nil, nil, err
	}
	if err := s.declareCharts(ctx, f); err != nil {
		return nil, nil, err
	}
	if err := include(f.spec.Components, &f.components, func() []*entry { return slices.Concat(given, added, f.declared) }); err != nil {
		return nil, nil, err
	}
	f.inherited = slices.Concat(given, added)
	return f, append(added, f.declared...), nil
}

const mostFolders = 10_000

func (s *Stage) open(dir string, parent *folder) (*folder, error) {
	f := &folder{dir: dir, parent: parent}
	cycle := []string{s.files.name(dir)}
	for above := parent; above != nil; above = above.parent {
		if cycle = append(cycle, s.files.name(above.dir)); above.dir == dir {
			slices.Reverse(cycle)
			return nil, fmt.Errorf("%s: the bases form a cycle (%s); remove one of those entries", s.files.name(parent.file), strings.Join(cycle, " -> "))
		}
	}
	if len(s.folders) >= mostFolders {
		return nil, fmt.Errorf("the stage includes more than %d kustomizations; split it", mostFolders)
	}
	var err error
	if f.names, err = s.files.namesIn(dir); err != nil {
		return nil, fmt.Errorf("%s is not a folder that can be read; name a folder that has a kustomization.yaml", s.files.name(dir))
	}
	name, err := kustomization.Pick(f.names)
	if err != nil {
		return nil, fmt.Errorf("%s %w", s.files.name(dir), err)
	}
	f.file = filepath.Join(dir, name)
	if f.text, err = s.readConfig(dir, name); err != nil {
		return nil, err
	}
	if f.spec, f.notes, err = kustomization.Parse(s.files.name(f.file), f.text); err != nil {
		return nil, err
	}
	s.warnOfEach(f.notes.Warnings)
	return f, nil
}

func (f *files) namesIn(dir string) ([]string, error) {
	listed, err := f.rootOf(dir).ReadDir(dir)
	var names []string
	for _, item := range listed {
		if !item.IsDir() {
			names = append(names, item.Name())
		}
	}
	return names, err
}

func (s *Stage) readConfig(dir, name string) ([]byte, error) {
	path, err := s.files.resolve(dir, name)
	if err != nil {
		return nil, err
	}
	return s.files.readYAML(path, source.MaxConfig)
}

// include finds an entry of resources or components, and reads it if it is a
// file. It turns an address into the path of a local copy, because Kustomize
// would run git for it.
func (s *Stage) include(ctx context.Context, f *folder, entry *string) (path string, isFolder bool, err error) {
	written := *entry
	if path, err = s.files.resolve(f.dir, written); s.loader.remotes.IsRemote(written) && (err != nil || isWebAddress(written)) {
		path, err = s.files.fetch(ctx, written)
	}
	if errors.Is(err, errNeedsNetwork) {
		return "", false, nil
	}
	if err == nil && s.loader.remotes.IsRemote(written) {
		*entry, err = filepath.Rel(f.dir, path)
		*entry = "./" + *entry
	}
	if err != nil {
		return "", false, s.blameLine(f, written, err)
	}
	if s.files.rootOf(path).IsDir(path) {
		return path, true, nil
	}
	s.files.manifests[path] = true
	_, err = s.files.readYAML(path, source.MaxOutput)
	return path, false, err
}

// blameLine puts the place where a kustomization names something before an error about it.
func (s *Stage) blameLine(f *folder, written string, err error) error {
	return fmt.Errorf("%s: %w", source.Place(s.files.name(f.file), f.text, written), err)
}
