package output

import (
	"maps"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/object"
)

// File is a file that a GitOps tool would act on.
type File struct {
	// Name is its path from the folder.
	Name string
	// Data is set only in a file that is yet to be written. It may be an object's own YAML: do not change it.
	Data []byte
	// Objects are all that could be read, even with a Problem. See Counts.
	Objects []*object.Object
	// Problem says why the file is a difference whatever the render gives, after its name.
	Problem string
	// Warning says, after its name, that a file is no manifest and that one of the tools fails on it.
	// That is no difference: such a failure is loud, and the other tool may be the one in use.
	Warning string
	// Adoptable is true if --adopt may replace or delete the file. Any other is the
	// user's own, and only the user may move it.
	Adoptable bool
}

// Manifests gives the files that matter, by name. A file that equals one in
// rendered is not read, and gets that one's objects.
func (f *Folder) Manifests(rendered []File) ([]*File, error) {
	known := map[string]File{}
	for _, file := range rendered {
		known[file.Name] = file
	}
	names := f.Names()
	files := make([]*File, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		var done bool
		if files[i], done = f.parsed[name]; !done {
			group.Go(func() (err error) {
				files[i], err = f.judge(name, known[name])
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
	files = slices.DeleteFunc(files, func(file *File) bool { return file == nil })
	return slices.Concat(f.above, files), nil
}

// Unlisted gives the files that matter and that the lock does not list.
func (f *Folder) Unlisted() ([]*File, error) {
	files := slices.Clone(f.above)
	for _, name := range f.Names() {
		if f.Lists(name) {
			continue
		}
		file, err := f.File(name)
		if err != nil {
			return nil, err
		}
		if file != nil && file.Warning == "" {
			files = append(files, file)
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
	file, err := f.judge(name, File{})
	if err == nil {
		f.parsed[name] = file
	}
	return file, err
}

// Warnings has those of the files that have been read so far.
func (f *Folder) Warnings() []string {
	var warnings []string
	for _, name := range f.Names() {
		if file := f.parsed[name]; file != nil && file.Warning != "" {
			warnings = append(warnings, f.Name(name)+" "+file.Warning+"; move it out of the folder if that tool applies it")
		}
	}
	return warnings
}

// Objects gathers the objects of files, whether or not they count.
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
