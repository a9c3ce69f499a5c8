package git

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
	"github.com/rendergate/rendergate/internal/git/transport"
)

const (
	maxExport         = 8 << 30
	maxSubmoduleDepth = 5
)

// Export writes the files of a revision into dir, which must be empty or not
// exist, and gives its commit's id. The revision is a branch, origin/BRANCH, a
// tag, HEAD, or a full or short id, followed by any ~N and ^N. What the checkout
// lacks is fetched from origin, and the checkout is not changed. Files are as
// committed, with no line-end conversion. Links stay links, so they may point
// out of dir. A submodule is written if it is checked out, else left empty.
func (c *Checkout) Export(ctx context.Context, revision, dir string) (commit string, err error) {
	found, err := c.resolve(ctx, revision)
	if err != nil {
		return "", err
	}
	submodules, err := export(ctx, found, dir)
	if err != nil {
		return "", err
	}
	for _, s := range submodules {
		if sub := c.submodule(s.Path); sub != nil {
			if _, err := sub.Export(ctx, s.To.ID.String(), filepath.Join(dir, s.Path)); err != nil {
				return "", fmt.Errorf("submodule %s: %w", s.Path, err)
			}
		}
	}
	return found.Hex(), nil
}

// Fetch is Export for the repository at url, which may be a local path. Ref is a
// branch, a tag, a full ref, a full or short id, or "" for the default branch.
// It fetches that one commit, unless the id is short or the server is old. The
// environment's token is sent only if opts trusts the host. An unknown repository
// or ref is a fault of the options if opts.Trusted has the URL, else of the source.
func Fetch(ctx context.Context, opts Options, url, ref, dir string) (commit string, err error) {
	settings, err := opts.config()
	if err != nil {
		return "", err
	}
	return fetchInto(ctx, opts, settings, url, cmp.Or(ref, "HEAD"), dir, 0)
}

func fetchInto(ctx context.Context, opts Options, settings *config.Config, url, ref, dir string, depth int) (string, error) {
	opts.namedBySource = !slices.Contains(opts.Trusted, url)
	from := opts.remote(settings, settings.Rewrite(url, "insteadof"), "")
	store := objects.NewStore(nil, from)
	id, err := finder{objects: store, remote: from}.onRemote(ctx, ref)
	if err != nil {
		return "", err
	}
	found, err := store.At(id)
	if err != nil {
		return "", err
	}
	submodules, err := export(ctx, found, dir)
	if err != nil {
		return "", err
	}
	if !opts.Submodules || len(submodules) == 0 {
		return found.Hex(), nil
	}
	if depth >= maxSubmoduleDepth {
		return "", fault.Errorf(fault.Source, "submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	modules, err := found.ReadIfThere(ctx, ".gitmodules")
	if err != nil {
		return "", err
	}
	for _, s := range submodules {
		address, err := submoduleURL(modules, s.Path, url)
		if err == nil && address != "" {
			_, err = fetchInto(ctx, opts, settings, address, s.To.ID.String(), filepath.Join(dir, s.Path), depth+1)
		}
		if err != nil {
			return "", fmt.Errorf("submodule %s: %w", s.Path, err)
		}
	}
	return found.Hex(), nil
}

// submoduleURL gives "" for a submodule that .gitmodules does not describe.
func submoduleURL(modules []byte, dir, outer string) (string, error) {
	names, urls := map[string]string{}, map[string]string{}
	settings, err := config.Parse(modules)
	if err != nil {
		return "", fault.Errorf(fault.Source, ".gitmodules: %w", err)
	}
	for _, s := range settings {
		switch s.Key {
		case "path":
			names[s.Value] = s.Subsection
		case "url":
			urls[s.Subsection] = s.Value
		}
	}
	address := urls[names[dir]]
	if address == "" {
		return "", nil
	}
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		parsed, err := transport.ParseAddress(outer, "")
		if err != nil {
			return "", err
		}
		if parsed.Path = path.Join(parsed.Path, address); parsed.Scheme == "ssh" && !strings.Contains(outer, "://") {
			host, _, _ := strings.Cut(outer, ":")
			return host + ":" + parsed.Path, nil
		}
		return parsed.String(), nil
	}
	if parsed, err := transport.ParseAddress(address, ""); err == nil && parsed.Scheme == "file" {
		return "", fault.Errorf(fault.Source, "its URL is a local path, which a fetched repository may not name")
	}
	return address, nil
}

// export writes the files, and gives the submodules, whose folders it leaves empty.
func export(ctx context.Context, snap objects.Snapshot, dir string) (submodules []objects.Delta, err error) {
	files, err := snap.Files(ctx, "")
	if err != nil {
		return nil, err
	}
	if err := snap.Store.Need(ctx, objects.BlobsOf(files)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("cannot write a revision into %s, which is not empty", dir)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	e := exporter{root: root, objects: snap.Store, made: map[string]bool{"": true}}
	// Links come last, so that nothing is written through one, even where two
	// names differ only in case.
	for _, links := range []bool{false, true} {
		for _, file := range files {
			if (file.To.Mode == filemode.Symlink) != links {
				continue
			}
			if err := cmp.Or(ctx.Err(), repopath.Check(file.Path)); err != nil {
				return nil, err
			}
			if err := e.write(ctx, file); err != nil {
				return nil, err
			}
			if file.To.IsSubmodule() {
				submodules = append(submodules, file)
			}
		}
	}
	return submodules, nil
}

type exporter struct {
	root    *os.Root
	objects *objects.Store
	made    map[string]bool
	size    int64
}

func (e *exporter) write(ctx context.Context, file objects.Delta) error {
	if file.To.IsSubmodule() {
		return e.root.MkdirAll(file.Path, 0o777)
	}
	if dir := repopath.Parent(file.Path); !e.made[dir] {
		if err := e.root.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		e.made[dir] = true
	}
	data, err := e.objects.Read(ctx, file.To.ID, plumbing.BlobObject)
	if err != nil {
		return err
	}
	if e.size += int64(len(data)); e.size > maxExport {
		return fmt.Errorf("the revision is larger than the limit of %d GiB", maxExport>>30)
	}
	if file.To.Mode == filemode.Symlink {
		return e.root.Symlink(string(data), file.Path)
	}
	return e.root.WriteFile(file.Path, data, objects.Permissions(file.To.Mode))
}
