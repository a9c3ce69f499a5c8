package property_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// This file has what people do between two promotions.

// world is all that a promotion reads.
type world struct {
	chart
	// live is what the cluster's Secrets hold, and committed what the last promotion's do.
	live, committed map[place]string
}

func (w world) clone() world {
	w.chart = w.chart.clone()
	return w
}

// edit is followed by one promotion.
type edit struct {
	what  string
	apply func(*world)
}

// change gives edits to promote one after another, or none if it does not suit the world.
type change func(r *rand.Rand, w world) []edit

// changes has some twice, since they suit few worlds.
var changes = []change{
	renameFile, splitFile, renameSecret, switchSection,
	renameVariable, renameKey, renameSecretAndKey,
	reshape, editNeighbour, addField,
	toggle, toggle, changeWhileOff,
	insertItem, insertItem, reorderItems, reorderItems, removeItem, replaceItem, removeItemAndBringItBack,
	copyOutside, addOutside, addOutside,
	applyCommit, applyCommit, emptyCluster,
}

// randomEdits also gives the number of changes that each edit makes.
func randomEdits(r *rand.Rand, w world) ([]edit, int) {
	edits := oneChange(r, w)
	if len(edits) > 1 || !oneIn(r, 5) {
		return edits, 1
	}
	first, between := edits[0], w.clone()
	first.apply(&between)
	second := oneChange(r, between)[0]
	return one(first.what+", and "+second.what, func(w *world) {
		first.apply(w)
		second.apply(w)
	}), 2
}

func oneChange(r *rand.Rand, w world) []edit {
	for {
		if edits := pick(r, changes)(r, w); len(edits) > 0 {
			return edits
		}
	}
}

func one(what string, apply func(*world)) []edit { return []edit{{what, apply}} }

// editField changes a field that suits, if there is one.
func editField(r *rand.Rand, w world, suits func(field) bool, what string, apply func(*world, *field)) []edit {
	i := pickField(r, w, suits)
	if i < 0 {
		return nil
	}
	return []edit{fieldEdit(w, i, what, apply)}
}

func fieldEdit(w world, i int, what string, apply func(*world, *field)) edit {
	f := w.fields[i]
	return edit{fmt.Sprintf("%s: %s (%s, %s)", what, f.id, f.layout.name, f.encoding), func(w *world) { apply(w, &w.fields[i]) }}
}

// pickField gives an index, or -1 if no field suits.
func pickField(r *rand.Rand, w world, suits func(field) bool) int {
	for _, i := range r.Perm(len(w.fields)) {
		if suits(w.fields[i]) {
			return i
		}
	}
	return -1
}

func anyField(field) bool    { return true }
func isEnabled(f field) bool { return f.enabled }
func isList(f field) bool    { return f.enabled && len(f.items) > 0 }
func hasSeveral(f field) bool {
	return f.enabled && len(f.items) > 1
}

func renameFile(r *rand.Rand, w world) []edit {
	old := pick(r, w.secrets).file
	return one("rename "+old, func(w *world) {
		name := w.newName("file")
		for i, s := range w.secrets {
			if s.file == old {
				w.secrets[i].file = name
			}
		}
	})
}

func splitFile(r *rand.Rand, w world) []edit {
	i := r.IntN(len(w.secrets))
	return one("move "+w.secrets[i].name+" to a file of its own", func(w *world) { w.secrets[i].file = w.newName("file") })
}

func renameSecret(r *rand.Rand, w world) []edit {
	i := r.IntN(len(w.secrets))
	return one("rename "+w.secrets[i].name, func(w *world) { w.secrets[i].name = w.newName("secret") })
}

func switchSection(r *rand.Rand, w world) []edit {
	i := r.IntN(len(w.secrets))
	return one("switch between data and stringData in "+w.secrets[i].name, func(w *world) { w.secrets[i].underData = !w.secrets[i].underData })
}

func renameVariable(r *rand.Rand, w world) []edit {
	hasVariable := func(f field) bool { return f.variable != "" }
	return editField(r, w, hasVariable, "rename the variable", func(w *world, f *field) { f.variable = w.newName("variable") })
}

func renameKey(r *rand.Rand, w world) []edit {
	return editField(r, w, anyField, "rename the key", func(w *world, f *field) { f.key = w.newName("key") })
}

func renameSecretAndKey(r *rand.Rand, w world) []edit {
	return editField(r, w, isEnabled, "rename the Secret and the key", func(w *world, f *field) {
		w.secrets[f.secret].name, f.key = w.newName("secret"), w.newName("key")
	})
}

func reshape(r *rand.Rand, w world) []edit {
	return []edit{reshapeField(r, w, r.IntN(len(w.fields)))}
}

func reshapeField(r *rand.Rand, w world, i int) edit {
	was := w.fields[i]
	if oneIn(r, 3) {
		// A hash outside a Secret would pass for a checksum.
		unfit := func(e encoding) bool { return e == was.encoding || (e == hashed && was.leak != noLeak) }
		next := pick(r, slices.DeleteFunc(slices.Clone(encodings), unfit))
		return fieldEdit(w, i, "change the encoding to "+string(next), func(_ *world, f *field) { f.encoding = next })
	}
	next := pick(r, slices.DeleteFunc(slices.Clone(lengths), func(length int) bool { return length == was.length }))
	return fieldEdit(w, i, "change the length", func(_ *world, f *field) { f.length = next })
}

func editNeighbour(r *rand.Rand, w world) []edit {
	return editField(r, w, isEnabled, "change the host beside the password", func(w *world, f *field) { f.host = w.newName("host") })
}

func addField(r *rand.Rand, w world) []edit {
	f := w.randomField(r)
	if f.variable == "" {
		// Beside an idle draw that is written alike, it would be that draw under a new name.
		f.secret = len(w.secrets)
		w.secrets = append(slices.Clone(w.secrets), secret{name: w.newName("secret"), file: w.newName("file")})
	}
	return addition("add a field", w, f)
}

func addOutside(r *rand.Rand, w world) []edit {
	f := w.randomField(r)
	for f.layout.list != single || f.readBack || f.encoding == hashed {
		f = w.randomField(r)
	}
	f.variable, f.leak, f.onlyLeaked = w.newName("variable"), pick(r, leaks), true
	return addition("add a password that is only in a "+string(f.leak), w, f)
}

// addition takes the world that gave the field its names and its Secret.
func addition(what string, named world, f field) []edit {
	return one(fmt.Sprintf("%s: %s (%s, %s)", what, f.id, f.layout.name, f.encoding), func(w *world) {
		w.chart = named.chart.clone()
		w.fields = append(w.fields, f)
	})
}

func copyOutside(r *rand.Rand, w world) []edit {
	to := pick(r, leaks)
	canLeak := func(f field) bool { return f.variable != "" && f.encoding != hashed && f.leak == noLeak }
	return editField(r, w, canLeak, "copy the password to a "+string(to), func(_ *world, f *field) { f.leak = to })
}

func turn(_ *world, f *field) { f.enabled = !f.enabled }

func toggle(r *rand.Rand, w world) []edit {
	i := r.IntN(len(w.fields))
	what := "turn on"
	if w.fields[i].enabled {
		what = "turn off"
	}
	return []edit{fieldEdit(w, i, what, turn)}
}

func turnOffAndOn(r *rand.Rand, w world) []edit {
	i := pickField(r, w, isEnabled)
	if i < 0 {
		return nil
	}
	return []edit{fieldEdit(w, i, "turn off", turn), fieldEdit(w, i, "turn on", turn)}
}

func changeWhileOff(r *rand.Rand, w world) []edit {
	i := pickField(r, w, isEnabled)
	if i < 0 {
		return nil
	}
	between := pick(r, []edit{reshapeField(r, w, i), reshapeField(r, w, i), renameFile(r, w)[0], renameSecret(r, w)[0]})
	return []edit{fieldEdit(w, i, "turn off", turn), between, fieldEdit(w, i, "turn on", turn)}
}

func insertItem(r *rand.Rand, w world) []edit {
	at := r.IntN(2)
	return editField(r, w, isList, "insert an item", func(w *world, f *field) { f.items = slices.Insert(f.items, at, w.newName("user")) })
}

func reorderItems(r *rand.Rand, w world) []edit {
	return editField(r, w, hasSeveral, "reverse the items", func(_ *world, f *field) { slices.Reverse(f.items) })
}

func dropFirst(_ *world, f *field) { f.items = f.items[1:] }

func removeItem(r *rand.Rand, w world) []edit {
	return editField(r, w, hasSeveral, "remove the first item", dropFirst)
}

func replaceItem(r *rand.Rand, w world) []edit {
	return editField(r, w, isList, "replace the first item", func(w *world, f *field) { f.items[0] = w.newName("user") })
}

func removeItemAndBringItBack(r *rand.Rand, w world) []edit {
	i := pickField(r, w, hasSeveral)
	if i < 0 {
		return nil
	}
	first := w.fields[i].items[0]
	return []edit{
		fieldEdit(w, i, "remove the first item", dropFirst),
		fieldEdit(w, i, "bring "+first+" back", func(_ *world, f *field) { f.items = append(f.items, first) }),
	}
}

func applyCommit(_ *rand.Rand, w world) []edit {
	if maps.Equal(w.live, w.committed) {
		return nil
	}
	return one("apply the commit", func(w *world) { w.live = w.committed })
}

func emptyCluster(_ *rand.Rand, w world) []edit {
	if len(w.live) == 0 {
		return nil
	}
	return one("empty the cluster", func(w *world) { w.live = nil })
}
