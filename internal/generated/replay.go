package generated

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Replay answers a stage's calls: with the recorded value where there is one,
// else with a new one that it then repeats.
type Replay struct {
	// A render that timed out may still be drawing while its stage is reported.
	mutex  sync.Mutex
	values map[ID]Value
	states map[ID]State
	// live holds what --adopt found in the cluster, by call.
	live map[ID]Adoption
	// unsigned maps each stand-in for a certificate to the CA that had no key to sign it.
	unsigned map[ID]string

	calls map[ID]Call
	drawn []ID

	now       time.Time
	throwaway bool
	// probe is nil in a replay that is not one.
	probe *probe
}

// State says where a value is from.
type State int

// The states.
const (
	// Recorded values are from a lock.
	Recorded State = iota
	// New values were drawn in this run.
	New
	// Adopted values were taken from the cluster in this run.
	Adopted
)

// NewReplay replays recorded. With throwaway, new values are cheap to make and
// not fit to commit.
func NewReplay(recorded []Value, throwaway bool) *Replay {
	r := &Replay{values: map[ID]Value{}, states: map[ID]State{}, unsigned: map[ID]string{}, calls: map[ID]Call{}}
	r.now, r.throwaway = time.Now(), throwaway
	for _, value := range recorded {
		r.values[value.ID] = value
	}
	return r
}

// Next gives the replay for another render, with these recorded values. It keeps
// what this one made or adopted, unless a recorded value has that ID now.
func (r *Replay) Next(recorded []Value) *Replay {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	next := NewReplay(recorded, r.throwaway)
	next.now, next.live = r.now, maps.Clone(r.live)
	for id, state := range r.states {
		if _, taken := next.values[id]; !taken {
			next.values[id], next.states[id] = r.values[id], state
			if ca, isUnsigned := r.unsigned[id]; isUnsigned {
				next.unsigned[id] = ca
			}
		}
	}
	return next
}

// Adopting is Next with live values, which answer their calls in place of new ones where they fit.
func (r *Replay) Adopting(live map[ID]Adoption) *Replay {
	next := r.Next(r.Recorded())
	next.live = live
	for id := range next.states {
		if _, found := live[id.call()]; found {
			next.forget(id)
		}
	}
	return next
}

// WithoutKeys is Next with the private keys of these certificates left out.
func (r *Replay) WithoutKeys(ids []ID) *Replay {
	next := r.Next(r.Recorded())
	for _, id := range ids {
		value := next.values[id]
		value.PrivateKey = ""
		next.values[id] = value
	}
	return next
}

// Without is Next with these values forgotten, so that they are made anew.
func (r *Replay) Without(ids []ID) *Replay {
	next := r.Next(r.Recorded())
	for _, id := range ids {
		next.forget(id)
		delete(next.live, id.call())
	}
	return next
}

func (r *Replay) forget(id ID) {
	delete(r.values, id)
	delete(r.states, id)
	delete(r.unsigned, id)
}

// Draw answers one call.
func (r *Replay) Draw(call Call) (Value, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	id := call.id()
	value, known := r.values[id]
	if !known {
		var err error
		if value, r.states[id], err = r.answerAnew(id, call); err != nil {
			r.forget(id)
			return Value{}, err
		}
		r.values[id] = value
	}
	if _, seen := r.calls[id]; !seen {
		r.calls[id] = call
		r.drawn = append(r.drawn, id)
	}
	return value, nil
}

func (r *Replay) answerAnew(id ID, call Call) (Value, State, error) {
	if value, found := r.standIn(id, call); found {
		return value, New, nil
	}
	if live, found := r.live[id.call()]; found && live.fits(call) {
		return live.valueFor(id, call), Adopted, nil
	}
	if ca, signs := call.signer(); signs && ca.Key == MissingKey {
		// Many charts draw certificates that they do not use, which is no reason to remake the CA.
		r.unsigned[id] = strings.TrimSpace(ca.Cert)
		made, err := call.selfSigned().make(r.now, true)
		return Value{ID: id, Text: made.Cert, PrivateKey: made.Key}, New, err
	}
	made, err := call.make(r.now, r.throwaway)
	return Value{ID: id, Text: made.Cert, PrivateKey: made.Key}, New, err
}

// KeylessSigners lists the CAs that must be remade, because the lock does not hold
// their key and a certificate that matters needs their signature. Until then that
// certificate is a stand-in, and the render is not fit to commit.
func (r *Replay) KeylessSigners(uses map[ID]Use) []ID {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	needed := map[string]bool{}
	for id, ca := range r.unsigned {
		needed[ca] = needed[ca] || uses[id].Matters
	}
	var signers []ID
	for id, value := range r.values {
		if id.Class() == Certificate && needed[strings.TrimSpace(value.Text)] {
			signers = append(signers, id)
		}
	}
	return signers
}

// Drawn lists the values that have been asked for, in order of first use.
func (r *Replay) Drawn() []Value {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	drawn := make([]Value, 0, len(r.drawn))
	for _, id := range r.drawn {
		if value, kept := r.values[id]; kept {
			drawn = append(drawn, value)
		}
	}
	return drawn
}

// All lists every value, whether or not it was asked for, in order of ID.
func (r *Replay) All() []Value {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.SortedFunc(maps.Values(r.values), func(a, b Value) int { return a.Compare(b.ID) })
}

// Recorded is All without the values that this run made or adopted.
func (r *Replay) Recorded() []Value {
	return slices.DeleteFunc(r.All(), func(value Value) bool { return r.State(value.ID) != Recorded })
}

// State says where one of the values is from.
func (r *Replay) State(id ID) State {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.states[id]
}

// Fork gives a throwaway replay to which all of these values count as recorded.
func (r *Replay) Fork() *Replay {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fork := NewReplay(nil, true)
	fork.values, fork.now = maps.Clone(r.values), r.now
	return fork
}
