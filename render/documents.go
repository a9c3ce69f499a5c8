package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

// documents orders the output as `helm template` does: CRDs, manifests, hooks.
//
// Helm's sorter would scan and parse all the text only to learn each document's
// kind and hooks, which takes as long as the render. So it gets numbered outlines.
func (r *Release) documents(files map[string]string) ([]rendering.Document, error) {
	var texts []string
	outlines := make(map[string]string, len(files))
	size := 0
	for name, text := range files {
		if size += len(text); size > source.MaxOutput {
			return nil, rendering.ErrTooLarge
		}
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		var outlined []string
		for _, document := range splitDocuments(text) {
			outlined = append(outlined, outline(document)+"\n#"+strconv.Itoa(len(texts)))
			texts = append(texts, document+"\n")
		}
		outlines[name] = strings.Join(outlined, "\n---\n")
	}
	hooks, manifests, err := releaseutil.SortManifests(outlines, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, fmt.Errorf("%w (the line counts in the template's output)\nCorrect the template or the values that it reads", err)
	}
	var documents []rendering.Document
	add := func(template, outlined string) {
		if index, err := strconv.Atoi(outlined[strings.LastIndexByte(outlined, '#')+1:]); err == nil && index < len(texts) {
			documents = append(documents, rendering.Document{Template: template, Text: texts[index]})
		}
	}
	if r.spec.IncludeCRDs {
		for _, crd := range r.chart.CRDObjects() {
			documents = append(documents, rendering.Document{Template: crd.Filename, Text: r.compiled.crdText(crd.File)})
		}
	}
	for _, manifest := range manifests {
		add(manifest.Name, manifest.Content)
	}
	for _, hook := range hooks {
		if skipped := r.spec.SkipHooks || (r.spec.SkipTests && slices.Contains(hook.Events, release.HookTest)); !skipped {
			add(hook.Path, hook.Manifest)
		}
	}
	return documents, nil
}

// splitDocuments cuts where Helm does: at any line that starts with "---".
func splitDocuments(text string) []string {
	var documents []string
	for part := range strings.SplitSeq("\n"+strings.TrimSpace(text), "\n---") {
		if part = strings.TrimSpace(part); part != "" {
			documents = append(documents, part)
		}
	}
	return documents
}

// outline is the line with the kind, if that is all that Helm's sorter could use.
func outline(document string) string {
	_, rest, _ := strings.Cut("\n"+document, "\nkind: ")
	kind, rest, _ := strings.Cut(rest, "\n")
	isName := kind != "" && !strings.ContainsFunc(strings.TrimSpace(kind), func(character rune) bool {
		return (character < 'a' || character > 'z') && (character < 'A' || character > 'Z') && (character < '0' || character > '9')
	})
	if !isName || strings.Contains("\n"+rest, "\nkind:") || strings.Contains(document, release.HookAnnotation) {
		return document
	}
	return "kind: " + kind
}
