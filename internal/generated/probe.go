package generated

import (
	"cmp"
	"slices"
	"strings"
)

// probe is what a tape knows of the render that it probes.
type probe struct {
	// drawn are the values that the probed render drew, the last first.
	drawn []Value
	// fed were asked for with other arguments, and lent under other range items.
	fed, lent []ID
}

// Probe gives a fork for learning what a change of input moves. Its replaced
// values answer differently, and nothing is remade because of that.
func (t *Tape) Probe(replaced ...Value) *Tape {
	fork := t.Fork()
	fork.probe = &probe{drawn: t.Drawn()}
	slices.Reverse(fork.probe.drawn)
	for _, value := range replaced {
		fork.values[value.ID] = value
	}
	return fork
}

// standIn answers a call that the probe has changed with what the probed render
// got, so that only what gives the changed input away moves.
func (t *Tape) standIn(id ID, call Call) (Value, bool) {
	if t.probe == nil {
		return Value{}, false
	}
	var value Value
	if at := slices.IndexFunc(t.probe.drawn, func(drawn Value) bool { return drawn.Release == id.Release && drawn.Key == id.Key }); at >= 0 {
		value = t.probe.drawn[at]
	} else if value = t.otherItem(id); value.Key == "" {
		return Value{}, false
	}
	value = t.values[value.ID]
	if value.Args != id.Args {
		t.probe.fed = append(t.probe.fed, value.ID)
		if id.Class() == Derived {
			value.Text = Scramble(value.Text)
		} else if strings.HasSuffix(call.Function, "WithKey") {
			value.PrivateKey = Scramble(value.PrivateKey)
		}
	}
	return value, true
}

// otherItem lends the value of a range item that has not come up. A probe keeps
// the length of what it changes, which tells the items apart.
func (t *Tape) otherItem(id ID) Value {
	var first, sameLength Value
	for _, value := range t.probe.drawn {
		if _, asked := t.calls[value.ID]; !asked && value.WithoutItems() == id.WithoutItems() && !slices.Contains(t.probe.lent, value.ID) {
			if first = value; len(value.Key) == len(id.Key) {
				sameLength = value
			}
		}
	}
	lent := cmp.Or(sameLength.ID, first.ID)
	t.probe.lent = append(t.probe.lent, lent)
	return t.values[lent]
}

// Touched lists, for a probe, the values whose arguments it changed, and those
// whose keys it changed.
func (t *Tape) Touched() (arguments, keys []ID) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.probe.fed), slices.DeleteFunc(slices.Clone(t.probe.lent), func(id ID) bool {
		_, asked := t.calls[id]
		return asked || id == ID{}
	})
}
