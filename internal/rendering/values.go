package rendering

import "github.com/rendergate/rendergate/internal/inputs"

// Values tells how one release's values came about.
type Values struct {
	Release string
	// Layers go from the chart's defaults to the strongest flag.
	Layers []Layer
	// Merged is what Helm is given. Helm lays it over the chart's defaults.
	Merged map[string]any
}

// Layer is one file, cluster object or flag. Its maps are never changed.
type Layer struct {
	// By is a file's path from the root, or else names the object or the flag.
	By     string
	Values map[string]any

	// Text is a file's. The values are all of it, or those under Key in the map that starts on Line.
	Text []byte
	Key  string
	Line int

	// IsStep is true for an object or a flag. Before and Values then hold all values as they were before and after it.
	IsStep bool
	Before map[string]any
	// Set is the flag, if it is one, and Written what that alone would give.
	Set        *inputs.Set
	Written    map[string]any
	FromSecret bool
}
