package kustomize

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/source"
)

// files reads a stage's source once, and remembers what it read.
type files struct {
	loader  *Loader
	request inputs.Request
	fetched []fetched
	remotes []inputs.Remote

	// contents and verbatim are keyed by absolute path, and digests by path from the root.
	contents map[string][]byte
	// verbatim files become data as they are. All others are YAML.
	verbatim map[string]bool
	// manifests are the files that must hold objects.
	manifests map[string]bool
	digests   map[string]string
	uses      map[string]inputs.FileUse
	// links maps each path that led through a link to where it led.
	links map[string]string

	// decrypted has the encrypted inputs by name, and standIns a warning for each that no identity opened.
	decrypted map[string]sops.File
	standIns  map[string]string
	// Kustomize reads opened in place of a file's contents, and added as if they were on disk. Both are by absolute path.
	opened, added map[string][]byte
}

// fetched is a remote base's folder, which is a root of its own.
type fetched struct {
	inputs.Base
	root source.Root
}

func newFiles(loader *Loader, request inputs.Request) *files {
	return &files{
		loader: loader, request: request,
		contents: map[string][]byte{}, verbatim: map[string]bool{}, manifests: map[string]bool{},
		digests: map[string]string{}, uses: map[string]inputs.FileUse{}, links: map[string]string{},
		decrypted: map[string]sops.File{}, standIns: map[string]string{}, opened: map[string][]byte{}, added: map[string][]byte{},
	}
}

func (f *files) remoteOf(path string) (fetched, bool) {
	index := slices.IndexFunc(f.fetched, func(remote fetched) bool { return remote.root.Contains(path) })
	if index < 0 {
		return fetched{}, false
	}
	return f.fetched[index], true
}

func (f *files) rootOf(path string) source.Root {
	if remote, isRemote := f.remoteOf(path); isRemote {
		return remote.root
	}
	return f.request.Root
}

// local gives a path from the root, unless the path is in a remote base.
func (f *files) local(path string) (string, bool) {
	_, isRemote := f.remoteOf(path)
	return f.request.Root.Rel(path), !isRemote
}

// name is how messages and locks show a path.
func (f *files) name(path string) string {
	remote, isRemote := f.remoteOf(path)
	switch {
	case !isRemote:
		return f.request.Root.Rel(path)
	case remote.Repo == "":
		return remote.URL
	default:
		return remote.Repo + "//" + remote.root.Rel(path)
	}
}

// resolve finds a path that a file in dir names. It must stay within dir's
// root, so a remote base cannot read the checkout.
func (f *files) resolve(dir, path string) (string, error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	resolved, err := f.rootOf(dir).Resolve(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", &missingError{name: f.name(path)}
	}
	if name, local := f.local(path); err == nil && local && resolved != path {
		f.links[name] = f.name(resolved)
	}
	var outside *source.OutsideError
	if remote, isRemote := f.remoteOf(dir); isRemote && errors.As(err, &outside) {
		return "", fmt.Errorf("it names a file outside the remote base %s; move the file into that repository", remote.URL)
	}
	return resolved, err
}

type missingError struct{ name string }

func (e *missingError) Error() string {
	return e.name + " does not exist; correct the path, or add the file"
}

func (*missingError) Unwrap() error { return fs.ErrNotExist }

// locate is resolve for a file that may also be an http(s) address.
func (f *files) locate(ctx context.Context, dir, path string) (string, error) {
	if !isWebAddress(path) {
		return f.resolve(dir, path)
	}
	return f.fetch(ctx, path)
}

func isWebAddress(path string) bool {
	lower := strings.ToLower(path)
	return strings.HasPrefix(lower, "http:") || strings.HasPrefix(lower, "https:")
}

// errNeedsNetwork stands for whatever a load of only local files leaves out.
var errNeedsNetwork = errors.New("not a local file")

func (f *files) fetch(ctx context.Context, entry string) (string, error) {
	if f.request.Depth == inputs.LocalFiles {
		return "", errNeedsNetwork
	}
	pinned := ""
	for _, pin := range f.request.RemotePins {
		if pin.URL == f.loader.remotes.Redact(entry) {
			pinned = pin.Revision
		}
	}
	base, err := f.loader.remotes.Fetch(ctx, entry, pinned)
	if err != nil {
		return "", err
	}
	root := base.Root.During(ctx)
	remote := fetched{Base: base, root: root}
	if record := (inputs.Remote{URL: base.URL, Revision: base.Revision}); !slices.Contains(f.remotes, record) {
		f.fetched, f.remotes = append(f.fetched, remote), append(f.remotes, record)
	}
	return base.Path, nil
}

// failure is for a commit's file that was not to be had. It explains whatever else went wrong.
func (f *files) failure() error {
	for _, remote := range f.fetched {
		if err := remote.root.Failure(); err != nil {
			return fault.Errorf(fault.Source, "cannot fetch %s: %w", remote.URL, err)
		}
	}
	return f.request.Root.Failure()
}

// read takes a resolved path.
func (f *files) read(path string, limit int64) ([]byte, error) {
	if data, known := f.contents[path]; known {
		return data, nil
	}
	data, err := f.rootOf(path).ReadFile(path, limit)
	if err != nil {
		return nil, err
	}
	if name, local := f.local(path); local {
		if replaced, isReplaced := f.request.Replaced[name]; isReplaced {
			data = replaced
		}
		f.digests[name], f.uses[name] = source.Digest(data), inputs.AsYAML
	}
	f.contents[path] = data
	return data, nil
}

// readYAML gives a file as clean text, whose aliases and nesting are within
// bounds. Its digest is that of the text, so saving it another way changes nothing.
func (f *files) readYAML(path string, limit int64) ([]byte, error) {
	data, err := f.read(path, limit)
	if err != nil {
		return nil, err
	}
	text, err := source.Text(f.name(path), data)
	if err != nil {
		return nil, err
	}
	if name, local := f.local(path); local && !f.verbatim[path] {
		f.digests[name] = source.Digest(text)
	}
	if !source.MayExpand(text) {
		return text, nil
	}
	// The stages of a base share most of their files.
	if _, err := f.loader.checked.Get([2]string{f.name(path), source.Digest(text)}, func() (struct{}, error) {
		_, err := source.ParseYAML(f.name(path), text)
		return struct{}{}, err
	}); err != nil {
		return nil, err
	}
	return text, nil
}

func (f *files) readVerbatim(path string, use inputs.FileUse) error {
	data, err := f.read(path, source.MaxConfig)
	f.verbatim[path] = true
	if name, local := f.local(path); local && err == nil {
		f.digests[name], f.uses[name] = source.Digest(data), max(use, f.uses[name])
	}
	return err
}
