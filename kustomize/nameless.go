package kustomize

import (
	"bytes"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/source"
)

// Kustomize takes no object that has only a generateName, as an Argo CD hook may
// (https://github.com/kubernetes-sigs/kustomize/issues/641). So one is lent a name for the build.

// lentSuffix follows the generateName in such a name.
const lentSuffix = "rendergate-generated"

// lendName reports whether the object needed one.
func lendName(node *kyaml.RNode) bool {
	prefix, _ := node.Pipe(kyaml.Lookup("metadata", "generateName"))
	if name, _ := node.Pipe(kyaml.Lookup("metadata", "name")); !name.IsNilOrEmpty() && kyaml.GetValue(name) != "" || kyaml.GetValue(prefix) == "" {
		return false
	}
	return node.PipeE(kyaml.Lookup("metadata"), kyaml.SetField("name", kyaml.NewStringRNode(kyaml.GetValue(prefix)+lentSuffix))) == nil
}

// withLentNames leaves as it is each document of a file that needs no name, or cannot be read.
func withLentNames(text []byte) []byte {
	if !bytes.Contains(text, []byte("generateName")) {
		return text
	}
	var documents [][]byte
	lent := false
	for _, document := range source.Documents(text) {
		if node, err := kyaml.Parse(string(document.Text)); err == nil && lendName(node) {
			unfold(node.YNode())
			if named, err := node.String(); err == nil {
				document.Text, lent = []byte(named), true
			}
		}
		documents = append(documents, append(bytes.Clone(bytes.TrimSuffix(document.Text, []byte("\n"))), '\n'))
	}
	if !lent {
		return text
	}
	return bytes.Join(documents, []byte("---\n"))
}

// takeNameBack gives the ID that a built object has in the output.
func takeNameBack(r *resource.Resource) (object.ID, error) {
	id := object.NewID(r.GetApiVersion(), r.GetKind(), r.GetNamespace(), r.GetName())
	if id.Name != "" && !strings.Contains(id.Name, lentSuffix) {
		return id, nil
	}
	prefix, _ := r.Pipe(kyaml.Lookup("metadata", "generateName"))
	id.Name, id.GenerateName = "", kyaml.GetValue(prefix)
	return id, r.PipeE(kyaml.Lookup("metadata"), kyaml.Clear("name"))
}

func (s *Stage) namelessWarnings(objects []*object.Object) []string {
	var warnings []string
	for _, o := range objects {
		if o.GenerateName != "" && s.source.AppliedBy == settings.Flux {
			warnings = append(warnings, fmt.Sprintf("%s has only a generateName, so Flux will fail on the whole folder; give it a name with a patch", o.ID))
		}
	}
	return warnings
}
