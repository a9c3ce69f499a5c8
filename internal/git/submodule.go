package git

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/transport"
)

const maxSubmoduleDepth = 5

// submodule gives nil for one that stays an empty folder.
func (o *origin) submodule(ctx context.Context, dir string, commit objects.ID) (*origin, error) {
	module, err := o.openSubmodule(ctx, dir, commit.String())
	if err != nil {
		return nil, o.blame(fmt.Errorf("submodule %s: %w", dir, err))
	}
	if module != nil {
		module.outer, module.path, module.depth = o, dir, o.depth+1
	}
	return module, nil
}

func (o *origin) openSubmodule(ctx context.Context, dir, commit string) (*origin, error) {
	if o.checkout != nil {
		if checkedOut := o.checkout.submodule(dir); checkedOut != nil {
			return checkedOut.originAt(ctx, commit)
		}
		return nil, nil
	}
	if !o.opts.Submodules {
		return nil, nil
	}
	if o.depth >= maxSubmoduleDepth {
		return nil, fault.Errorf(fault.Source, "submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	listed, err := o.snapshot.Find(ctx, ".gitmodules")
	if err != nil || !listed.IsBlob() {
		return nil, err
	}
	if err := o.download(ctx, []objects.ID{listed.ID}); err != nil {
		return nil, err
	}
	modules, err := o.snapshot.ReadIfThere(ctx, ".gitmodules")
	if err != nil {
		return nil, err
	}
	address, err := submoduleURL(modules, dir, o.url)
	if address == "" || err != nil {
		return nil, err
	}
	return fetchOrigin(ctx, o.opts, o.settings, address, commit)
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
