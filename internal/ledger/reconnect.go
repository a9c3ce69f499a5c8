package ledger

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/secrets"
)

// reconnect follows values whose place in the chart has changed. A call that now
// fills a field gets the recorded value that used to, if only one such could.
func (r *review) reconnect() bool {
	moved := map[generated.ID]generated.ID{}
	for _, taker := range r.tape.All() {
		for _, donors := range r.candidates(taker) {
			if len(donors) != 1 {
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

// candidates gives the possible donors by each thing that is known of the taker.
func (r *review) candidates(taker generated.Value) [][]generated.Value {
	moves := r.arrivals(taker)
	if r.tape.IsNew(taker.ID) {
		if r.isRegenerated(taker) || !r.outcome.Trace.Reach[taker.ID].Matters {
			return nil
		}
		// The field may be coming back after a time away.
		moves = r.moves(taker.ID)
	}
	var all [][]generated.Value
	for _, move := range moves {
		// Unrelated values share a checksum.
		if !move.Checksum {
			all = append(all, r.donors(taker, move))
		}
	}
	if len(all) > 0 || !r.tape.IsNew(taker.ID) {
		return all
	}
	// No field shows it, as with a CA's key. It can follow one of which that was true as well.
	unseen := slices.DeleteFunc(slices.Clone(r.values), func(donor generated.Value) bool {
		return donor.Release != taker.Release || !alike(taker, donor) || donor.Idle || r.outcome.Trace.Reach[donor.ID].Matters ||
			!slices.Equal(donor.Fields, r.fieldsOf(taker.ID))
	})
	return [][]generated.Value{labelledLike(taker, unseen), unseen}
}

func labelledLike(value generated.Value, others []generated.Value) []generated.Value {
	return slices.DeleteFunc(slices.Clone(others), func(other generated.Value) bool { return labelsOf(other) != labelsOf(value) })
}

func (r *review) donors(taker generated.Value, move secrets.Move) []generated.Value {
	if ousted := r.ousted(taker, move); len(ousted) > 0 {
		return ousted
	}
	field := move.String()
	old, existed := r.committed.of(move.Object)[move.Path]
	donors := slices.DeleteFunc(slices.Clone(r.values), func(donor generated.Value) bool {
		// An idle value that the commit does not show there has been replaced since.
		stale := existed && donor.Idle && !shows(old, donor)
		inUse := !existed && r.outcome.Trace.Reach[donor.ID].Matters
		return !alike(taker, donor) || !slices.Contains(donor.Fields, field) || r.reaches(donor.ID, field) || stale || inUse
	})
	rivals := slices.DeleteFunc(r.tape.All(), func(other generated.Value) bool {
		arrives := func(arrival secrets.Move) bool { return arrival.Field == move.Field }
		return other.ID == taker.ID || !alike(taker, other) || !r.reaches(other.ID, field) || (existed && !slices.ContainsFunc(r.arrivals(other), arrives))
	})
	if len(donors) == 1 && len(rivals) == 0 {
		return donors
	}
	// Several share the field, as in a config file. If only the template's name changed, their labels tell them apart.
	if len(labelledLike(taker, rivals)) > 0 {
		return nil
	}
	return labelledLike(taker, donors)
}

var templateName = regexp.MustCompile(`^.*?\.(?:yaml|yml|tpl|json)/`)

func labelsOf(value generated.Value) string { return templateName.ReplaceAllString(value.Key, "") }

// isRegenerated reports whether the value takes the place of one that was dropped on request.
func (r *review) isRegenerated(value generated.Value) bool {
	return slices.ContainsFunc(r.regenerated, func(old generated.Value) bool {
		return r.tape.IsNew(value.ID) && ((old.Release == value.Release && old.Key == value.Key) || (old.Function() == value.Function() &&
			slices.ContainsFunc(old.Fields, func(field string) bool { return isSecretData(field) && r.reaches(value.ID, field) }) &&
			!slices.ContainsFunc(r.tape.Drawn(), func(other generated.Value) bool { return other.Release == old.Release && other.Key == old.Key })))
	})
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
