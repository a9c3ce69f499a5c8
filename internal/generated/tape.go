package generated

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// ErrNoSigningKey stops a render that must sign with a CA whose key the lock
// does not hold. The tape has forgotten that CA, so the next render remakes it.
var ErrNoSigningKey = errors.New("a certificate must be signed by a CA whose key was not kept")

// Tape answers a stage's calls: with the recorded value where there is one,
// else with a new one that it then repeats.
type Tape struct {
	// A render that timed out may still be drawing while its stage is reported.
	mutex  sync.Mutex
	values map[ID]Value
	isNew  map[ID]bool
	calls  map[ID]Call
	drawn  []ID
	remade []Value

	now       time.Time
	throwaway bool
	// probe is nil on a tape that is not one.
	probe *probe
}

// NewTape replays recorded. With throwaway, new values are cheap to make and
// not fit to commit.
func NewTape(recorded []Value, throwaway bool) *Tape {
	t := &Tape{values: map[ID]Value{}, isNew: map[ID]bool{}, calls: map[ID]Call{}, now: time.Now(), throwaway: throwaway}
	for _, value := range recorded {
		t.values[value.ID] = value
	}
	return t
}

// Reuse takes new values that an earlier tape made, which saves making them
// again. They still count as new, and a recorded value wins over them.
func (t *Tape) Reuse(made []Value) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, value := range made {
		if _, recorded := t.values[value.ID]; !recorded {
			t.values[value.ID], t.isNew[value.ID] = value, true
		}
	}
}

// Draw answers one call.
func (t *Tape) Draw(call Call) (Value, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	id := call.id()
	value, known := t.values[id]
	if !known {
		var err error
		if value, err = t.miss(id, call); err != nil {
			return Value{}, err
		}
		t.values[id], t.isNew[id] = value, true
	}
	if _, seen := t.calls[id]; !seen {
		t.calls[id] = call
		t.drawn = append(t.drawn, id)
	}
	return value, nil
}

func (t *Tape) miss(id ID, call Call) (Value, error) {
	if value, found := t.standIn(id, call); found {
		return value, nil
	}
	for _, arg := range call.Args {
		if ca, isCA := arg.(Pair); isCA && ca.Key == MissingKey {
			t.forgetCertificate(ca.Cert)
			return Value{}, ErrNoSigningKey
		}
	}
	made, err := call.make(t.now, t.throwaway)
	return Value{ID: id, Text: made.Cert, PrivateKey: made.Key}, err
}

func (t *Tape) forgetCertificate(text string) {
	for id, value := range t.values {
		if value.Text == text {
			t.remade = append(t.remade, value)
			delete(t.values, id)
		}
	}
}

// Remade lists the CAs that were forgotten for want of their key.
func (t *Tape) Remade() []Value {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.remade)
}

// Drawn lists the values that have been asked for, in order of first use.
func (t *Tape) Drawn() []Value {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	drawn := make([]Value, 0, len(t.drawn))
	for _, id := range t.drawn {
		if value, kept := t.values[id]; kept {
			drawn = append(drawn, value)
		}
	}
	return drawn
}

// All lists every value, recorded or new, in order of ID.
func (t *Tape) All() []Value {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.SortedFunc(maps.Values(t.values), func(a, b Value) int { return a.Compare(b.ID) })
}

// IsNew reports whether the tape made the value itself.
func (t *Tape) IsNew(id ID) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.isNew[id]
}

// Fork gives a throwaway tape with the same values and nothing drawn yet.
func (t *Tape) Fork() *Tape {
	fork := NewTape(t.All(), true)
	fork.now = t.now
	return fork
}
