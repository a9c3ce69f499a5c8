package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
)

// snapshot answers from a folder, which it reads at the first question.
type snapshot struct {
	dir      string
	contents func() (*contents, error)
}

func openSnapshot(dir string) (Cluster, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot read the snapshot: %w; --snapshot takes a folder of YAML or JSON objects", err)
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("snapshot %s is a file; --snapshot takes the folder that holds it", dir)
	}
	return (&snapshot{dir: dir}).reread(), nil
}

func (s *snapshot) reread() Cluster {
	return &snapshot{dir: s.dir, contents: sync.OnceValues(func() (*contents, error) {
		read, err := readSnapshot(s.dir)
		return read, fault.Mark(fault.Source, err)
	})}
}

func (s *snapshot) Mode() Mode { return ModeSnapshot }

func (s *snapshot) Identity(context.Context) (string, error) { return "", nil }

func (s *snapshot) Capabilities(context.Context) (Capabilities, error) {
	c, err := s.contents()
	if err != nil {
		return Capabilities{}, err
	}
	return c.capabilities, nil
}

func (s *snapshot) Scope(_ context.Context, apiVersion, kind string) (Scope, error) {
	c, err := s.contents()
	if err != nil {
		return ScopeUnknown, err
	}
	return c.scope(apiVersion, kind), nil
}

func (s *snapshot) Lookup(_ context.Context, query Query) (map[string]any, error) {
	c, err := s.contents()
	if err != nil {
		return nil, err
	}
	scope := c.scope(query.APIVersion, query.Kind)
	if scope == ScopeUnknown {
		return nil, nil
	}
	if query, err = query.within(scope); err != nil {
		return nil, err
	}
	kind := kindOf(query.APIVersion, query.Kind)
	if query.Name != "" {
		found, exists := c.objects[kind][query.Namespace+"/"+query.Name]
		if !exists {
			return nil, nil
		}
		return c.inVersion(found, query.APIVersion)
	}
	items := []any{}
	// The server lists in the order of its storage keys, which these mirror.
	for _, key := range slices.Sorted(maps.Keys(c.objects[kind])) {
		found := c.objects[kind][key]
		if query.Namespace != "" && query.Namespace != object.IDOf(found.fields).Namespace {
			continue
		}
		item, err := c.inVersion(found, query.APIVersion)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return map[string]any{
		"apiVersion": query.APIVersion,
		"kind":       cmp.Or(c.definitions[kind].listKind, query.Kind+"List"),
		"metadata":   map[string]any{"resourceVersion": ""},
		"items":      items,
	}, nil
}

func (s *snapshot) Names(ctx context.Context, query Query) ([]Listed, error) {
	query.Name = ""
	list, err := s.Lookup(ctx, query)
	return namesIn(list), err
}

func (c *contents) scope(apiVersion, kind string) Scope {
	if defined, isDefined := c.definitions[kindOf(apiVersion, kind)]; isDefined {
		if !slices.Contains(defined.apiVersions, apiVersion) {
			return ScopeUnknown
		}
		return defined.scope
	}
	return cmp.Or(builtinScope(apiVersion, kind), c.seenScopes[kindOf(apiVersion, kind)])
}

// inVersion refuses to guess at a conversion: the object exists, so "not found" would be wrong.
func (c *contents) inVersion(found saved, apiVersion string) (map[string]any, error) {
	held := object.Text(found.fields, "apiVersion")
	if held == apiVersion {
		return found.fields, nil
	}
	id := object.IDOf(found.fields)
	if !c.definitions[kindOf(apiVersion, id.Kind)].versionsAlike {
		return nil, fault.Errorf(fault.Source, "%s holds %s as %s, and only a server can convert it; save it as %s", found.file, id, held, apiVersion)
	}
	converted := maps.Clone(found.fields)
	converted["apiVersion"] = apiVersion
	return converted, nil
}
