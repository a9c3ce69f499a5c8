package render

import (
	"text/template"
	_ "unsafe" // For linkname.
)

// Neither Helm exports its table of template functions, and a copy could come to differ from it.
// If a Helm renames the table, the program no longer links.

//go:linkname helm3Functions helm.sh/helm/v3/pkg/engine.funcMap
func helm3Functions() template.FuncMap

//go:linkname helm4Functions helm.sh/helm/v4/pkg/engine.funcMap
func helm4Functions() template.FuncMap

func (helm3) functions() template.FuncMap { return helm3Functions() }
func (helm4) functions() template.FuncMap { return helm4Functions() }
