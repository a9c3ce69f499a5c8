package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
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
	submodules, err := found.export(ctx, dir)
	if err != nil {
		return "", err
	}
	for _, s := range submodules {
		if sub := c.submodule(s.path); sub != nil {
			if _, err := sub.Export(ctx, s.to.id.String(), filepath.Join(dir, s.path)); err != nil {
				return "", fmt.Errorf("submodule %s: %w", s.path, err)
			}
		}
	}
	return found.ID(), nil
}

// Fetch is Export for the repository at url, which may be a local path. Ref is a
// branch, a tag, a full ref, a full or short id, or "" for the default branch.
// It fetches that one commit, unless the id is short or the server is old. The
// environment's token is sent only if opts trusts the host.
func Fetch(ctx context.Context, opts Options, url, ref, dir string) (commit string, err error) {
	config, err := opts.config()
	if err != nil {
		return "", err
	}
	return fetchInto(ctx, opts, config, url, cmp.Or(ref, "HEAD"), dir, 0)
}

func fetchInto(ctx context.Context, opts Options, config *config, url, ref, dir string, depth int) (string, error) {
	objects := &store{remote: newRemote(opts, config, config.rewrite(url, "insteadof"), "")}
	id, err := finder{objects: objects}.onRemote(ctx, ref)
	if err != nil {
		return "", err
	}
	found, err := objects.revision(id)
	if err != nil {
		return "", err
	}
	submodules, err := found.export(ctx, dir)
	if err != nil {
		return "", err
	}
	if !opts.Submodules || len(submodules) == 0 {
		return found.ID(), nil
	}
	if depth >= maxSubmoduleDepth {
		return "", fmt.Errorf("submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	modules, err := found.readIfThere(ctx, ".gitmodules")
	if err != nil {
		return "", err
	}
	for _, s := range submodules {
		address, err := submoduleURL(modules, s.path, url)
		if err == nil && address != "" {
			_, err = fetchInto(ctx, opts, config, address, s.to.id.String(), filepath.Join(dir, s.path), depth+1)
		}
		if err != nil {
			return "", fmt.Errorf("submodule %s: %w", s.path, err)
		}
	}
	return found.ID(), nil
}

// submoduleURL gives "" for a submodule that .gitmodules does not describe.
func submoduleURL(modules []byte, dir, outer string) (string, error) {
	names, urls := map[string]string{}, map[string]string{}
	settings, err := parseConfig(modules)
	if err != nil {
		return "", fmt.Errorf(".gitmodules: %w", err)
	}
	for _, s := range settings {
		switch s.key {
		case "path":
			names[s.value] = s.subsection
		case "url":
			urls[s.subsection] = s.value
		}
	}
	address := urls[names[dir]]
	if address == "" {
		return "", nil
	}
	if strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../") {
		parsed, err := parseAddress(outer, "")
		if err != nil {
			return "", err
		}
		if parsed.Path = path.Join(parsed.Path, address); parsed.Scheme == "ssh" && !strings.Contains(outer, "://") {
			host, _, _ := strings.Cut(outer, ":")
			return host + ":" + parsed.Path, nil
		}
		return parsed.String(), nil
	}
	if parsed, err := parseAddress(address, ""); err == nil && parsed.Scheme == "file" {
		return "", errors.New("its URL is a local path, which a fetched repository may not name")
	}
	return address, nil
}

// export writes the files, and gives the submodules, whose folders it leaves empty.
func (r *Revision) export(ctx context.Context, dir string) (submodules []delta, err error) {
	files, err := r.objects.files(ctx, r.root, "")
	if err != nil {
		return nil, err
	}
	if err := r.objects.need(ctx, blobsOf(files)); err != nil {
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
	e := exporter{root: root, objects: r.objects, made: map[string]bool{"": true}}
	// Links come last, so that nothing is written through one, even where two
	// names differ only in case.
	for _, links := range []bool{false, true} {
		for _, file := range files {
			if (file.to.mode == filemode.Symlink) != links {
				continue
			}
			if err := cmp.Or(ctx.Err(), checkName(file.path)); err != nil {
				return nil, err
			}
			if err := e.write(ctx, file); err != nil {
				return nil, err
			}
			if file.to.isSubmodule() {
				submodules = append(submodules, file)
			}
		}
	}
	return submodules, nil
}

type exporter struct {
	root    *os.Root
	objects *store
	made    map[string]bool
	size    int64
}

func (e *exporter) write(ctx context.Context, file delta) error {
	if file.to.isSubmodule() {
		return e.root.MkdirAll(file.path, 0o777)
	}
	if dir := parent(file.path); !e.made[dir] {
		if err := e.root.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		e.made[dir] = true
	}
	data, err := e.objects.read(ctx, file.to.id, plumbing.BlobObject)
	if err != nil {
		return err
	}
	if e.size += int64(len(data)); e.size > maxExport {
		return fmt.Errorf("the revision is larger than the limit of %d GiB", maxExport>>30)
	}
	if file.to.mode == filemode.Symlink {
		return e.root.Symlink(string(data), file.path)
	}
	return e.root.WriteFile(file.path, data, permissions(file.to.mode))
}
