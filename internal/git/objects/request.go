package objects

import "context"

// Source is another repository, which supplies what a store lacks.
type Source interface {
	Fetch(ctx context.Context, request Request) (*Pack, error)
}

// Request asks a Source for objects. Haves and Shallow tell it what it can leave out.
type Request struct {
	Wants, Haves, Shallow []ID
	// Depth 0 asks for all history.
	Depth int
	// Filter is dropped for a server that could not supply the rest later.
	Filter string
}

// Filters for Request.
const (
	NoBlobs = "blob:none"
	NoTrees = "tree:0"
)
