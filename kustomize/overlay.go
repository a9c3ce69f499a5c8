package kustomize

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/rendergate/rendergate/internal/source"
)

// variant changes a build, to learn something that the real one does not show.
type variant struct {
	// sourcesOnly leaves out the charts and whatever could need them.
	sourcesOnly bool
	// keepLocal keeps the objects that are marked as local-config.
	keepLocal bool
	unsorted  bool
	// unnamed leaves out the stage's own prefix, suffix and namespace.
	unnamed bool
}

// overlay is the source as Kustomize sees it. It embeds an empty file system in
// memory, so that nothing it does not override can reach the disk.
type overlay struct {
	filesys.FileSystem
	files *files
	shape variant
	// queued holds a kustomization's text for each visit. Kustomize reads it once
	// a visit, in the order of Stage.folders, so a base can differ on each path.
	queued map[string][][]byte
	// added are files that are not on disk, and addedDirs their folders.
	added     map[string][]byte
	addedDirs map[string]bool
}

func (s *Stage) newOverlay(shape variant, charts map[*entry]*inflated) (*overlay, error) {
	o := &overlay{
		FileSystem: filesys.MakeFsInMemory(), files: s.files, shape: shape,
		queued: map[string][][]byte{}, added: map[string][]byte{}, addedDirs: map[string]bool{},
	}
	for path, text := range s.files.added {
		o.added[path] = shape.keepingLocal(text)
	}
	for _, f := range s.folders {
		spec := shape.apply(*f.spec, f == s.top)
		var chartFiles []string
		for _, e := range f.declared {
			if chart := charts[e]; chart != nil {
				chartFiles = append(chartFiles, fmt.Sprintf(".rendergate-chart-%d.yaml", slices.Index(s.entries, e)))
				o.added[filepath.Join(f.dir, chartFiles[len(chartFiles)-1])] = chart.text
			}
		}
		if len(chartFiles) > 0 && s.top.spec.SortOptions != nil && len(spec.ConfigMapGenerator)+len(spec.SecretGenerator) > 0 {
			// In an unsorted build, charts follow the generators, and so do components.
			spec.Components = slices.Concat([]string{o.addComponent(f.dir, chartFiles)}, spec.Components)
		} else {
			spec.Resources = slices.Concat(spec.Resources, chartFiles)
		}
		if spec.MetaData == nil {
			spec.MetaData = &types.ObjectMeta{} // Kustomize refuses a file with nothing left in it.
		}
		text, err := json.Marshal(spec)
		if err != nil {
			return nil, err
		}
		o.queued[f.file] = append(o.queued[f.file], shape.keepingLocal(text))
	}
	return o, nil
}

func (o *overlay) addComponent(dir string, chartFiles []string) string {
	name := chartFiles[0] + ".d"
	component := types.Kustomization{TypeMeta: types.TypeMeta{APIVersion: types.ComponentVersion, Kind: types.ComponentKind}}
	for _, file := range chartFiles {
		component.Resources = append(component.Resources, "../"+file)
	}
	text, _ := json.Marshal(component)
	o.addedDirs[filepath.Join(dir, name)] = true
	o.added[filepath.Join(dir, name, konfig.DefaultKustomizationFileName())] = text
	return name
}

func (v variant) apply(spec types.Kustomization, isStage bool) types.Kustomization {
	if v.sourcesOnly {
		spec = types.Kustomization{
			TypeMeta: spec.TypeMeta, Resources: spec.Resources, Components: spec.Components, Generators: spec.Generators,
			Namespace: spec.Namespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
			ConfigMapGenerator: spec.ConfigMapGenerator, SecretGenerator: spec.SecretGenerator, GeneratorOptions: spec.GeneratorOptions,
		}
	}
	if v.unsorted && isStage {
		spec.SortOptions = &types.SortOptions{Order: types.FIFOSortOrder}
	}
	if v.unnamed && isStage {
		spec.NamePrefix, spec.NameSuffix, spec.Namespace = "", "", ""
	}
	return spec
}

func (o *overlay) ReadFile(path string) ([]byte, error) {
	if visits := o.queued[path]; len(visits) > 0 {
		o.queued[path] = visits[1:]
		return visits[0], nil
	}
	if text, isAdded := o.added[path]; isAdded {
		return text, nil
	}
	resolved, err := o.files.rootOf(path).Resolve(path)
	if err != nil {
		return nil, err
	}
	if text, isOpened := o.files.opened[resolved]; isOpened {
		return text, nil
	}
	data, wasRead := o.files.contents[resolved]
	switch {
	case !wasRead:
		return nil, &fs.PathError{Op: "read", Path: o.files.name(path), Err: fs.ErrNotExist}
	case o.files.verbatim[resolved]:
		return data, nil
	}
	text, err := source.Text(o.files.name(path), data)
	if o.files.manifests[resolved] {
		text = withLentNames(text)
	}
	return o.shape.keepingLocal(text), err
}

func (v variant) keepingLocal(text []byte) []byte {
	if !v.keepLocal {
		return text
	}
	return bytes.ReplaceAll(text, []byte(konfig.IgnoredByKustomizeAnnotation), []byte("rendergate/local-config"))
}

func (o *overlay) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if o.addedDirs[path] {
		return filesys.ConfirmedDir(path), "", nil
	}
	if _, isAdded := o.added[path]; isAdded {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	resolved, err := o.files.rootOf(path).Resolve(path)
	if err != nil {
		return "", "", err
	}
	if o.files.rootOf(path).IsDir(resolved) {
		return filesys.ConfirmedDir(resolved), "", nil
	}
	return filesys.ConfirmedDir(filepath.Dir(resolved)), filepath.Base(resolved), nil
}
