package object

import "regexp"

var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// WithoutHash strips the suffix that Kustomize's generators add to a name.
func WithoutHash(name string) string { return hashSuffix.ReplaceAllString(name, "") }

// IsHashOf reports whether name is base plus such a suffix.
func IsHashOf(name, base string) bool { return name != base && WithoutHash(name) == base }

// ByID indexes objects.
func ByID(objects []*Object) map[ID]*Object {
	index := make(map[ID]*Object, len(objects))
	for _, o := range objects {
		index[o.ID] = o
	}
	return index
}
