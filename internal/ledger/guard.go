package ledger

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// Refusal lists the committed passwords that a render would replace unasked.
type Refusal struct {
	// Fields say what would happen to each.
	Fields []string
	// Consents are the --regenerate arguments that would allow it.
	Consents []string
}

// decide sorts each replacement of a committed value into allowed or refused.
func (r *review) decide() error {
	wanted, err := r.consented()
	if err != nil {
		return err
	}
	refusal := &Refusal{}
	for _, value := range r.tape.All() {
		allowed, arrivals := r.reasonToReplace(value, wanted), r.arrivals(value)
		if len(arrivals) == 0 && r.isRegenerated(value) && r.outcome.Trace.Reach[value.ID].Matters {
			// It may be in a name, which makes another object and changes no field.
			r.report(r.traced(value).String() + " has a new value: " + allowed)
		}
		for _, move := range arrivals {
			switch field := r.material.Shown(move.Field).String(); {
			case (move.Checksum && !r.isHashedPassword(value, move)) || !r.replaces(value, move):
			case allowed != "":
				r.report(field + " has a new value: " + allowed)
			case isPassword(move, value):
				refusal.add(field, r.traced(value))
			default:
				r.report(field + " has a new value: the lock has none recorded for it")
			}
		}
		if old, renamed := r.renamedFrom(value); renamed != "" && allowed == "" {
			refusal.add(r.material.ShownText(old)+" would give way to "+r.material.ShownText(renamed), r.traced(value))
		} else if renamed != "" {
			r.report(r.material.ShownText(old) + " gave way to " + r.material.ShownText(renamed) + ", with a new value: " + allowed)
		}
	}
	r.reportOverridden()
	slices.Sort(r.outcome.Replaced)
	if len(refusal.Fields) > 0 {
		r.outcome.Refusal = refusal
	}
	return nil
}

func (f *Refusal) add(field string, value generated.Value) {
	if !slices.Contains(f.Fields, field) {
		f.Fields = append(f.Fields, field)
	}
	if !slices.Contains(f.Consents, value.String()) {
		f.Consents = append(f.Consents, value.String())
	}
}

func (r *review) report(replacement string) {
	if !slices.Contains(r.outcome.Replaced, replacement) {
		r.outcome.Replaced = append(r.outcome.Replaced, replacement)
	}
}

// consented gives the drawn values that --regenerate names, by their record or,
// where the lock has none, by where they are now.
func (r *review) consented() ([]generated.Value, error) {
	drawn := r.tape.Drawn()
	var wanted []generated.Value
	for i, value := range drawn {
		if drawn[i] = r.traced(value); r.isRegenerated(value) {
			wanted = append(wanted, value)
		}
	}
	for _, wish := range r.request.Regenerate {
		recorded, _ := choose(r.request.Recorded, wish, r.material)
		chosen, err := choose(drawn, wish, r.material)
		switch {
		case len(recorded) > 0 && err != nil:
		case err != nil:
			return nil, err
		case len(recorded)+len(chosen) == 0 && wish != All:
			return nil, r.nothingToRegenerate(wish)
		case len(recorded) == 0 && !slices.ContainsFunc(chosen, func(value generated.Value) bool { return len(value.Fields) > 0 }):
			r.warn("--regenerate %s changed nothing: the stage generates no such value, or the chart reads it back from the cluster", wish)
		default:
			wanted = append(wanted, chosen...)
		}
	}
	return wanted, nil
}

func (r *review) nothingToRegenerate(wish string) error {
	known := r.valuesToKeep()
	if len(known) == 0 {
		return fmt.Errorf("--regenerate %s matches nothing: the stage generates no value, or its charts read all of them back from the cluster", wish)
	}
	return fmt.Errorf("--regenerate %s matches no generated value; the stage has:%s", wish, list(known, r.material))
}

// reasonToReplace is empty if the value may not replace a committed password.
func (r *review) reasonToReplace(value generated.Value, wanted []generated.Value) string {
	succeeds := func(old generated.Value) bool { return r.succeeds(value, old) }
	switch class := value.Class(); {
	case has(wanted, value.ID) && r.tape.IsNew(value.ID):
		return "--regenerate asked for it"
	case class == generated.Derived:
		return "it is a salted hash or ciphertext, made anew for its input"
	case class == generated.Certificate && slices.ContainsFunc(r.remade, func(old generated.Value) bool { return old.Key == value.Key && old.Release == value.Release }):
		return "the certificate was remade, because its private key is now needed and was not kept"
	case class == generated.Certificate && slices.ContainsFunc(r.request.Recorded, succeeds):
		return "the certificate was remade, because its names, validity or CA changed"
	}
	return ""
}

var passwordLike = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|salt|cookie|cred|auth|dsn`)

// isPassword takes in all of a Secret's data. Elsewhere it goes by the name,
// since random text there is mostly a suffix or a restart trigger.
func isPassword(move secrets.Move, value generated.Value) bool {
	if value.Class() == generated.Time {
		return false
	}
	if move.InSecret() || value.Function() == "genPrivateKey" {
		return true
	}
	return value.Class() == generated.Password && !strings.HasSuffix(move.Path, "ame") && passwordLike.MatchString(move.Path+labelsOf(value))
}

var checksumLike = regexp.MustCompile(`(?i)annotations|labels|sum|hash`)

// isHashedPassword tells a password that is made by hashing from a checksum of one.
func (r *review) isHashedPassword(value generated.Value, move secrets.Move) bool {
	return isPassword(move, value) && !checksumLike.MatchString(move.Path) &&
		!slices.ContainsFunc(r.moves(value.ID), func(other secrets.Move) bool { return !other.Checksum })
}

// replaces tells a value that takes another's place from one that is added to a
// field, such as a config file. In doubt it is a replacement.
func (r *review) replaces(value generated.Value, move secrets.Move) bool {
	old, existed := r.committed.of(move.Object)[move.Path]
	if !existed || old == value.Text || len(displaced(old, move)) > 0 {
		return true
	}
	lines := strings.Split(move.Value, "\n")
	if !slices.ContainsFunc(strings.Split(old, "\n"), func(line string) bool { return line != "" && !slices.Contains(lines, line) }) {
		return false
	}
	// Some line changed, which is harmless only if every value that was there is seen to be still there.
	earlier := slices.DeleteFunc(slices.Clone(r.values), func(other generated.Value) bool {
		return !slices.Contains(other.Fields, move.String()) || (other.Idle && !shows(old, other))
	})
	return len(earlier) == 0 || value.Class() != generated.Password || len(move.Probed) != len(move.Value) ||
		slices.ContainsFunc(earlier, func(other generated.Value) bool { return !r.reaches(other.ID, move.String()) })
}

// renamedFrom finds a password that leaves the output just as a new one enters
// under another name. Whatever was set up with the old one would be locked out.
func (r *review) renamedFrom(value generated.Value) (old, renamed string) {
	if !r.tape.IsNew(value.ID) || value.Class() != generated.Password {
		return "", ""
	}
	for _, move := range r.moves(value.ID) {
		if _, existed := r.committed.of(move.Object)[move.Path]; existed || !move.InSecret() {
			continue
		}
		for _, lost := range r.lostSecretFields() {
			sameSecret := lost.Object == move.Object
			claimed := slices.ContainsFunc(r.request.Recorded, func(was generated.Value) bool { return slices.Contains(was.Fields, lost.String()) })
			if !claimed && (len(r.request.Recorded) == 0 || r.request.Material.Has(lost)) && (sameSecret || lost.Path == move.Path) {
				return lost.String(), move.String()
			}
			if slices.ContainsFunc(r.values, func(was generated.Value) bool {
				// Two items of one range, such as two users, are not each other's successors.
				siblings := was.WithoutItems() == value.WithoutItems()
				return was.Class() == generated.Password && slices.Contains(was.Fields, lost.String()) && !siblings &&
					(sameSecret || (was.Release == value.Release && lost.Path == move.Path)) && !r.outcome.Trace.Reach[was.ID].Matters
			}) {
				return lost.String(), move.String()
			}
		}
	}
	return "", ""
}

func (r *review) lostSecretFields() []secrets.Field {
	var lost []secrets.Field
	for _, id := range slices.SortedFunc(maps.Keys(r.committed.objects), object.ID.Compare) {
		if !id.IsSecret() {
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(r.committed.of(id))) {
			if _, kept := r.fresh.of(id)[path]; !kept && (secrets.Field{Object: id, Path: path}).InSecret() {
				lost = append(lost, secrets.Field{Object: id, Path: path})
			}
		}
	}
	return lost
}

// reportOverridden tells of generated values that the cluster or the source now overrides.
func (r *review) reportOverridden() {
	for _, value := range r.values {
		for _, field := range value.Fields {
			old, _ := r.committed.text(field)
			now, present := r.fresh.text(field)
			shown := r.material.ShownText(field)
			told := slices.ContainsFunc(r.outcome.Replaced, func(line string) bool { return strings.HasPrefix(line, shown+" ") })
			if present && now != old && !told && !value.Idle && !r.reaches(value.ID, field) && (isSecretData(field) || shows(old, value)) && !shows(now, value) {
				r.report(shown + " no longer has its generated value: the cluster or the source now supplies it")
			}
		}
	}
}
