package render

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

const hookAnnotation = "helm.sh/hook"

// documents orders the output as `helm template` does: CRDs, manifests, hooks.
//
// Helm's sorter would scan and parse all the text only to learn each document's
// kind and hooks, which takes as long as the render. So it gets numbered outlines.
func (r *Release) documents(files map[string]string) ([]rendering.Document, error) {
	var texts []string
	outlines := make(map[string]string, len(files))
	size := 0
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := files[name]
		if size += len(text); size > source.MaxOutput {
			return nil, rendering.ErrTooLarge
		}
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		var outlined []string
		for _, document := range r.helm.split(text) {
			outlined = append(outlined, outline(document)+"\n#"+strconv.Itoa(len(texts)))
			texts = append(texts, document)
		}
		outlines[name] = strings.Join(outlined, "\n---\n")
	}
	// Other passes and stages mostly have the same outlines.
	ordered, err := r.compiled.orders.Get(source.Digest(fmt.Appendf(nil, "%T%q", r.helm, outlines)), func() ([]sorted, error) { return r.helm.sort(outlines) })
	if err != nil {
		return nil, fmt.Errorf("%w (the line counts in the template's output)\n%s", err, correctTheTemplate)
	}
	var documents []rendering.Document
	if r.spec.IncludeCRDs {
		for _, crd := range r.resolved.crds {
			documents = append(documents, rendering.Document{Template: crd.path, Text: r.compiled.crdText(crd)})
		}
	}
	for i, placed := range ordered {
		index, err := strconv.Atoi(strings.TrimSpace(placed.text[strings.LastIndexByte(placed.text, '#')+1:]))
		isSkipped := placed.isHook && r.spec.SkipHooks || placed.isTest && r.spec.SkipTests
		if err != nil || index >= len(texts) || isSkipped {
			continue
		}
		text := texts[index]
		// `helm template` trims the manifests as one text, before it adds the hooks.
		if isLastManifest := !placed.isHook && (i == len(ordered)-1 || ordered[i+1].isHook); isLastManifest {
			text = strings.TrimSpace(text)
		}
		documents = append(documents, rendering.Document{Template: placed.template, Text: text + "\n"})
	}
	return documents, nil
}

// outline is the line with the kind, if that is all that Helm's sorter could use.
func outline(document string) string {
	_, rest, _ := strings.Cut("\n"+document, "\nkind: ")
	kind, rest, _ := strings.Cut(rest, "\n")
	isName := kind != "" && !strings.ContainsFunc(strings.TrimSpace(kind), func(character rune) bool {
		return (character < 'a' || character > 'z') && (character < 'A' || character > 'Z') && (character < '0' || character > '9')
	})
	if !isName || strings.Contains("\n"+rest, "\nkind:") || strings.Contains(document, hookAnnotation) {
		return document
	}
	return "kind: " + kind
}
