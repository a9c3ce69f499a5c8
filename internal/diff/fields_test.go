package diff

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/tool"
)

func fieldsOf(document string) map[string]any {
	return object.FromYAML(object.ID{}, "", []byte(document)).Fields()
}

func describe(fields []Field) string {
	var lines []string
	for _, f := range fields {
		kind := string(f.Kind)
		if f.Reordered {
			kind = "reordered"
		}
		lines = append(lines, fmt.Sprintf("%s %s %v %v", f.Path, kind, f.Old, f.New))
	}
	return strings.Join(lines, "; ")
}

func TestFields(t *testing.T) {
	for _, c := range []struct{ name, old, new, want string }{
		{"key order", `{a: 1, b: 2}`, `{b: 2, a: 1}`, ""},
		{"sorted keys", `{b: 1, c: 1}`, `{a: 1, b: 2}`, "a added <nil> 1; b changed 1 2; c removed 1 <nil>"},
		{"string and number", `{a: "1"}`, `{a: 1}`, "a changed 1 1"},
		{"null and missing", `{a: null}`, `{}`, "a removed <nil> <nil>"},
		{"empty and missing", `{}`, `{a: {}}`, "a added <nil> map[]"},
		{"empty map and list", `{a: []}`, `{a: {}}`, "a changed [] map[]"},
		{"dotted key", `{l: {a.b/c: p}}`, `{l: {a.b/c: q}}`, `l["a.b/c"] changed p q`},
		{"item by name", `{c: [{name: web, i: 1}]}`, `{c: [{name: init}, {name: web, i: 2}]}`,
			"c[name=init] added <nil> map[name:init]; c[name=web].i changed 1 2"},
		{"first item", `{c: []}`, `{c: [{name: web}]}`, "c[name=web] added <nil> map[name:web]"},
		{"one volume mounted twice", `{m: [{name: v, mountPath: /a}, {name: v, mountPath: /b, ro: 1}]}`,
			`{m: [{name: v, mountPath: /a}, {name: v, mountPath: /b, ro: 2}]}`, "m[mountPath=/b].ro changed 1 2"},
		{"port", `{p: [{port: 80, t: 1}]}`, `{p: [{port: 80, t: 2}]}`, "p[port=80].t changed 1 2"},
		{"repeated name", `{e: [{name: A, v: 1}, {name: A, v: 2}]}`, `{e: [{name: A, v: 1}, {name: A, v: 3}]}`, "e[1].v changed 2 3"},
		{"reordered env", `{e: [{name: A}, {name: B}, {name: C}]}`, `{e: [{name: C}, {name: A}, {name: B}]}`, "e reordered [A B C] [C A B]"},
		{"reordered and changed", `{e: [{name: A, v: 1}, {name: B}]}`, `{e: [{name: B}, {name: A, v: 2}]}`,
			"e[name=A].v changed 1 2; e reordered [A B] [B A]"},
		{"reordered scalars", `{a: [p, q, r]}`, `{a: [r, q, p]}`, "a reordered [p q r] [r q p]"},
		{"inserted argument", `{a: [p, q, r]}`, `{a: [p, z, q, r]}`, "a[1] added <nil> z"},
		{"edits at both ends", `{a: [o, p, q, r]}`, `{a: [p, q, s]}`, "a[0] removed o <nil>; a[2] changed r s"},
	} {
		if got := describe(Fields(fieldsOf(c.old), fieldsOf(c.new))); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestNumbersCompareByExactValue(t *testing.T) {
	for _, c := range []struct {
		a, b any
		want bool
	}{
		{int64(1), 1.0, true}, {1, int64(1), true}, {json.Number("1.0"), int64(1), true}, {0.5, json.Number("5e-1"), true},
		{int64(1 << 53), float64(1 << 53), true}, {int64(1<<53 + 1), float64(1 << 53), false},
		{int64(1), 1.5, false}, {int64(1), "1", false}, {"1", json.Number("1"), false}, {int64(0), nil, false}, {false, int64(0), false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("Equal(%#v, %#v) is not %v both ways", c.a, c.b, c.want)
		}
	}
}

// randomValue draws from few enough choices that equal and nearly equal values are common.
func randomValue(r *rand.Rand, depth int) any {
	scalars := []any{nil, "", "a", "b", "1", int64(1), 1.0, 1.5, true, "a]", `"a"`}
	keys := []string{"name", "name", "port", "a", "a.a", "", "[0]", "0"}
	switch choice := r.IntN(4); {
	case depth == 0 || choice == 0:
		return scalars[r.IntN(len(scalars))]
	case choice == 1:
		fields := map[string]any{}
		for range r.IntN(4) {
			fields[keys[r.IntN(len(keys))]] = randomValue(r, depth-1)
		}
		return fields
	default:
		items := []any{}
		for range r.IntN(5) {
			item := randomValue(r, depth-1)
			if choice == 2 {
				item = map[string]any{"name": randomValue(r, 0), "a": item}
			}
			items = append(items, item)
		}
		return items
	}
}

func mutate(r *rand.Rand, value any) any {
	if r.IntN(25) == 0 {
		return randomValue(r, 1)
	}
	switch value := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for _, key := range []string{"name", "port", "a", "a.a", "", "[0]", "0"} {
			if child, ok := value[key]; ok && r.IntN(30) > 0 {
				copied[key] = mutate(r, child)
			}
		}
		return copied
	case []any:
		copied := []any{}
		for _, item := range value {
			for range []int{0, 2, 1}[min(r.IntN(30), 2)] {
				copied = append(copied, mutate(r, item))
			}
		}
		if r.IntN(6) == 0 {
			r.Shuffle(len(copied), reflect.Swapper(copied))
		}
		return copied
	}
	return value
}

func TestFieldsAreEmptyExactlyWhenTheJSONIsEqual(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	r := rand.New(rand.NewPCG(1, 2))
	outcomes := map[bool]int{}
	for range 30000 {
		value := randomValue(r, 3)
		old, new := map[string]any{"a": value}, map[string]any{"a": mutate(r, value)}
		before, _ := json.Marshal(old)
		after, _ := json.Marshal(new)
		same := slices.Equal(before, after)
		outcomes[same]++
		fields := Fields(old, new)
		if (len(fields) == 0) != same || Equal(old, new) != same {
			t.Fatalf("%s and %s give %q", before, after, describe(fields))
		}
		leavesOfNew := map[string]any{}
		Leaves(new, func(path Path, value any) {
			if _, seen := leavesOfNew[path.String()]; seen {
				t.Fatalf("two fields of %s have the path %s", after, path)
			}
			leavesOfNew[path.String()] = value
		})
		for _, f := range fields {
			if f.Kind == Removed || f.Reordered {
				continue
			}
			LeavesAt(f.Path, f.New, func(path Path, value any) {
				if leaf, ok := leavesOfNew[path.String()]; !ok || !Equal(leaf, value) {
					t.Fatalf("%s and %s: Leaves has no %s", before, after, path)
				}
			})
		}
	}
	if outcomes[true] < 5000 || outcomes[false] < 5000 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

func TestListsTooLongToAlignStillDiffer(t *testing.T) {
	var old, new []any
	for i := range 2000 {
		old, new = append(old, float64(i)), append(new, float64(i+1))
	}
	if got := Fields(map[string]any{"a": old}, map[string]any{"a": new}); len(got) != 2000 {
		t.Errorf("got %d differences", len(got))
	}
}

func TestHasPrefix(t *testing.T) {
	path := append(Keys("data"), Step{IsItem: true})
	if !path.HasPrefix("data") || path.HasPrefix("dat") || path.HasPrefix("data", "") || path.HasPrefix("data", "a", "b") {
		t.Error("HasPrefix must match whole map keys only")
	}
}

func TestObjects(t *testing.T) {
	named := func(name, document string) *object.Object {
		return object.FromYAML(object.ID{Kind: "K", Name: name}, "v1", []byte(document))
	}
	type list = []*object.Object
	a1, a2, b := named("a", "v: 1"), named("a", "v: 2"), named("b", "v: 1")
	for _, c := range []struct {
		name     string
		old, new list
		want     string
	}{
		{"equal text is not decoded", list{named("a", "{")}, list{named("a", "{")}, ""},
		{"comments and order", list{a1, b}, list{b, named("a", "# note\n{v: 1.0}")}, ""},
		{"changed", list{a1}, list{b, a2}, "a changed v changed 1 2|b added |"},
		{"removed", list{a1, b}, list{a1}, "b removed |"},
		{"a second copy", list{a1, a1}, list{a1}, "a removed |"},
		{"a second copy that differs", list{a1}, list{a2, a1}, "a added |"},
		{"copies on both sides", list{a1, a2}, list{a2, a1}, ""},
		{"copies that differ", list{a1, a1}, list{a1, a2}, "a changed v changed 1 2|"},
	} {
		got := ""
		for _, change := range Objects(c.old, c.new) {
			got += fmt.Sprintf("%s %s %s|", change.ID.Name, change.Kind, describe(change.Fields))
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func BenchmarkObjects(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		objects := make([]*object.Object, n)
		for i := range objects {
			objects[i] = object.FromYAML(object.ID{Name: fmt.Sprint(i)}, "v1", []byte(strings.Repeat("# text\n", 300)))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				Objects(objects, objects)
			}
		})
	}
}
