package render

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestOnlyTheFieldItselfAsksForTheListOfAPIVersions(t *testing.T) {
	for text, want := range map[string]bool{
		`{{ .Capabilities.APIVersions.Has "a/v1" }}`:                                                  false,
		`{{ $providedAPIVersions := .Values.apiVersions }}{{ .Capabilities.APIVersions.Has "a/v1" }}`: false,
		`{{ range .Capabilities.APIVersions }}{{ end }}`:                                              true,
		`{{ .Capabilities.APIVersions.Has "a/v1" }}{{ len .Capabilities.APIVersions }}`:               true,
		`{{ $providedAPIVersions := .Capabilities.APIVersions }}`:                                     true,
	} {
		check.Equal(t, text, listsVersions([]string{text}), want)
	}
}
