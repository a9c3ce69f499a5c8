package chartstore

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"helm.sh/helm/v4/pkg/ignore"

	"github.com/rendergate/rendergate/internal/fault"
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
	info       fs.FileInfo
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
	ignoreText, err := root.ReadFile(ignoreFile, source.MaxConfig)
	if err == nil {
		known := earlier.onDisk[ignoreFile]
		if known == nil || !bytes.Equal(known.stored, ignoreText) {
			known = &content{stored: ignoreText}
		}
		result.onDisk[ignoreFile] = known
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if w.rules, err = parseIgnore(root.Rel(ignoreFile), ignoreText); err != nil {
		return nil, err
	}
	if err := w.folder("", []string{dir}); err != nil {
		return nil, err
	}

	if err := w.measure(); err != nil {
		return nil, err
	}

	result.files = make([]file, len(w.found))
	errs := make([]error, len(w.found))
	inParallel(len(w.found), func(i int) {
		result.files[i].name = w.found[i].name
		result.files[i].content, errs[i] = w.read(w.found[i], earlier.onDisk[w.found[i].real])
	})
	if err := firstError(errs); err != nil {
		return nil, err
	}
	// The walk has counted a Git LFS pointer, and not its content.
	var total tally
	for i, found := range w.found {
		result.onDisk[found.real] = result.files[i].content
		if err := total.add(found.name, int64(len(result.files[i].stored))); err != nil {
			return nil, fmt.Errorf("%s/%w", result.where, err)
		}
	}
	for i, found := range w.found {
		// A file that was reached twice is held once. A link is listed as well as its
		// target, since a change to either changes the chart.
		result.files[i].content = result.onDisk[found.real]
		result.onDisk[w.path(found.name)] = result.files[i].content
	}
	result.dirs, result.size = w.dirs, total.bytes
	if maps.Equal(result.onDisk, earlier.onDisk) && slices.Equal(result.files, earlier.files) && slices.Equal(result.dirs, earlier.dirs) {
		return earlier, nil
	}
	return result, nil
}

func (w *walk) path(name string) string { return filepath.Join(w.dir, filepath.FromSlash(name)) }

func (w *walk) shown(name string) string { return w.root.Rel(w.path(name)) }

// folder lists the last folder of trail, the real paths that led to it.
func (w *walk) folder(prefix string, trail []string) error {
	here := trail[len(trail)-1]
	entries, err := w.root.ReadDir(here)
	if err != nil {
		return fmt.Errorf("cannot read the chart folder %s: %w", w.shown(prefix), cause(err))
	}
	for _, entry := range entries {
		name, real := prefix+entry.Name(), filepath.Join(here, entry.Name())
		isLink := entry.Type()&fs.ModeSymlink != 0
		if !isLink && w.rules.ignores(name, entry.IsDir()) {
			continue
		}
		info, err := w.root.Stat(real)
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
		if err := w.add(located{name, real, info}, trail); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) add(found located, trail []string) error {
	mode := found.info.Mode()
	switch {
	case mode.IsRegular():
		w.found = append(w.found, found)
	case !mode.IsDir():
		return fmt.Errorf("%s is not a regular file; remove it, or list it in .helmignore", w.shown(found.name))
	case slices.Contains(trail, found.real):
		return fmt.Errorf("%s links to a folder that holds it; remove the link, or list it in .helmignore", w.shown(found.name))
	}
	if err := w.tally.add(found.name, 0); err != nil {
		return fmt.Errorf("%s/%w", w.shown(""), err)
	}
	if mode.IsDir() {
		return w.folder(found.name+"/", append(trail, found.real))
	}
	return nil
}

// measure comes after the walk, because a commit's files must be fetched to learn their sizes.
func (w *walk) measure() error {
	paths := make([]string, len(w.found))
	for i, found := range w.found {
		paths[i] = found.real
	}
	if err := w.root.Expect(paths); err != nil {
		return err
	}
	var total tally
	for _, found := range w.found {
		if err := total.add(found.name, found.info.Size()); err != nil {
			return fmt.Errorf("%s/%w", w.shown(""), err)
		}
	}
	return nil
}

// readByHelm matches the files that count even if no template asks for them.
var readByHelm = regexp.MustCompile(`(^|/)(templates/|crds/|charts/[^/]*\.tgz$|(Chart|requirements)\.(yaml|lock)$|values\.(yaml|schema\.json)$)`)

func (w *walk) read(found located, earlier *content) (*content, error) {
	opened, err := w.root.Open(found.real)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", w.shown(found.name), cause(err))
	}
	defer func() { _ = opened.Close() }()
	size := found.info.Size()
	if earlier != nil && earlier.absent == nil && int64(len(earlier.stored)) == size && holds(opened, earlier.stored) {
		return earlier, nil
	}
	// The spare byte shows a file that grew.
	data := make([]byte, size+1)
	count, err := opened.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read %s: %w", w.shown(found.name), cause(err))
	}
	if int64(count) != size {
		return nil, fault.Errorf(fault.Temporary, "%s changed while it was read; run again", w.shown(found.name))
	}
	onDisk := data[:count:count]
	if data, err = w.root.Content(found.real, onDisk, maxChart); err != nil {
		if readByHelm.MatchString(found.name) {
			return nil, err
		}
		return &content{stored: onDisk, absent: err}, nil
	}
	if earlier != nil && bytes.Equal(earlier.stored, data) {
		return earlier, nil
	}
	return &content{stored: data}, nil
}

// holds compares a file with data, and allocates nothing.
func holds(opened io.Reader, data []byte) bool {
	var buffer [32 << 10]byte
	for {
		count, err := opened.Read(buffer[:])
		if err != nil || !bytes.HasPrefix(data, buffer[:count]) {
			return errors.Is(err, io.EOF) && len(data) == 0
		}
		data = data[count:]
	}
}

// cause drops the absolute path from a file error.
func cause(err error) error {
	if onPath, isOnPath := errors.AsType[*fs.PathError](err); isOnPath {
		return onPath.Err
	}
	return err
}
