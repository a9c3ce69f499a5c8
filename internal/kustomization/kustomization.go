// Package kustomization finds and parses one kustomization file.
package kustomization

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/source"
)

// ErrNone says that a folder has no kustomization. Like Pick's other errors, it
// follows the folder's name.
var ErrNone = errors.New("has no kustomization.yaml")

// Pick finds the kustomization among a folder's file names.
func Pick(names []string) (string, error) {
	var found, near []string
	for _, name := range names {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), name) {
			found = append(found, name)
		} else if strings.HasPrefix(strings.ToLower(name), "kustomi") {
			near = append(near, name)
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("has both %s; keep one", strings.Join(found, " and "))
	case len(near) > 0:
		return "", fmt.Errorf("%w; rename %s to that", ErrNone, near[0])
	default:
		return "", fmt.Errorf("%w; add one, or name another folder", ErrNone)
	}
}

// Parse takes text from source.Text. It moves old fields to their successors as
// Kustomize does, and lists the deprecated ones that it found.
func Parse(name string, text []byte) (*types.Kustomization, []string, error) {
	quoted, err := QuoteVersions(name, text)
	if err != nil {
		return nil, nil, err
	}
	spec := &types.Kustomization{}
	if err := spec.Unmarshal(quoted); err != nil {
		return nil, nil, reword(name, text, err)
	}
	var deprecated []string
	for _, message := range *spec.CheckDeprecatedFields() {
		deprecated = append(deprecated, strings.Split(message, "'")[1])
	}
	spec.FixKustomization()
	if problems := spec.EnforceFields(); len(problems) > 0 {
		return nil, nil, fmt.Errorf("%s: %s", name, strings.Join(problems, "; "))
	}
	if spec.CheckEmpty() != nil {
		return nil, nil, fmt.Errorf("%s is empty; list its resources or helmCharts", name)
	}
	return spec, deprecated, nil
}

// QuoteVersions rewrites a kustomization or a generator's config so that an
// unquoted `version: 1.10` means "1.10".
func QuoteVersions(name string, text []byte) ([]byte, error) {
	documents, err := source.ParseYAML(name, text)
	if err != nil || len(documents) == 0 {
		return text, err
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("%s:%d: a second document, which Kustomize would ignore; join the two into one", name, documents[1].Line)
	}
	if !quote(documents[0]) {
		return text, nil
	}
	return yaml.Marshal(documents[0])
}

func quote(node *yaml.Node) (changed bool) {
	switch node.Kind {
	case yaml.AliasNode:
		return quote(node.Alias)
	case yaml.SequenceNode:
		for _, item := range node.Content {
			changed = quote(item) || changed
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			key, value := pair[0].Value, pair[1]
			switch key {
			case "helmCharts", "helmChartInflationGenerator", "<<":
				changed = quote(value) || changed
			case "version", "chartVersion", "kubeVersion":
				if value.Kind == yaml.AliasNode {
					value = value.Alias
				}
				if value.Tag == "!!float" || value.Tag == "!!int" {
					value.Tag, value.Style, changed = "!!str", yaml.DoubleQuotedStyle, true
				}
			}
			if pair[0].Tag == "!!merge" {
				pair[0].Tag = "" // The encoder would spell the tag out.
			}
		}
	}
	return changed
}

var (
	unknownField = regexp.MustCompile(`unknown field "([^"]*)"`)
	wrongType    = regexp.MustCompile(`cannot unmarshal (\w+) into Go (?:struct field \w*\.(\S+)|value) of type (\S+)`)
)

func reword(name string, text []byte, err error) error {
	if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("%s: unknown field %q; correct its spelling or its indentation", source.Place(name, text, match[1]), match[1])
	}
	match := wrongType.FindStringSubmatch(err.Error())
	if match == nil {
		return source.YAMLError(name, source.Document{Text: text, Line: 1}, err)
	}
	wanted := "a map of key: value"
	switch {
	case match[3] == "string":
		wanted = "text; put it in quotes"
	case match[3] == "bool":
		wanted = "true or false"
	case strings.HasPrefix(match[3], "int"):
		wanted = "a whole number"
	case strings.HasPrefix(match[3], "[]"):
		wanted = "a list"
	}
	if match[2] == "" {
		return fmt.Errorf("%s must be %s", name, wanted)
	}
	key := match[2][strings.LastIndexByte(match[2], '.')+1:]
	return fmt.Errorf("%s: %s must be %s", source.Place(name, text, key+":"), match[2], wanted)
}
