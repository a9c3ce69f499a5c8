package secrets

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

// Commit is what a folder holds before a promotion.
type Commit struct {
	// Stored has the objects as git does, so an encrypted one shows nothing.
	Stored *field.Index
	// Policy is that of the stage's lock, or empty.
	Policy string
	// Values are the lock's generated values.
	Values []generated.Value
}

// Check refuses the secrets that the policy would leave in clear. One that is in clear
// in its committed field already is no news, and stays. hints gives
// values that the stage's charts offer for using a Secret made elsewhere.
func (p Policy) Check(findings Findings, fresh *field.Index, commit Commit, hints func() []string) error {
	var refused []field.ID
	for _, id := range slices.SortedFunc(maps.Keys(findings.Fields), field.ID.Compare) {
		// An object that the source holds encrypted is not encrypted again.
		missesEncryption := p.encryptsField(id) && sops.IsEncrypted(fresh.Object(id.Object))
		hasPlace := p.permits(id) && !missesEncryption
		if !hasPlace && !commit.showsAlready(id, findings.Fields[id]) {
			refused = append(refused, id)
		}
	}
	if len(refused) > 0 {
		return fault.Errorf(fault.Refused, "%s", p.refusal(refused, findings, hints()))
	}
	return nil
}

// permits reports whether the policy has a place for a secret field.
func (p Policy) permits(id field.ID) bool {
	return p.Name == settings.Plain || p.allows(id.Object) || p.encryptsField(id)
}

func (p Policy) encryptsField(id field.ID) bool {
	return settings.Encrypts(p.Name) && id.InSecret() && !p.allows(id.Object)
}

func (c Commit) showsAlready(id field.ID, secret Secret) bool {
	// Leaving out --secrets plain by mistake must not change the policy in silence.
	if c.Policy == settings.Plain && id.InSecret() {
		return false
	}
	if id.IsKey() {
		key := strings.TrimSuffix(id.Path, field.Itself)
		for path := range c.Stored.Texts(id.Object) {
			if slices.Contains(field.Prefixes(path), key) {
				return true
			}
		}
		return false
	}
	committed := c.Stored.Similar(id)
	for _, word := range secret.Words {
		// A long word may be a piece that a search found. A short one could stand inside any other.
		holdsPiece := func(other field.ID) bool {
			text, _ := c.Stored.Text(other)
			return len(word) >= ShortestSought && (strings.Contains(text, word) || strings.Contains(object.Decoded(text), word))
		}
		if !slices.ContainsFunc(committed, holdsPiece) && !c.Stored.Holds(id, field.Normal(word)) {
			return false
		}
	}
	return true
}

// ExposureWarnings tells of those secret fields, as a lock lists them, that the policy has no place for.
func (p Policy) ExposureWarnings(fields []string) []string {
	material := NewMaterial(fields)
	var exposed []string
	for _, text := range fields {
		if id := field.Parse(text); !p.permits(id) {
			exposed = append(exposed, material.Show(id))
		}
	}
	if len(exposed) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("a secret stays in clear in %s, because it is committed there already; "+
		"move it into a Secret and replace it, or add the object to secrets.allow", phrase.Some(slices.Compact(exposed)))}
}
