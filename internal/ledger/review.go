package ledger

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settle"
)

// review holds one traced render against the commit.
type review struct {
	*ledger
	outcome          *Outcome
	tape             *generated.Tape
	committed, fresh manifests
	// material is that of both.
	material secrets.Material
}

// manifests gives objects' fields by their Field.String, decoding each object on first need.
type manifests struct {
	objects map[object.ID]*object.Object
	texts   map[object.ID]map[string]string
}

func newManifests(objects []*object.Object) manifests {
	return manifests{objects: object.ByID(objects), texts: map[object.ID]map[string]string{}}
}

func (m manifests) of(id object.ID) map[string]string {
	if m.objects[id] == nil {
		id.Namespace = "" // Kustomize left chart objects without the namespace that we give them.
	}
	if m.texts[id] == nil {
		m.texts[id] = secrets.Texts(m.objects[id])
	}
	return m.texts[id]
}

func (m manifests) text(field string) (string, bool) {
	for id := range m.objects {
		if path, within := strings.CutPrefix(field, id.String()+" "); within {
			if text, present := m.of(id)[path]; present {
				return text, true
			}
		}
	}
	return "", false
}

func newReview(l *ledger, outcome *Outcome, committed []*object.Object) *review {
	return &review{
		ledger: l, outcome: outcome, tape: outcome.Inputs.Tape, committed: newManifests(committed), fresh: newManifests(outcome.Objects),
		material: slices.Concat(l.request.Material, outcome.Trace.Fields()),
	}
}

// traced gives the value with what this render shows of its key and its fields.
func (r *review) traced(value generated.Value) generated.Value {
	value.Fields, value.SecretKey = r.fieldsOf(value.ID), value.SecretKey || r.outcome.Trace.Reach[value.ID].SecretKey
	return value
}

func (r *review) moves(id generated.ID) []secrets.Move {
	reach := r.outcome.Trace.Reach[id]
	return slices.Concat(reach.Moves, reach.KeyMoves)
}

func (r *review) reaches(id generated.ID, field string) bool {
	return slices.ContainsFunc(r.moves(id), func(move secrets.Move) bool { return move.String() == field })
}

func (r *review) fieldsOf(id generated.ID) []string {
	var fields []string
	for _, move := range r.moves(id) {
		fields = append(fields, move.String())
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}

// shows reports whether the value can be seen in text, as it is or in base64.
func shows(text string, value generated.Value) bool {
	return slices.ContainsFunc([]string{value.Text, value.PrivateKey}, func(part string) bool {
		part = strings.TrimSpace(part)
		return part != "" && (strings.Contains(text, part) || strings.Contains(object.Decoded(text), part) ||
			strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(part))))
	})
}

// arrivals are the committed fields that the value enters in this render.
func (r *review) arrivals(value generated.Value) []secrets.Move {
	return slices.DeleteFunc(r.moves(value.ID), func(move secrets.Move) bool {
		old, existed := r.committed.of(move.Object)[move.Path]
		switch {
		case !existed:
			return !r.tape.IsNew(value.ID) || !r.isClaimed(move.Field)
		case old == move.Value:
			return true
		case r.tape.IsNew(value.ID) || len(r.ousted(value, move)) > 0 || r.isReshaped(value, move):
			return false
		case shows(move.Value, value):
			return shows(old, value)
		default:
			return !value.Idle && slices.Contains(value.Fields, move.String())
		}
	})
}

// isClaimed reports whether the lock has a value for a field, even if its file is gone.
func (r *review) isClaimed(field secrets.Field) bool {
	return slices.ContainsFunc(r.values, func(value generated.Value) bool { return !value.Idle && slices.Contains(value.Fields, field.String()) })
}

// isReshaped reports whether a recorded value now gives another password, as when
// a chart starts to cut or encode it. A new value in the field answers for itself.
func (r *review) isReshaped(value generated.Value, move secrets.Move) bool {
	old := r.committed.of(move.Object)[move.Path]
	return value.Class() == generated.Password && move.InSecret() && (old == value.Text || len(displaced(old, move)) > 0) &&
		!slices.ContainsFunc(r.tape.Drawn(), func(other generated.Value) bool { return r.tape.IsNew(other.ID) && r.reaches(other.ID, move.String()) })
}

// ousted are the other recorded values that stood just where the value now stands in a field.
func (r *review) ousted(value generated.Value, move secrets.Move) []generated.Value {
	gone := displaced(r.committed.of(move.Object)[move.Path], move)
	return slices.DeleteFunc(slices.Clone(r.values), func(other generated.Value) bool {
		return other.ID == value.ID || !alike(value, other) ||
			!slices.ContainsFunc(gone, func(start string) bool { return strings.HasPrefix(other.Text, start) })
	})
}

func alike(one, other generated.Value) bool {
	return one.Signature() == other.Signature() && one.Args == other.Args
}

// remakeKeyless drops certificates whose private key is now wanted but was never kept.
func (r *review) remakeKeyless() bool {
	keyless := slices.DeleteFunc(r.tape.All(), func(value generated.Value) bool {
		return value.Class() != generated.Certificate || value.PrivateKey != "" || !r.outcome.Trace.Reach[value.ID].ShowsKey()
	})
	r.remake(keyless)
	return len(keyless) > 0
}

// dropUnshownKeys renders without a private key that the lock will not hold, if
// a checksum covers it. No later render could give that checksum otherwise.
func (r *review) dropUnshownKeys() (dropped bool) {
	for _, values := range [][]generated.Value{r.values, r.made} {
		for i, value := range values {
			if reach := r.outcome.Trace.Reach[value.ID]; r.request.Keyless && value.PrivateKey != "" && len(reach.KeyMoves) > 0 && !reach.ShowsKey() {
				values[i].PrivateKey, dropped = "", true
			}
		}
	}
	return dropped
}

// restoreReadBack keeps a value that was to be regenerated, if the chart takes it
// from the cluster anyway. The lock must still hold it when that cluster is gone.
func (r *review) restoreReadBack() bool {
	before := len(r.values)
	r.regenerated = slices.DeleteFunc(r.regenerated, func(value generated.Value) bool {
		for _, field := range value.Fields {
			old, _ := r.committed.text(field)
			if now, present := r.fresh.text(field); isSecretData(field) && present && now == old && r.readsBack(field) {
				r.warn("%s was not regenerated: the chart reads %s back from the cluster. "+
					"Change or delete it there, then promote with --regenerate again", value, r.material.ShownText(field))
				r.values = append(r.values, value)
				return true
			}
		}
		return false
	})
	return len(r.values) > before
}

func (r *review) readsBack(field string) bool {
	for _, asked := range r.outcome.Asked {
		for _, live := range asked.Objects() {
			if own := settle.OwnAmong(r.outcome.Objects, live); own != nil && strings.HasPrefix(field, own.String()+" ") {
				return true
			}
		}
	}
	return false
}

// valuesToKeep are all recorded values that nothing has superseded, and the new ones that matter.
func (r *review) valuesToKeep() []generated.Value {
	var kept []generated.Value
	for _, value := range r.tape.All() {
		reach := r.outcome.Trace.Reach[value.ID]
		switch {
		case reach.Matters:
			value = r.traced(value)
			value.Idle, value.Secret = false, reach.Secret || value.SecretKey || value.Class() == generated.Certificate
		case r.tape.IsNew(value.ID) || r.isSuperseded(value):
			continue
		default:
			value.Idle = !slices.ContainsFunc(value.Fields, func(field string) bool {
				text, _ := r.fresh.text(field)
				return shows(text, value)
			})
		}
		kept = append(kept, value)
	}
	return kept
}

// warnOfExposed tells of values that were harmless when the lock first held them.
func (r *review) warnOfExposed(kept []generated.Value) {
	for _, value := range kept {
		if value.Secret && value.Class() == generated.Password && slices.ContainsFunc(r.request.Recorded, func(old generated.Value) bool { return old.Text == value.Text && !old.Secret }) {
			r.warn("%s now reaches a Secret, but git history holds it in clear; replace it with --regenerate '%s'", value, value)
		}
	}
}

// isSuperseded reports whether a certificate or hash has been made again, for other arguments.
func (r *review) isSuperseded(old generated.Value) bool {
	return old.Args != "" && slices.ContainsFunc(r.tape.Drawn(), func(value generated.Value) bool {
		return r.outcome.Trace.Reach[value.ID].Matters && r.succeeds(value, old)
	})
}

func (r *review) succeeds(value, old generated.Value) bool {
	return value.Class() == old.Class() && value.Args != old.Args && ((value.Release == old.Release && value.Key == old.Key) ||
		(value.Function() == old.Function() && slices.ContainsFunc(old.Fields, func(field string) bool { return isSecretData(field) && r.reaches(value.ID, field) })))
}
