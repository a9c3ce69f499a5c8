package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/gitops"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/step"
)

// This file says what a reviewer must see first.

type risk int

const (
	removal risk = iota
	newImage
	immutableField
	ordinary
)

// withRisks finds the fields that must come first, and notes those that no apply can change.
func withRisks(e entry) entry {
	e.Fields, e.risks = slices.Clone(e.Fields), map[string]risk{}
	id := object.NewID(e.APIVersion, e.Kind, "", "")
	for i, f := range e.Fields {
		if gitops.IsImmutable(id, f.Path) {
			e.Fields[i].Note, e.risks[f.Path] = joinSet([]string{"cannot be changed in place", f.Note}, "; "), immutableField
		}
		if isImage(f) && !isInSchema(f) {
			e.risks[f.Path] = newImage
		}
	}
	return e
}

func isImage(f step.FieldChange) bool {
	return f.Path == "image" || strings.HasSuffix(f.Path, ".image")
}

func (e entry) riskAt(path string) risk {
	if found, isRisky := e.risks[path]; isRisky {
		return found
	}
	return ordinary
}

// risk takes an entry whose fields are in order.
func (e entry) risk() risk {
	switch {
	case e.Change == "removed":
		return removal
	case len(e.Fields) == 0:
		return ordinary
	}
	return e.riskAt(e.Fields[0].Path)
}

func riskiestFirst(entries []entry) []entry {
	for _, e := range entries {
		slices.SortStableFunc(e.Fields, func(a, b step.FieldChange) int { return cmp.Compare(e.riskAt(a.Path), e.riskAt(b.Path)) })
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.risk(), b.risk()) })
	return entries
}
