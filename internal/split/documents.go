package split

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// document is a file for Kustomize to read, and what it will find there.
type document struct {
	path      string
	resources []*resource.Resource
}

var (
	// separator is the one by which Kustomize cuts a file before it parses any of it.
	separator      = regexp.MustCompile(`\n---.*\n`)
	plainSeparator = regexp.MustCompile(`^\n--- *(#.*)?\n$`)
)

// cut makes a file of each document. It leaves the text alone, since writing YAML anew can change it.
func (t *tree) cut(f *folder, path string, text []byte) ([]document, error) {
	texts, canCut := documentTexts(text)
	if !canCut {
		return t.uncut(path, text)
	}
	var documents []document
	for _, one := range texts {
		reader := kio.ByteReader{Reader: bytes.NewReader(one), OmitReaderAnnotations: true, AnchorsAweigh: true, DisableUnwrapping: true}
		nodes, err := reader.Read()
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(nodes, isList) {
			// How Kustomize reads and orders a list's items depends on the rest of the file.
			return t.uncut(path, text)
		}
		if len(nodes) == 0 || nodes[0].IsNilOrEmpty() {
			continue
		}
		name := fmt.Sprintf(".rendergate-document-%d.yaml", len(t.documents))
		t.documents[f.resolve(name)] = one
		documents = append(documents, document{path: name, resources: []*resource.Resource{{RNode: *nodes[0]}}})
	}
	return documents, nil
}

func (t *tree) uncut(path string, text []byte) ([]document, error) {
	resources, err := t.factory.SliceFromBytes(text)
	if len(resources) == 0 {
		return nil, err
	}
	return []document{{path: path, resources: resources}}, nil
}

func documentTexts(text []byte) (texts [][]byte, canCut bool) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	start := 0
	for _, at := range separator.FindAllIndex(text, -1) {
		if !plainSeparator.Match(text[at[0]:at[1]]) {
			return nil, false
		}
		texts, start = append(texts, text[start:at[0]+1]), at[1]
	}
	return append(texts, text[start:]), !bytes.Contains(text, []byte("\r"))
}

func isList(node *kyaml.RNode) bool {
	return strings.HasSuffix(node.GetKind(), "List") && (node.Field("items") != nil || node.Field("functionConfig") != nil)
}
