package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

// Policy says what may be committed.
type Policy struct {
	Name       string
	Recipients sops.Recipients
	allow      []settings.Allowed
	// file is the rendergate.yaml that sets secrets, if one does, and fixed is true if it sets the policy.
	file  string
	fixed bool
}

// Choice is a policy as flags or a lock give it.
type Choice struct {
	Policy     string
	Recipients []string
}

// Decide takes the source's policy, or a stronger flag. fallback counts only
// where neither says anything. weakest is a server's bound, or empty.
func Decide(source inputs.Source, flags, fallback Choice, weakest string) (Policy, error) {
	written := source.Secrets
	// A server's caller controls the repository, which so may neither exempt an
	// object nor choose a key, unless it could commit in clear anyway.
	if weakest != "" && weakest != settings.Plain {
		written.Allow = nil
	}
	if weakest != "" && len(flags.Recipients) > 0 {
		written.Recipients = nil
	}
	policy := Policy{
		Name:  cmp.Or(flags.Policy, written.Policy, fallback.Policy, settings.Refuse),
		allow: written.Allow, file: source.SecretsFile, fixed: written.Policy != "",
	}
	if settings.Strength(policy.Name) < settings.Strength(written.Policy) {
		return policy, fmt.Errorf("--secrets %s would weaken the policy %s that %s sets; drop the flag, or change the file", policy.Name, written.Policy, policy.file)
	}
	if settings.Strength(policy.Name) < settings.Strength(weakest) {
		return policy, fmt.Errorf("the secrets policy %s is weaker than this server allows; use %s", policy.Name, weakest)
	}
	given, err := sops.ParseRecipients(flags.Recipients)
	if err != nil {
		return policy, fmt.Errorf("--age-recipient: %w", err)
	}
	if policy.Recipients, err = sops.ParseRecipients(written.Recipients); err != nil {
		return policy, fmt.Errorf("%s: %w", policy.file, err)
	}
	switch {
	case policy.Name != settings.Sops && len(given) > 0 && flags.Policy == "" && weakest == "":
		return policy, errors.New("--age-recipient has no effect without the sops policy; add --secrets sops")
	case policy.Name != settings.Sops:
		policy.Recipients = nil
	case len(policy.Recipients) > 0:
		for _, recipient := range given.Strings() {
			if !slices.Contains(policy.Recipients.Strings(), recipient) {
				return policy, fmt.Errorf("--age-recipient %s is not among the recipients in %s; drop the flag, or add it to the file", recipient, policy.file)
			}
		}
	case len(given) > 0:
		policy.Recipients = given
	default:
		if policy.Recipients, err = sops.ParseRecipients(fallback.Recipients); err != nil || len(policy.Recipients) == 0 {
			return policy, errors.New("the sops policy needs a recipient; pass --age-recipient age1..., or set secrets.recipients in rendergate.yaml")
		}
	}
	return policy, nil
}

// Allows reports whether the object is exempt.
func (p Policy) Allows(id object.ID) bool {
	return slices.ContainsFunc(p.allow, func(allowed settings.Allowed) bool {
		return allowed.Kind == id.Kind && (allowed.Name == id.Name || object.IsHashOf(id.Name, allowed.Name)) &&
			(allowed.Namespace == "" || allowed.Namespace == id.Namespace)
	})
}

// Encrypts reports whether an object is committed encrypted. material lists the
// fields that hold any, as Field.String.
func (p Policy) Encrypts(o *object.Object, material []string) bool {
	if p.Name != settings.Sops || !o.IsSecret() || p.Allows(o.ID) || sops.IsEncrypted(o) || len(object.SecretData(o.Fields())) == 0 {
		return false
	}
	// A secret manager must be able to read its placeholders.
	return !o.HoldsPlaceholder() || slices.ContainsFunc(material, func(field string) bool { return strings.HasPrefix(field, o.String()+" ") })
}

// Check refuses material that the policy would leave in clear. hints are
// values that the stage's charts offer for using a Secret made elsewhere.
func (p Policy) Check(trace *Trace, output *rendering.Output, hints func() []string) error {
	if p.Name == settings.Plain {
		return nil
	}
	objects := object.ByID(output.Objects)
	var refused []Field
	for _, field := range slices.SortedFunc(maps.Keys(trace.Material), Field.Compare) {
		encrypted := field.InSecret() && p.Name == settings.Sops && !sops.IsEncrypted(objects[field.Object])
		if !encrypted && !p.Allows(field.Object) {
			refused = append(refused, field)
		}
	}
	if len(refused) == 0 {
		return nil
	}
	return errors.New(p.refusal(refused, trace, hints()))
}

const mostListed = 30

func (p Policy) refusal(refused []Field, trace *Trace, hints []string) string {
	var text strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&text, "\n"+format, args...) }
	fmt.Fprintf(&text, "refusing to write secret material in clear (secrets policy: %s):\n", p.Name)
	var allow []string
	outside, material := false, trace.Fields()
	for i, field := range refused {
		shown := material.Shown(field)
		if entry := fmt.Sprintf("  %s: %s", shown, trace.Material[field]); i < mostListed && !strings.Contains(text.String(), entry) {
			line("%s", entry)
		}
		if item := fmt.Sprintf("{kind: %s, name: %s}", field.Object.Kind, object.WithoutHash(shown.Object.Name)); !slices.Contains(allow, item) {
			allow = append(allow, item)
		}
		outside = outside || !field.InSecret()
	}
	if len(refused) > mostListed {
		line("  and %d more", len(refused)-mostListed)
	}
	file := cmp.Or(p.file, "rendergate.yaml (in the stage's folder or above)")
	line("\nNothing was written. Choose one way out:\n")
	line("  - Make the Secret elsewhere, and name it in the chart's existing-secret setting.")
	if len(hints) > 0 {
		line("    Values that look like one: %s", strings.Join(hints, ", "))
	}
	if p.Name != settings.Sops {
		line("  - Encrypt it, with the age identity in SOPS_AGE_KEY_FILE:")
		if !p.fixed {
			line("      --secrets sops --age-recipient age1...")
		}
		line("      secrets: {policy: sops, recipients: [age1...]}    # in %s", file)
	}
	if outside {
		line("    sops encrypts only a Secret's data, so the other fields need another way.")
	}
	line("  - Allow these objects in clear, in %s:\n      secrets:\n        allow:", file)
	for _, item := range allow {
		line("        - %s", item)
	}
	if p.fixed {
		line("  - Commit all of it in clear: set `policy: plain` in %s", file)
	} else {
		line("  - Commit all of it in clear: --secrets plain")
	}
	return text.String()
}
