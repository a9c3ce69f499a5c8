package output

import (
	"bytes"
	"errors"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

// SkipMarker makes Argo CD ignore a file that has it anywhere, even in a comment.
const SkipMarker = "+argocd:skip-file-rendering"

// File is a file that a GitOps tool would act on.
type File struct {
	// Name is its path from the folder.
	Name string
	// Data is set only in a file that is yet to be written. It may be an object's own YAML: do not change it.
	Data    []byte
	Objects []*object.Object
	// Problem says why it is not simply a file of manifests, after its name.
	Problem string
}

// IsKustomization reports whether a file would make its folder a Kustomize source.
func IsKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// IsChart reports whether a file would make its folder a Helm chart.
func IsChart(name string) bool { return path.Base(name) == "Chart.yaml" }

// IsApplied reports whether Argo CD or Flux would read a file of this name.
func IsApplied(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name)) || IsKustomization(name)
}

// Manifests gives the files that matter, by name. A file that equals one in
// rendered is not read, and gets that one's objects.
func (f *Folder) Manifests(rendered []File) ([]*File, error) {
	known := map[string]File{}
	for _, file := range rendered {
		known[file.Name] = file
	}
	names := slices.DeleteFunc(f.Names(), func(name string) bool { return !IsApplied(name) })
	files := make([]*File, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		var done bool
		if files[i], done = f.parsed[name]; !done {
			group.Go(func() (err error) {
				files[i], err = f.parse(name, known[name])
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, name := range names {
		f.parsed[name] = files[i]
	}
	return slices.DeleteFunc(files, func(file *File) bool { return file == nil }), nil
}

// Unlisted gives the files that matter and that the lock does not list.
func (f *Folder) Unlisted() ([]*File, error) {
	var files []*File
	for _, name := range f.Names() {
		if IsApplied(name) && !f.Lists(name) {
			file, err := f.File(name)
			if err != nil {
				return nil, err
			}
			if file != nil {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

// File gives one file that the folder has, or nil if no GitOps tool would act on it.
func (f *Folder) File(name string) (*File, error) {
	file, done := f.parsed[name]
	if done {
		return file, nil
	}
	file, err := f.parse(name, File{})
	if err == nil {
		f.parsed[name] = file
	}
	return file, err
}

func (f *Folder) parse(name string, rendered File) (*File, error) {
	file := &File{Name: name}
	switch {
	case f.entries[name].link:
		file.Problem = "is a link, which could lead to anything"
	case IsKustomization(name):
		file.Problem = "makes the GitOps tool build the folder with Kustomize"
	case IsChart(name):
		file.Problem = "makes Argo CD render its folder with Helm"
	case path.Ext(name) == ".jsonnet":
		file.Problem = "is Jsonnet, which Argo CD would run"
	}
	if file.Problem != "" {
		return file, nil
	}
	if rendered.Name != "" {
		if same, err := f.Holds(name, rendered.Data); same || err != nil {
			file.Objects = rendered.Objects
			return file, err
		}
	}
	data, err := f.entries[name].read()
	if err != nil {
		return nil, err
	}
	file.Objects, err = object.Parse(name, data)
	text, _ := source.Text(name, data)
	resembles := text == nil || (bytes.Contains(text, []byte("apiVersion")) && bytes.Contains(text, []byte("kind")))
	switch {
	case !f.Lists(name) && len(file.Objects) == 0 && (err == nil || !resembles):
		return nil, nil // Settings of some other tool, or an empty file.
	case errors.Is(err, object.ErrNotManifest):
		file.Problem = "has a document that is not a Kubernetes object"
	case err != nil:
		problem, _, _ := strings.Cut(err.Error(), "; ")
		file.Problem = "cannot be read (" + problem + ")"
	case bytes.Contains(text, []byte(SkipMarker)) && !bytes.Contains(rendered.Data, []byte(SkipMarker)):
		file.Problem = "has " + SkipMarker + ", so Argo CD ignores it"
	}
	return file, nil
}

// Objects gathers the objects of files.
func Objects(files []*File) []*object.Object {
	var objects []*object.Object
	for _, file := range files {
		objects = append(objects, file.Objects...)
	}
	return objects
}

// WasEdited reports whether a file's objects are not the ones that were written
// there. A comment or another order of keys is no edit.
func (f *Folder) WasEdited(file *File) bool {
	if intact, _ := f.IsAsLocked(file.Name); intact || f.Lock == nil {
		return false
	}
	canonical := make([]*object.Object, len(file.Objects))
	for i, o := range file.Objects {
		var err error
		if canonical[i], err = object.FromFields(o.Fields()); err != nil {
			return true
		}
	}
	return !slices.Contains(slices.Collect(maps.Values(f.Lock.Files)), Digest(object.Join(canonical)))
}

// IsSource tells a kustomization that builds something from one that only lists
// the files beside it.
func (f *Folder) IsSource(name string) bool {
	text, err := f.text(name)
	return err != nil || bytes.Contains(text, []byte("../")) || bytes.Contains(text, []byte("helmCharts")) || bytes.Contains(text, []byte("://"))
}
