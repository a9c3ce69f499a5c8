package secrets

import (
	"cmp"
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
	return p.Name == settings.Sops && id.InSecret() && !p.allows(id.Object)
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

const mostListed = 30

func (p Policy) refusal(refused []field.ID, findings Findings, hints []string) string {
	material := NewMaterial(findings.List())
	var listed, allow []string
	for _, id := range refused {
		listed = append(listed, fmt.Sprintf("  %s: %s", material.Show(id), findings.Fields[id].What))
		allow = append(allow, fmt.Sprintf("        - {kind: %s, name: %s}", id.Object.Kind, object.WithoutHash(material.Shown(id).Object.Name)))
	}
	if listed = slices.Compact(listed); len(listed) > mostListed {
		listed = append(listed[:mostListed], fmt.Sprintf("  and %d more", len(listed)-mostListed))
	}
	file := cmp.Or(p.file, "rendergate.yaml (in the stage's folder or above)")

	lines := []string{fmt.Sprintf("refusing to write secret material in clear (secrets policy: %s):\n", p.Name)}
	lines = append(lines, listed...)
	lines = append(lines, "\nNothing was written. Choose one way out:\n", "  - Make the Secret elsewhere, and name it in the chart's existing-secret setting.")
	if len(hints) > 0 {
		lines = append(lines, "    Values that look like one: "+strings.Join(hints, ", "))
	}
	lines = append(lines, p.encryptionAdvice(refused, file)...)
	lines = append(lines, "  - Allow these objects in clear, in "+file+":", "      secrets:", "        allow:")
	lines = append(lines, slices.Compact(allow)...)
	if p.fixed {
		return strings.Join(append(lines, "  - Commit all of it in clear: set `policy: plain` in "+file), "\n")
	}
	return strings.Join(append(lines, "  - Commit all of it in clear: --secrets plain"), "\n")
}

func (p Policy) encryptionAdvice(refused []field.ID, file string) []string {
	var lines []string
	if p.Name != settings.Sops {
		lines = append(lines, "  - Encrypt it, with the age identity in SOPS_AGE_KEY_FILE:")
		if !p.fixed {
			lines = append(lines, "      --secrets sops --age-recipient age1...")
		}
		lines = append(lines, "      secrets: {policy: sops, recipients: [age1...]}    # in "+file)
	}
	if slices.ContainsFunc(refused, func(id field.ID) bool { return !id.InSecret() }) {
		lines = append(lines, "    sops encrypts only a Secret's data, so the other fields need another way.")
	}
	return lines
}
