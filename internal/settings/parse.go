package settings

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/source"
)

// The secrets policies.
const (
	Plain  = "plain"
	Sops   = "sops"
	Sealed = "sealed"
	Refuse = "refuse"
)

// Strength orders the policies from plain to refuse, with sops and sealed as equals. It is -1 for anything else.
func Strength(policy string) int {
	if policy == Sealed {
		policy = Sops
	}
	return slices.Index([]string{Plain, Sops, Refuse}, policy)
}

// Encrypts reports whether a policy commits Secrets encrypted.
func Encrypts(policy string) bool { return policy == Sops || policy == Sealed }

// The values of appliedBy.
const (
	ArgoCD = "argocd"
	Flux   = "flux"
)

// Parse reads a rendergate.yaml. An error names the file and the line.
func Parse(name string, data []byte) (*File, error) {
	text, err := source.Text(name, data)
	if err != nil {
		return nil, err
	}
	documents, err := source.ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	file := &File{Name: name}
	if len(documents) == 0 {
		return file, nil
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("%s:%d: a second document; join the two into one", name, documents[1].Line)
	}
	root := expand(documents[0])
	if err := check(root, reflect.TypeFor[File](), "the file"); err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	if helm := field(root, "helm"); helm != nil && (helm.Tag != "!!int" || helm.Value != "3" && helm.Value != "4") {
		return nil, fmt.Errorf("%s:%d: helm must be the number 3 or 4", name, helm.Line)
	}
	if err := root.Decode(file); err != nil {
		return nil, source.YAMLError(name, source.Document{Text: text, Line: 1}, err)
	}
	if err := file.finish(root); err != nil {
		return nil, fmt.Errorf("%s:%w", name, err)
	}
	return file, nil
}

// expand copies a node with its aliases and merge keys resolved.
func expand(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return expand(node.Alias)
	}
	expanded := *node
	expanded.Anchor, expanded.Content = "", nil
	// The rest makes it safe to write again: the encoder can change block text,
	// misplace comments, and turn a missing value into empty text.
	expanded.HeadComment, expanded.LineComment, expanded.FootComment = "", "", ""
	if expanded.Style &^= yaml.FlowStyle; node.Kind == yaml.ScalarNode && (node.Style&^yaml.TaggedStyle != 0 || strings.Contains(node.Value, "\n")) {
		expanded.Style = node.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	var merged []*yaml.Node
	for i := 0; i < len(node.Content); i++ {
		if node.Kind != yaml.MappingNode || i%2 != 0 || node.Content[i].Tag != "!!merge" {
			expanded.Content = append(expanded.Content, expand(node.Content[i]))
			continue
		}
		i++
		if from := expand(node.Content[i]); from.Kind == yaml.SequenceNode {
			merged = append(merged, from.Content...)
		} else {
			merged = append(merged, from)
		}
	}
	for _, from := range merged {
		for pair := range slices.Chunk(from.Content, 2) {
			if len(pair) == 2 && field(&expanded, pair[0].Value) == nil {
				expanded.Content = append(expanded.Content, pair...)
			}
		}
	}
	return &expanded
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

func at(line int, format string, args ...any) error {
	return fmt.Errorf("%d: %s", line, fmt.Sprintf(format, args...))
}

// check holds a node to the shape of a Go type, in words that a user can act on.
func check(node *yaml.Node, shape reflect.Type, what string) error {
	if node.Tag == "!!null" {
		return nil
	}
	wanted, description := yaml.ScalarNode, "one value"
	switch shape.Kind() {
	case reflect.Pointer:
		return check(node, shape.Elem(), what)
	case reflect.Struct, reflect.Map:
		wanted, description = yaml.MappingNode, "a map of key: value"
	case reflect.Slice:
		wanted, description = yaml.SequenceNode, "a list"
	case reflect.Bool:
		if node.Decode(new(bool)) != nil {
			return at(node.Line, "%s must be true or false", what)
		}
	}
	if node.Kind != wanted {
		return at(node.Line, "%s must be %s", what, description)
	}
	if shape.Kind() == reflect.Struct {
		return checkFields(node, shape)
	}
	if shape.Kind() == reflect.Slice {
		for _, item := range node.Content {
			if item.Tag == "!!null" {
				return at(item.Line, "%s has an empty item; remove it", what)
			}
			if err := check(item, shape.Elem(), "each item of "+what); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkFields(node *yaml.Node, shape reflect.Type) error {
	known := map[string]reflect.Type{}
	for member := range shape.Fields() {
		if key, _, _ := strings.Cut(member.Tag.Get("yaml"), ","); key != "-" {
			known[key] = member.Type
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0]
		member, isKnown := known[key.Value]
		if !isKnown {
			return at(key.Line, "unknown field %q; the fields here are %s", key.Value, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if err := check(pair[1], member, key.Value); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) finish(root *yaml.Node) error {
	for i := range f.Charts {
		if err := f.Charts[i].finish(field(root, "charts").Content[i]); err != nil {
			return err
		}
	}
	if !slices.Contains([]string{"", ArgoCD, Flux}, f.AppliedBy) {
		return at(field(root, "appliedBy").Line, "appliedBy is %q; use argocd or flux", f.AppliedBy)
	}
	if f.Secrets == nil {
		return nil
	}
	secrets := field(root, "secrets")
	if f.Secrets.Policy != "" && Strength(f.Secrets.Policy) < 0 {
		return at(field(secrets, "policy").Line, "unknown policy %q; use refuse, sealed, sops or plain", f.Secrets.Policy)
	}
	for i, allowed := range f.Secrets.Allow {
		if allowed.Kind == "" || allowed.Name == "" {
			return at(field(secrets, "allow").Content[i].Line, "an allow item needs both kind and name")
		}
	}
	return nil
}

func (c *Chart) finish(node *yaml.Node) error {
	c.Line = node.Line
	if _, _, err := SplitChartVersion(c.Version); err != nil {
		return at(field(node, "version").Line, "%v", err)
	}
	for i, from := range c.ValuesFrom {
		if err := from.Validate(); err != nil {
			return at(field(node, "valuesFrom").Content[i].Line, "%v", err)
		}
	}
	if c.Values == nil {
		return nil
	}
	// Helm reads YAML 1.1, and every number as a float. Values must not depend on
	// which file they are in.
	text, err := yaml.Marshal(field(node, "values"))
	if c.Values = nil; err == nil {
		err = helmyaml.Unmarshal(text, &c.Values)
	}
	if err != nil {
		return at(field(node, "values").Line, "Helm cannot read these values; use only text as keys, and no .inf or .nan")
	}
	return nil
}

// Validate checks the fields that have no default.
func (v ValuesFrom) Validate() error {
	switch {
	case v.Kind != "ConfigMap" && v.Kind != "Secret":
		return fmt.Errorf("valuesFrom has kind %q; use ConfigMap or Secret", v.Kind)
	case v.Name == "":
		return errors.New("valuesFrom needs a name")
	case v.Literal && v.TargetPath == "":
		return errors.New("valuesFrom has literal without targetPath; add the path, or remove literal")
	}
	return nil
}
