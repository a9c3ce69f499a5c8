package generated

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

// The passwords of these tests. Each is one word.
const (
	pwA = "Aaaa1111aaaa"
	pwB = "Bbbb2222bbbb"
	pwZ = "Zzzz9999zzzz"
)

// manifest is an object with some data, given as keys and values in turn.
type manifest struct {
	kind, name string
	data       []string
}

func secret(name string, data ...string) manifest    { return manifest{"Secret", name, data} }
func configMap(name string, data ...string) manifest { return manifest{"ConfigMap", name, data} }

func indexOf(t *testing.T, manifests []manifest) *field.Index {
	t.Helper()
	var objects []*object.Object
	for _, m := range manifests {
		data := map[string]any{}
		for pair := range slices.Chunk(m.data, 2) {
			data[pair[0]] = pair[1]
		}
		section := map[string]string{"Secret": "stringData", "ConfigMap": "data"}[m.kind]
		fields := map[string]any{"apiVersion": "v1", "kind": m.kind, "metadata": map[string]any{"name": m.name}, section: data}
		objects = append(objects, check.Value(object.FromFields(fields))(t))
	}
	return field.NewIndex(objects)
}

// draw is a value that a render asked for, with what a trace would say of it.
type draw struct {
	// release is "web" unless it is set.
	release, key, args string
	text, privateKey   string
	// word is how the text shows in the manifests, if not as it is.
	word string
	// public is true if it is no secret, and unseen if it matters though no field shows it.
	public, unseen, adopted bool
}

func (d draw) id() ID { return ID{Release: cmp.Or(d.release, "web"), Key: d.key, Args: d.args} }

// random is a password drawn at a label.
func random(label, text string) draw {
	return draw{key: "s.yaml/" + label + "/randAlphaNum(12)", text: text}
}

func (d draw) shownAs(word string) draw {
	d.word = word
	return d
}

// named is the name of what random draws at a label.
func named(label string) string { return random(label, "").id().String() }

// render is one promotion's output, cluster and flags.
type render struct {
	manifests, live []manifest
	draws           []draw
	regenerate      []string
}

func renders(m manifest, draws ...draw) render { return render{manifests: []manifest{m}, draws: draws} }

func (r render) and(m manifest, draws ...draw) render {
	r.manifests, r.draws = append(slices.Clip(r.manifests), m), slices.Concat(r.draws, draws)
	return r
}

func (r render) against(live ...manifest) render {
	r.live = live
	return r
}

func (r render) regenerating(names ...string) render {
	r.regenerate = names
	return r
}

// folder is what earlier promotions have committed.
type folder struct {
	manifests []manifest
	lock      []Value
}

// promoted gives the folder after some promotions, all of which must pass.
func promoted(t *testing.T, history ...render) folder {
	t.Helper()
	var f folder
	for _, r := range history {
		verdict := f.judge(t, r)
		check.Equal(t, "the refusal of an earlier promotion", verdict.Refusal, nil)
		f = folder{manifests: r.manifests, lock: verdict.Values}
	}
	return f
}

func (f folder) judge(t *testing.T, r render) Verdict {
	t.Helper()
	return check.Value(Judge(f.evidence(t, r)))(t)
}

// evidence stands in for a trace: a value lands wherever a field has its word.
func (f folder) evidence(t *testing.T, r render) Evidence {
	t.Helper()
	e := Evidence{
		Committed: indexOf(t, f.manifests), Fresh: indexOf(t, r.manifests), Live: indexOf(t, r.live),
		Locked: f.lock, Regenerate: r.regenerate, Uses: map[ID]Use{}, Show: field.ID.String,
	}
	var err error
	e.Values, e.Regenerated, err = SplitRegenerated(f.lock, r.regenerate, e.Show)
	check.NoError(t, err)
	for _, value := range e.Values {
		e.Uses[value.ID] = Use{State: Recorded}
	}
	for _, d := range r.draws {
		use := Use{State: New, Secret: !d.public}
		if d.adopted {
			use.State = Adopted
		}
		if at := slices.IndexFunc(e.Values, func(value Value) bool { return value.ID == d.id() }); at >= 0 {
			check.Equal(t, "the replayed "+d.key, d.text, e.Values[at].Text)
			use.State = Recorded
		} else {
			e.Values = append(e.Values, Value{ID: d.id(), Text: d.text, PrivateKey: d.privateKey})
		}
		textLands := land(&e, Part{ID: d.id()}, cmp.Or(d.word, d.text))
		keyLands := land(&e, Part{ID: d.id(), PrivateKey: true}, d.privateKey)
		use.Matters = textLands || keyLands || d.unseen
		e.Uses[d.id()] = use
	}
	slices.SortFunc(e.Values, func(a, b Value) int { return a.Compare(b.ID) })
	return e
}

func land(e *Evidence, part Part, word string) (lands bool) {
	for _, o := range e.Fresh.Objects() {
		for _, path := range slices.Sorted(maps.Keys(e.Fresh.Texts(o.ID))) {
			slot, found := e.Fresh.Find(field.ID{Object: o.ID, Path: path}, field.Normal(word))
			if !found {
				continue
			}
			lands = true
			if at := slices.IndexFunc(e.Landings, func(l Landing) bool { return l.Slot == slot }); at >= 0 {
				e.Landings[at].From = append(e.Landings[at].From, part)
			} else {
				e.Landings = append(e.Landings, Landing{Slot: slot, From: []Part{part}})
			}
		}
	}
	return lands
}

// textsOf gives each value's text by its name.
func textsOf(values []Value) map[string]string {
	texts := map[string]string{}
	for _, value := range values {
		texts[value.ID.String()] = value.Text
	}
	return texts
}

// checkLines wants one line for each part, with that part in it and no password.
func checkLines(t *testing.T, what string, lines []string, parts ...string) {
	t.Helper()
	if len(lines) != len(parts) {
		t.Fatalf("%s:\n got %q\nwant lines with %q", what, lines, parts)
	}
	for i, line := range lines {
		check.Contains(t, line, parts[i])
		if slices.ContainsFunc([]string{pwA, pwB, pwZ}, func(password string) bool { return strings.Contains(line, password) }) {
			t.Fatalf("%s shows a password: %s", what, line)
		}
	}
}
