package cluster

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

// contents is a snapshot's folder at one moment.
type contents struct {
	capabilities Capabilities
	// objects are keyed by "namespace/name".
	objects     map[groupKind]map[string]saved
	definitions map[groupKind]definition
	// seenScopes are guessed from objects, for kinds that nothing else describes.
	seenScopes map[groupKind]Scope
}

type groupKind struct{ group, kind string }

func kindOf(apiVersion, kind string) groupKind { return groupKind{groupOf(apiVersion), kind} }

type saved struct {
	file   string
	fields map[string]any
}

// definition is what a CRD says of its kind.
type definition struct {
	scope       Scope
	listKind    string
	apiVersions []string
	// versionsAlike is true where converting changes only apiVersion.
	versionsAlike bool
}

func readSnapshot(dir string) (*contents, error) {
	files, err := manifestFiles(dir, nil)
	if err != nil {
		return nil, fault.Errorf(fault.Options, "cannot read the snapshot: %w", err)
	}
	c := &contents{
		capabilities: Capabilities{WithDefaults: true},
		objects:      map[groupKind]map[string]saved{},
		definitions:  map[groupKind]definition{},
		seenScopes:   map[groupKind]Scope{},
	}
	var all []saved
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, fault.Errorf(fault.Options, "cannot read the snapshot: %w", err)
		}
		if file == filepath.Join(dir, "capabilities.yaml") || file == filepath.Join(dir, "capabilities.yml") {
			if c.capabilities, err = parseCapabilities(file, data); err != nil {
				return nil, err
			}
			continue
		}
		objects, err := object.Parse(file, data)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			c.learnKind(o)
			all = append(all, saved{file: file, fields: AsStored(o.Fields())})
		}
	}
	// Only now is every kind's scope known.
	for _, found := range all {
		if err := c.store(found); err != nil {
			return nil, err
		}
	}
	if c.capabilities.WithDefaults {
		for kind, defined := range c.definitions {
			for _, apiVersion := range defined.apiVersions {
				c.capabilities.APIVersions = append(c.capabilities.APIVersions, apiVersion, apiVersion+"/"+kind.kind)
			}
		}
	}
	c.capabilities.APIVersions = sortedSet(c.capabilities.APIVersions)
	return c, nil
}

// manifestFiles follows links, and skips hidden names such as .git and the
// ..data of a mounted ConfigMap.
func manifestFiles(dir string, above []os.FileInfo) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(above, func(parent os.FileInfo) bool { return os.SameFile(parent, info) }):
			return nil, fmt.Errorf("%s links to a folder above itself; remove the link", path)
		case info.IsDir():
			below, err := manifestFiles(path, append(above, info))
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		case info.Mode().IsRegular() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
	}
	return files, nil
}

func (c *contents) learnKind(o *object.Object) {
	if kind := kindOf(o.APIVersion, o.Kind); c.seenScopes[kind] != ScopeNamespaced {
		c.seenScopes[kind] = scopeFor(o.Namespace != "")
	}
	if !o.IsCRD() {
		return
	}
	spec := object.Map(o.Fields(), "spec")
	group := object.Text(spec, "group")
	defined := definition{
		scope:         scopeFor(object.Text(spec, "scope") != "Cluster"),
		listKind:      object.Text(spec, "names", "listKind"),
		versionsAlike: object.Text(spec, "conversion", "strategy") != "Webhook",
	}
	for _, item := range object.List(spec, "versions") {
		if fields, _ := item.(map[string]any); fields["served"] != false {
			defined.apiVersions = append(defined.apiVersions, group+"/"+object.Text(fields, "name"))
		}
	}
	c.definitions[groupKind{group, object.Text(spec, "names", "kind")}] = defined
}

func (c *contents) store(found saved) error {
	id, apiVersion := object.IDOf(found.fields), object.Text(found.fields, "apiVersion")
	if id.Name == "" || apiVersion == "" {
		return fmt.Errorf("%s: a %s has no apiVersion, or its metadata.name is not text; add or quote it", found.file, id.Kind)
	}
	metadata := object.Map(found.fields, "metadata")
	if _, isText := metadata["namespace"].(string); !isText && metadata["namespace"] != nil {
		return fmt.Errorf("%s: the namespace of %s is not text; quote it", found.file, id)
	}
	switch c.scope(apiVersion, id.Kind) {
	case ScopeUnknown:
		return fmt.Errorf("%s: %s is %s, which its CRD in the snapshot does not serve; correct one of them", found.file, id, apiVersion)
	case ScopeCluster:
		id.Namespace = ""
		delete(metadata, "namespace")
	case ScopeNamespaced:
		id.Namespace = cmp.Or(id.Namespace, "default")
		metadata["namespace"] = id.Namespace
	}
	kind, key := kindOf(apiVersion, id.Kind), id.Namespace+"/"+id.Name
	if earlier, exists := c.objects[kind][key]; exists {
		return fmt.Errorf("the snapshot holds %s twice, in %s and in %s; remove one", id, earlier.file, found.file)
	}
	if c.objects[kind] == nil {
		c.objects[kind] = map[string]saved{}
	}
	c.objects[kind][key] = found
	return nil
}

// parseCapabilities takes a list of API versions that holds "v1" as a whole
// cluster's. No cluster lacks v1, so any other list adds to Helm's defaults.
func parseCapabilities(file string, data []byte) (Capabilities, error) {
	text, err := source.Text(file, data)
	if err != nil {
		return Capabilities{}, err
	}
	roots, err := source.ParseYAML(file, text)
	if err != nil {
		return Capabilities{}, err
	}
	var found Capabilities
	for _, root := range roots {
		if root.Kind != yaml.MappingNode {
			return found, fmt.Errorf("%s:%d: expected the fields kubeVersion and apiVersions", file, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			if problem := readCapability(&found, pair[0].Value, pair[1]); problem != "" {
				return found, fmt.Errorf("%s:%d: %s", file, pair[0].Line, problem)
			}
		}
	}
	found.WithDefaults = !slices.Contains(found.APIVersions, "v1")
	return found, nil
}

func readCapability(into *Capabilities, field string, value *yaml.Node) (problem string) {
	switch field {
	case "kubeVersion":
		// The node's text keeps an unquoted 1.30 from becoming 1.3.
		if _, err := version.ParseGeneric(value.Value); err != nil {
			return "kubeVersion must be a version such as v1.34.0"
		}
		into.KubeVersion = "v" + strings.TrimPrefix(value.Value, "v")
	case "apiVersions":
		if value.Decode(&into.APIVersions) != nil {
			return "apiVersions must be a list such as [v1, apps/v1, apps/v1/Deployment]"
		}
	default:
		return fmt.Sprintf("unknown field %q; the fields are kubeVersion and apiVersions", field)
	}
	return ""
}
