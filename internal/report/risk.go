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

const immutableNote = "cannot be changed in place"

func withImmutableNoted(e entry) entry {
	e.Fields = slices.Clone(e.Fields)
	id := object.NewID(e.APIVersion, e.Kind, "", "")
	for i, f := range e.Fields {
		if gitops.IsImmutable(id, f.Path) {
			e.Fields[i].Note = joinSet([]string{immutableNote, f.Note}, "; ")
		}
	}
	return e
}

func isImage(f step.FieldChange) bool {
	return f.Path == "image" || strings.HasSuffix(f.Path, ".image")
}

func riskOfField(f step.FieldChange) risk {
	switch {
	case isImage(f) && !isInSchema(f):
		return newImage
	case strings.HasPrefix(f.Note, immutableNote):
		return immutableField
	}
	return ordinary
}

// riskOf takes an entry whose fields are in order.
func riskOf(e entry) risk {
	switch {
	case e.Change == "removed":
		return removal
	case len(e.Fields) == 0:
		return ordinary
	}
	return riskOfField(e.Fields[0])
}

func riskiestFirst(entries []entry) []entry {
	for _, e := range entries {
		slices.SortStableFunc(e.Fields, func(a, b step.FieldChange) int { return cmp.Compare(riskOfField(a), riskOfField(b)) })
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(riskOf(a), riskOf(b)) })
	return entries
}
