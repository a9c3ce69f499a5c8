package rendering

import (
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
)

// Origin is the chart template that made an object.
type Origin struct {
	Release  string
	Template string
	// Rendered is the object's ID as the chart wrote it, before Kustomize.
	Rendered object.ID
	// Namespace is the release's, or empty if nobody declared one.
	Namespace string
}

// Output is one render of a stage. It is not changed once made.
type Output struct {
	Objects []*object.Object
	Origins map[object.ID]Origin
	// Kinds are those that the output's own CRDs add.
	Kinds []cluster.Kind
	// Checksums are the results of the charts' hash functions.
	Checksums []string
	// WordHashes are those among them whose input was one word, and so no document.
	WordHashes  []string
	APIVersions cluster.APIVersionsRead
	// Resolved tells of each hashed valuesFrom and the name that it resolved to.
	Resolved []Resolved
	Warnings []string

	Values []Values
	// ChartTexts hold what the charts rendered, before Kustomize. They are one stream, cut between lines.
	ChartTexts [][]byte
	// Beneath and UnmatchedImages are for the carried images.
	Beneath         []inputs.Beneath
	UnmatchedImages []UnmatchedImage
}

// UnmatchedImage is a carried image that changed nothing.
type UnmatchedImage struct {
	Image inputs.Image
	// WrittenAs is the name that it would have to match, if the stage's own kustomization renames the image.
	WrittenAs string
}

// Resolved is a hashed valuesFrom.
type Resolved struct {
	// Wanted has the name without the hash.
	Wanted object.ID
	Name   string
	By     string
}
