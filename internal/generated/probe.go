package generated

import (
	"cmp"
	"maps"
	"slices"
)

// probe is what a replay knows of the render that it probes.
type probe struct {
	// drawn are the values that the probed render drew, the last first, and calls are how it asked for them.
	drawn  []ID
	byCall map[ID]ID
	calls  map[ID]Call
	// fed were asked for with other arguments, and lent to other range items.
	fed  map[ID]string
	lent map[ID]bool
}

// Probe gives a fork for learning what a change of input moves. Its replaced
// values answer differently, and nothing is remade because of that.
func (r *Replay) Probe(replaced ...Value) *Replay {
	fork := r.Fork()
	p := &probe{byCall: map[ID]ID{}, fed: map[ID]string{}, lent: map[ID]bool{}}
	for _, value := range r.Drawn() {
		p.drawn, p.byCall[value.call()] = append(p.drawn, value.ID), value.ID
	}
	slices.Reverse(p.drawn)
	r.mutex.Lock()
	p.calls = maps.Clone(r.calls)
	r.mutex.Unlock()
	for _, value := range replaced {
		fork.values[value.ID] = value
	}
	fork.probe = p
	return fork
}

// standIn answers a call that the probe has changed with what the probed render
// got, so that only what gives the changed input away moves.
func (r *Replay) standIn(id ID, call Call) (Value, bool) {
	if r.probe == nil {
		return Value{}, false
	}
	original, found := r.probe.byCall[id.call()]
	if !found {
		if original, found = r.otherItem(id); !found {
			return Value{}, false
		}
	}
	value := r.values[original]
	if original.Args == id.Args {
		return value, true
	}
	r.probe.fed[original] = id.Args
	if id.Class() == Derived {
		value.Text = Scramble(value.Text)
	} else if call.givenKey() != r.probe.calls[original].givenKey() {
		value.PrivateKey = Scramble(value.PrivateKey)
	}
	return value, true
}

// otherItem lends the value of a range item that has not come up. A probe keeps
// the length of what it changes, which tells the items apart.
func (r *Replay) otherItem(id ID) (ID, bool) {
	var first, sameLength ID
	for _, other := range r.probe.drawn {
		if _, asked := r.calls[other]; asked || r.probe.lent[other] || other.WithoutItems() != id.WithoutItems() {
			continue
		}
		first = other
		if len(other.Key) == len(id.Key) {
			sameLength = other
		}
	}
	lent := cmp.Or(sameLength, first)
	if lent != (ID{}) {
		r.probe.lent[lent] = true
	}
	return lent, lent != ID{}
}

// Fed gives, for a probe, the values whose arguments it changed, with a digest of the new ones.
func (r *Replay) Fed() map[ID]string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.probe.fed)
}

// Relabelled lists, for a probe, the values whose keys it changed.
func (r *Replay) Relabelled() []ID {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(r.probe.lent)), func(id ID) bool {
		_, asked := r.calls[id]
		return asked
	})
}
