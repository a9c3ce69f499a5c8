package inputs

import (
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/source"
)

// Beneath is what the source says where a carried input overrides it.
type Beneath struct {
	// Input names the carried input as its String method does.
	Input string
	// Text is empty where the source says nothing. It is never shown for a set.
	Text string
	// Agrees is true if the input changes nothing there.
	Agrees bool
}

// Digest is how a lock remembers the text.
func (b Beneath) Digest() string {
	const length = len("sha256:") + 16
	return source.Digest([]byte(b.Text))[:length]
}

// Unmatched is a carried chart version or set that names no release of the stage.
type Unmatched struct {
	Input string
	Err   error
}

// Override is a part of a kustomization that can overwrite what a chart rendered.
type Override struct {
	// Place completes "overridden by".
	Place string
	// Text holds the keys that it may write.
	Text string
}

// Names gives each input as its String method does, and so no set value.
func (c Carried) Names() []string {
	return slices.Concat(namesOf(c.ChartVersions), namesOf(c.Images), namesOf(c.Sets))
}

// Without leaves out the inputs of these names.
func (c Carried) Without(names ...string) Carried {
	return Carried{ChartVersions: without(c.ChartVersions, names), Images: without(c.Images, names), Sets: without(c.Sets, names)}
}

func namesOf[T fmt.Stringer](items []T) []string {
	var names []string
	for _, item := range items {
		names = append(names, item.String())
	}
	return names
}

func without[T fmt.Stringer](items []T, names []string) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return slices.Contains(names, item.String()) })
}
