package ledger

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/build"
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
}

// manifests gives objects' fields by their Field.String, decoding each object on first need.
type manifests struct {
	objects map[object.ID]*object.Object
	texts   map[object.ID]map[string]string
}

func newManifests(objects []*object.Object) manifests {
	return manifests{objects: build.ByID(objects), texts: map[object.ID]map[string]string{}}
}

func (m manifests) of(id object.ID) map[string]string {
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
	return &review{ledger: l, outcome: outcome, tape: outcome.Inputs.Tape, committed: newManifests(committed), fresh: newManifests(outcome.Objects)}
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
		case !existed || old == move.Value:
			return true
		case r.tape.IsNew(value.ID):
			return false
		case shows(move.Value, value):
			return shows(old, value)
		default:
			return !value.Idle && slices.Contains(value.Fields, move.String())
		}
	})
}

// remakeKeyless drops certificates whose private key is now wanted but was never kept.
func (r *review) remakeKeyless() bool {
	keyless := slices.DeleteFunc(slices.Clone(r.values), func(value generated.Value) bool {
		return value.Class() != generated.Certificate || value.PrivateKey != "" || len(r.outcome.Trace.Reach[value.ID].KeyMoves) == 0
	})
	r.remake(keyless)
	return len(keyless) > 0
}

// reconnect follows values whose place in the chart has changed. A call that now
// fills a field gets the recorded value that used to, if only one such could.
func (r *review) reconnect() bool {
	moved := map[generated.ID]generated.ID{}
	all := r.tape.All()
	for _, taker := range all {
		for _, arrival := range r.arrivals(taker) {
			field := arrival.String()
			alike := func(other generated.Value) bool {
				return other.Signature() == taker.Signature() && other.Args == taker.Args
			}
			donors := slices.DeleteFunc(slices.Clone(r.values), func(donor generated.Value) bool {
				return !alike(donor) || !slices.Contains(donor.Fields, field) || r.reaches(donor.ID, field)
			})
			rivals := slices.ContainsFunc(all, func(other generated.Value) bool {
				return other.ID != taker.ID && alike(other) && slices.ContainsFunc(r.arrivals(other), func(move secrets.Move) bool { return move.Field == arrival.Field })
			})
			if len(donors) != 1 || rivals {
				continue
			}
			if _, taken := moved[donors[0].ID]; !taken {
				moved[donors[0].ID] = taker.ID
				break
			}
		}
	}
	r.rename(moved)
	return len(moved) > 0
}

// rename loses nothing: a value that must give up its key keeps a spare one.
func (r *review) rename(moved map[generated.ID]generated.ID) {
	taken := map[generated.ID]bool{}
	for _, to := range moved {
		taken[to] = true
	}
	for i, value := range r.values {
		if to, moves := moved[value.ID]; moves {
			r.values[i].ID = to
			continue
		}
		for n := 1; taken[r.values[i].ID]; n++ {
			spare := value.ID
			if spare.Key += "~spare" + strconv.Itoa(n); !has(r.values, spare) {
				r.values[i].ID = spare
			}
		}
	}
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
					"Change or delete it there, then promote with --regenerate again", value.ID, field)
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
			value.Fields, value.Idle = r.fieldsOf(value.ID), false
			value.Secret = reach.Secret || value.Class() == generated.Certificate ||
				(value.Class() == generated.Derived && slices.ContainsFunc(reach.Moves, func(move secrets.Move) bool { return r.outcome.Trace.Material[move.Field] != "" }))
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
