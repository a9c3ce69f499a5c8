package drift

import (
	"regexp"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/field"
)

// findSecrets adds the fields that the caller knows to be secret.
func (c *check) findSecrets(s *subject) {
	if c.Hidden == nil {
		return
	}
	note := func(path diff.Path, _ any) {
		if c.Hidden(s.source.ID, path.String()) {
			s.secrets = append(s.secrets, path)
		}
		if c.Hidden(s.source.ID, path.String()+field.Itself) {
			s.secretKeys = append(s.secretKeys, path)
		}
	}
	diff.Leaves(s.source.Fields(), note)
	for _, found := range s.changes {
		for depth := range found.Path {
			note(found.Path[:depth+1], nil)
		}
		diff.LeavesAt(found.Path, found.New, note)
	}
}

func (s *subject) holdsSecrets() bool { return s.id.IsSecret() || len(s.secrets) > 0 }

// showsSecretKey reports whether path, or the value at it, has a key that is secret.
func (s *subject) showsSecretKey(path diff.Path) bool {
	return slices.ContainsFunc(s.secretKeys, func(key diff.Path) bool { return mayOverlap(key, path) })
}

// Some tools keep a copy of the whole manifest in an annotation.
var manifestCopy = regexp.MustCompile(`\b(apiVersion|data|stringData|spec)"?:`)

// isSecret reports whether the value at path is, holds or lies in a secret.
func (s *subject) isSecret(path diff.Path, live any) bool {
	if s.id.IsSecret() && !path.HasPrefix("metadata") && !path.HasPrefix("type") && !path.HasPrefix("immutable") {
		return true
	}
	if text, isText := live.(string); isText && s.holdsSecrets() && path.HasPrefix("metadata", "annotations") && manifestCopy.MatchString(text) {
		return true
	}
	return slices.ContainsFunc(s.secrets, func(secret diff.Path) bool { return mayOverlap(secret, path) })
}

// mayOverlap takes list items to be the same unless their keys tell them apart,
// because an insertion moves a secret argument to another index.
func mayOverlap(a, b diff.Path) bool {
	for i := range min(len(a), len(b)) {
		keyed := a[i].MatchKey != "" && a[i].MatchKey == b[i].MatchKey
		if a[i].Key != b[i].Key || (keyed && !diff.Equal(a[i].MatchValue, b[i].MatchValue)) {
			return false
		}
	}
	return true
}
