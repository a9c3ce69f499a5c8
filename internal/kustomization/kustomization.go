// Package kustomization finds and parses one kustomization file.
package kustomization

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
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

// Notes are what a kustomization's text says beyond its fields.
type Notes struct {
	Warnings []string
	// ChartLines holds the line of each item of helmCharts. It is shorter where they come from an alias.
	ChartLines []int
}

// Parse takes text from source.Text. It moves old fields to their successors as Kustomize does.
func Parse(name string, text []byte) (*types.Kustomization, Notes, error) {
	var notes Notes
	root, err := parseOne(name, text)
	if err != nil {
		return nil, notes, err
	}
	spec := &types.Kustomization{}
	if err := spec.Unmarshal(quoteVersions(root, text)); err != nil {
		return nil, notes, reword(name, text, root, err)
	}
	var deprecated []string
	for _, message := range *spec.CheckDeprecatedFields() {
		deprecated = append(deprecated, strings.Split(message, "'")[1])
	}
	if notes.Warnings = source.RepeatedKeys(name, root); len(deprecated) > 0 {
		notes.Warnings = append(notes.Warnings,
			fmt.Sprintf("%s uses %s, which Kustomize has deprecated; `kustomize edit fix` updates it", name, strings.Join(deprecated, " and ")))
	}
	spec.FixKustomization()
	if problems := spec.EnforceFields(); len(problems) > 0 {
		key, _, _ := strings.Cut(problems[0], " ")
		return nil, notes, fmt.Errorf("%s: %s; correct it", source.Place(name, text, key+":"), problems[0])
	}
	// A component may be there only for its values.yaml.
	if spec.CheckEmpty() != nil && spec.Kind != types.ComponentKind {
		return nil, notes, fmt.Errorf("%s is empty; list its resources or helmCharts", name)
	}
	for pair := range slices.Chunk(root.Content, 2) {
		if pair[0].Value == "helmCharts" {
			notes.ChartLines = nil
			for _, item := range pair[1].Content {
				notes.ChartLines = append(notes.ChartLines, item.Line)
			}
		}
	}
	return spec, notes, nil
}

// parseOne gives an empty node for an empty file.
func parseOne(name string, text []byte) (*yaml.Node, error) {
	documents, err := source.ParseYAML(name, text)
	if len(documents) > 1 {
		return nil, fmt.Errorf("%s:%d: a second document, which Kustomize would ignore; join the two into one", name, documents[1].Line)
	}
	if len(documents) == 0 {
		return &yaml.Node{}, err
	}
	return documents[0], nil
}

// QuoteVersions rewrites a generator's config so that an unquoted
// `version: 1.10` means "1.10", as Parse does for a kustomization.
func QuoteVersions(name string, text []byte) ([]byte, error) {
	root, err := parseOne(name, text)
	if err != nil {
		return nil, err
	}
	return quoteVersions(root, text), nil
}

// quoteVersions edits the text, because writing the nodes anew can change folded text and nulls.
func quoteVersions(root *yaml.Node, text []byte) []byte {
	numbers := numericVersions(root)
	slices.SortFunc(numbers, func(a, b *yaml.Node) int { return cmp.Or(b.Line-a.Line, b.Column-a.Column) })
	lines := bytes.SplitAfter(text, []byte("\n"))
	for _, number := range slices.Compact(numbers) {
		if number.Line > len(lines) {
			continue
		}
		line := []rune(string(lines[number.Line-1]))
		head, rest := string(line[:min(number.Column-1, len(line))]), string(line[min(number.Column-1, len(line)):])
		if anchor := "&" + number.Anchor; strings.HasPrefix(rest, anchor) {
			head, rest = head+anchor, rest[len(anchor):]
		}
		lines[number.Line-1] = []byte(head + strings.Replace(rest, number.Value, `"`+number.Value+`"`, 1))
	}
	return bytes.Join(lines, nil)
}

func numericVersions(node *yaml.Node) (numbers []*yaml.Node) {
	switch node.Kind {
	case yaml.AliasNode:
		return numericVersions(node.Alias)
	case yaml.SequenceNode:
		for _, item := range node.Content {
			numbers = append(numbers, numericVersions(item)...)
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			switch value := pair[1]; pair[0].Value {
			case "helmCharts", "helmChartInflationGenerator", "<<":
				numbers = append(numbers, numericVersions(value)...)
			case "version", "chartVersion", "kubeVersion":
				if value = cmp.Or(value.Alias, value); value.Tag == "!!float" || value.Tag == "!!int" {
					numbers = append(numbers, value)
				}
			}
		}
	}
	return numbers
}
