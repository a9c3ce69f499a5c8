package objects

import (
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// ID names an object. The zero ID names none.
type ID = plumbing.Hash

// BlobID gives the id of a file with this content.
func BlobID(data []byte) ID { return plumbing.ComputeHash(plumbing.BlobObject, data) }

// ParseID takes only a full id.
func ParseID(text string) (ID, bool) { return plumbing.NewHash(text), plumbing.IsHash(text) }

// Distinct gives a sorted copy without repeats or the zero id.
func Distinct(ids []ID) []ID {
	ids = slices.DeleteFunc(slices.Clone(ids), ID.IsZero)
	plumbing.HashesSort(ids)
	return slices.Compact(ids)
}

// ErrSHA256 refuses a repository whose ids are of another kind.
var ErrSHA256 = errors.New("it uses SHA-256 object ids, which rendergate does not support; use a SHA-1 repository")
