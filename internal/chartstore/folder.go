package chartstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/ignore"

	"github.com/rendergate/rendergate/internal/source"
)

// A walk lists a chart folder as Helm's loader does, but stays inside the root.
type walk struct {
	root  source.Root
	dir   string
	rules ignoreRules
	tally tally
	found []located
	dirs  []string
}

type located struct {
	// name is the path in the chart; real is the path on disk, free of links.
	name, real string
	size       int64
}

// readFolder reads the chart in dir, which is free of links. Where a file is as
// it was in earlier (which may be nil), its content and digests are shared; if
// all are, earlier itself is the result.
func readFolder(root source.Root, dir string, earlier *bundle) (*bundle, error) {
	if earlier == nil {
		earlier = &bundle{}
	}
	result := &bundle{where: root.Rel(dir), dir: dir, onDisk: map[string]*content{}}
	w := &walk{root: root, dir: dir, dirs: []string{dir}}

	ignoreFile := filepath.Join(dir, ignore.HelmIgnore)
	ignoreText, err := root.ReadFile(ignoreFile, loader.MaxDecompressedFileSize)
	if err == nil {
		result.onDisk[ignoreFile] = keep(earlier.onDisk[ignoreFile], ignoreText)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if w.rules, err = parseIgnore(root.Rel(ignoreFile), ignoreText); err != nil {
		return nil, err
	}
	if err := w.folder("", []string{dir}); err != nil {
		return nil, err
	}

	result.files = make([]file, len(w.found))
	errs := make([]error, len(w.found))
	inParallel(len(w.found), func(i int) {
		var data []byte
		data, errs[i] = w.read(w.found[i])
		result.files[i] = file{w.found[i].name, keep(earlier.onDisk[w.found[i].real], data)}
	})
	if err := firstError(errs); err != nil {
		return nil, err
	}
	for i, found := range w.found {
		// A change to a link is a change to the chart as much as one to its target.
		result.onDisk[w.path(found.name)] = result.files[i].content
		result.onDisk[found.real] = result.files[i].content
	}
	result.dirs, result.size = w.dirs, w.tally.bytes
	sameName := func(a, b file) bool { return a.name == b.name }
	if maps.Equal(result.onDisk, earlier.onDisk) && slices.EqualFunc(result.files, earlier.files, sameName) && slices.Equal(result.dirs, earlier.dirs) {
		return earlier, nil
	}
	return result, nil
}

func keep(earlier *content, data []byte) *content {
	if earlier != nil && bytes.Equal(earlier.stored, data) {
		return earlier
	}
	return &content{stored: data}
}

func (w *walk) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

func (w *walk) shown(name string) string { return w.root.Rel(w.path(name)) }

// folder lists the last folder of trail, the real paths that led to it.
func (w *walk) folder(prefix string, trail []string) error {
	here := trail[len(trail)-1]
	entries, err := os.ReadDir(here)
	if err != nil {
		return fmt.Errorf("cannot read the chart folder %s: %w", w.shown(prefix), cause(err))
	}
	for _, entry := range entries {
		name, real := prefix+entry.Name(), filepath.Join(here, entry.Name())
		isLink := entry.Type()&fs.ModeSymlink != 0
		if !isLink && w.rules.ignores(name, entry.IsDir()) {
			continue
		}
		info, err := os.Stat(real)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w; if it is a broken link, mend or remove it", w.shown(name), cause(err))
		}
		if isLink {
			if w.rules.ignores(name, info.IsDir()) {
				continue
			}
			if real, err = w.root.Resolve(real); err != nil {
				return err
			}
			if info.IsDir() && !slices.Contains(w.dirs, real) {
				w.dirs = append(w.dirs, real)
			}
		}
		if err := w.add(located{name, real, info.Size()}, info.Mode(), trail); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) add(found located, mode fs.FileMode, trail []string) error {
	switch {
	case mode.IsRegular():
		w.found = append(w.found, found)
	case !mode.IsDir():
		return fmt.Errorf("%s is not a regular file; remove it, or list it in .helmignore", w.shown(found.name))
	case slices.Contains(trail, found.real):
		return fmt.Errorf("%s links to a folder that holds it; remove the link, or list it in .helmignore", w.shown(found.name))
	default:
		found.size = 0
	}
	if err := w.tally.add(found.name, found.size); err != nil {
		return fmt.Errorf("%s/%w", w.shown(""), err)
	}
	if mode.IsDir() {
		return w.folder(found.name+"/", append(trail, found.real))
	}
	return nil
}

func (w *walk) read(found located) ([]byte, error) {
	opened, err := os.Open(found.real)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", w.shown(found.name), cause(err))
	}
	defer func() { _ = opened.Close() }()
	// The spare byte shows a file that grew.
	data := make([]byte, found.size+1)
	count, err := io.ReadAtLeast(opened, data, max(int(found.size), 1))
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("cannot read %s: %w", w.shown(found.name), cause(err))
	}
	if int64(count) != found.size {
		return nil, fmt.Errorf("%s changed while it was read; run again", w.shown(found.name))
	}
	return data[:count:count], nil
}

// cause drops the absolute path from a file error.
func cause(err error) error {
	if onPath, isOnPath := errors.AsType[*fs.PathError](err); isOnPath {
		return onPath.Err
	}
	return err
}
