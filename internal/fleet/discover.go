// Package fleet decides which stages a run takes, on which workers, and within what time.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/kustomization"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/source"
)

// Stages lists the stages below dir, as sorted absolute paths. It reads the whole
// root, because a folder below dir may be the base of one elsewhere.
func Stages(root source.Root, dir string) ([]string, error) {
	f := &finder{root: root, included: map[string]bool{}}
	err := f.search()
	if err = cmp.Or(root.Failure(), err); err != nil {
		return nil, fault.Mark(fault.Source, err)
	}
	return slices.DeleteFunc(f.candidates, func(stage string) bool {
		below, err := filepath.Rel(dir, stage)
		name := root.Rel(stage)
		return err != nil || !filepath.IsLocal(below) || matches(f.globs.Exclude, name) || (f.included[stage] && !matches(f.globs.Include, name))
	}), nil
}

func readGlobs(root source.Root) (settings.StageGlobs, error) {
	data, err := root.ReadFile(filepath.Join(root.Dir(), settings.FileName), source.MaxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		items, _ := root.ReadDir(root.Dir())
		var names []string
		for _, item := range items {
			names = append(names, item.Name())
		}
		return settings.StageGlobs{}, settings.CheckNearMisses(root, root.Dir(), names)
	}
	if err != nil {
		return settings.StageGlobs{}, err
	}
	file, err := settings.Parse(settings.FileName, data)
	if err != nil || file.Stages == nil {
		return settings.StageGlobs{}, err
	}
	for _, glob := range slices.Concat(file.Stages.Include, file.Stages.Exclude) {
		if !doublestar.ValidatePattern(glob) {
			return settings.StageGlobs{}, fmt.Errorf("%s: %q is not a valid glob; close its brackets", source.Place(settings.FileName, data, glob), glob)
		}
	}
	return *file.Stages, nil
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/"), name)
	})
}

type finder struct {
	root       source.Root
	globs      settings.StageGlobs
	listed     []listed
	candidates []string
	included   map[string]bool
}

// listed is a folder with the name of its kustomization, or with what is wrong about that.
type listed struct {
	dir, file string
	err       error
}

// search lists first, so that all kustomizations can be fetched at once.
func (f *finder) search() (err error) {
	if f.globs, err = readGlobs(f.root); err != nil {
		return err
	}
	if err := f.visit(f.root.Dir(), false); err != nil {
		return err
	}
	var paths []string
	for _, folder := range f.listed {
		paths = append(paths, filepath.Join(folder.dir, folder.file))
	}
	if err := f.root.Expect(paths); err != nil {
		return err
	}
	for _, folder := range f.listed {
		if err := f.read(folder); err != nil && !matches(f.globs.Exclude, f.root.Rel(folder.dir)) {
			return fmt.Errorf("%w. If it is no stage, list it under stages.exclude in the root's %s", err, settings.FileName)
		}
	}
	return nil
}

func (f *finder) visit(dir string, hidden bool) error {
	items, err := f.root.ReadDir(dir)
	if err != nil {
		return err
	}
	var files, folders []string
	for _, item := range items {
		if item.IsDir() {
			folders = append(folders, item.Name())
		} else {
			files = append(files, item.Name())
		}
	}
	if !hidden || matches(f.globs.Include, f.root.Rel(dir)) {
		if file, err := kustomization.Pick(files); !errors.Is(err, kustomization.ErrNone) {
			f.listed = append(f.listed, listed{dir: dir, file: file, err: err})
		}
	}
	for _, name := range folders {
		nowHidden := hidden || strings.HasPrefix(name, ".")
		// A chart may template a kustomization of its own.
		if name == ".git" || (nowHidden && len(f.globs.Include) == 0) || (name == "templates" && slices.Contains(files, "Chart.yaml")) {
			continue
		}
		if err := f.visit(filepath.Join(dir, name), nowHidden); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) read(folder listed) error {
	dir := folder.dir
	if folder.err != nil {
		return fmt.Errorf("%s %w", f.root.Rel(dir), folder.err)
	}
	path := filepath.Join(dir, folder.file)
	text, err := f.root.ReadFile(path, source.MaxConfig)
	if err == nil {
		text, err = source.Text(f.root.Rel(path), text)
	}
	if err != nil {
		return err
	}
	spec, _, err := kustomization.Parse(f.root.Rel(path), text)
	if err != nil {
		return err
	}
	for _, entry := range slices.Concat(spec.Resources, spec.Components, spec.Generators, spec.Transformers, spec.Validators) {
		if resolved, err := f.root.Resolve(filepath.Join(dir, entry)); err == nil && resolved != dir {
			f.included[resolved] = true
		}
	}
	if spec.Kind != types.ComponentKind {
		f.candidates = append(f.candidates, dir)
	}
	return nil
}
