package drift

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// owners is all of an object's managedFields as one tree. Its shape also shows
// which lists the server merges by key, and which values it replaces whole.
type owners struct {
	managers []*manager
	// children are keyed as in FieldsV1: "f:name", `k:{"name":"web"}` or `v:"a"`.
	children map[string]*owners
	// identity is a list item's key fields, or the item itself in a set.
	identity any
}

// readOwners gives nil for an object whose fields are not tracked.
func readOwners(live map[string]any) *owners {
	entries := object.List(live, "metadata", "managedFields")
	if len(entries) == 0 {
		return nil
	}
	tree, largest, mostFields := &owners{}, &manager{}, 0
	for _, item := range entries {
		entry := asMap(item)
		m := &manager{
			name: object.Text(entry, "manager"), time: object.Text(entry, "time"),
			subresource: object.Text(entry, "subresource"), applies: entry["operation"] == "Apply",
		}
		if m.name == "before-first-apply" || m.name == dryRunManager {
			m = &manager{} // These stand for a writer that nobody recorded.
		}
		fields := object.Map(entry, "fieldsV1")
		if len(fields) == 0 {
			continue
		}
		if count := tree.add(fields, m); count > mostFields && m.subresource == "" && mayHaveCreated(fields, live) {
			largest, mostFields = m, count
		}
		// An apply owns the stringData that it sent, not the data that it became.
		if sent := asMap(fields["f:stringData"]); sent != nil && object.IDOf(live).IsSecret() {
			tree.add(map[string]any{"f:data": sent}, m)
		}
	}
	largest.largest = true
	return tree
}

// mayHaveCreated tells a custom resource's creator, who owns its spec as such,
// from someone who only added more fields than a small one had.
func mayHaveCreated(fields, live map[string]any) bool {
	isBuiltin := cluster.IsBuiltin(object.Text(live, "apiVersion"), object.Text(live, "kind"))
	return isBuiltin || live["spec"] == nil || object.Get(fields, "f:spec", ".") != nil
}

func (o *owners) add(fields map[string]any, m *manager) (count int) {
	if _, ownsItself := fields["."]; ownsItself || len(fields) == 0 {
		o.managers = append(o.managers, m)
		count++
	}
	for key, below := range fields {
		if key == "." {
			continue
		}
		child := o.children[key]
		if child == nil {
			child = &owners{}
			if strings.HasPrefix(key, "k:") || strings.HasPrefix(key, "v:") {
				_ = json.Unmarshal([]byte(key[2:]), &child.identity)
			}
			if o.children == nil {
				o.children = map[string]*owners{}
			}
			o.children[key] = child
		}
		count += child.add(asMap(below), m)
	}
	return count
}

// place is a position in the tree. Its node is nil where nobody owns anything.
type place struct {
	node *owners
	// inWhole is true below a value that is owned and replaced as a whole.
	inWhole bool
}

func (o *owners) root() place { return place{node: o} }

func (p place) isWhole() bool { return p.node != nil && len(p.node.children) == 0 }

func (p place) field(key string) place {
	switch {
	case p.node == nil:
		return p
	case p.isWhole():
		return place{node: p.node, inWhole: true}
	}
	return place{node: p.node.children["f:"+key]}
}

func (p place) item(item any) place {
	if p.node == nil || p.isWhole() {
		return p.field("")
	}
	for _, child := range p.node.children {
		if child.identity != nil && sameItem(child.identity, child.identity, item) {
			return place{node: child}
		}
	}
	return place{}
}

// listIdentity gives one item's identity if the server merges this list, else nil.
func (p place) listIdentity() any {
	if p.node != nil {
		for _, child := range p.node.children {
			return child.identity
		}
	}
	return nil
}

// sameItem compares two items on the key fields that sample has. A key that one
// leaves out has a default, which only for a port's protocol is known here.
func sameItem(sample, a, b any) bool {
	keys := asMap(sample)
	if keys == nil {
		return diff.Equal(a, b)
	}
	for key := range keys {
		one, other := asMap(a)[key], asMap(b)[key]
		if one == nil {
			one, other = other, one
		}
		if other == nil && (key != "protocol" || one == nil || one == "TCP") {
			continue
		}
		if !diff.Equal(one, other) {
			return false
		}
	}
	return true
}

// pairItems gives, for each item, the index of its match among others, or -1.
func pairItems(sample any, items, others []any) []int {
	pairs, taken := make([]int, len(items)), make([]bool, len(others))
	for i, item := range items {
		pairs[i] = -1
		for j, other := range others {
			if !taken[j] && sameItem(sample, item, other) {
				pairs[i], taken[j] = j, true
				break
			}
		}
	}
	return pairs
}

// author is the likeliest manager of the value here, or nil.
func (p place) author() *manager {
	if p.node == nil {
		return nil
	}
	if len(p.node.managers) > 0 {
		return likeliest(p.node.managers)
	}
	var below []*manager
	for _, child := range p.node.children {
		if m := (place{node: child}).author(); m != nil {
			below = append(below, m)
		}
	}
	return likeliest(below)
}

func (s *subject) placeOf(path diff.Path) place {
	at := s.owners.root()
	var value any = s.live
	for _, step := range path {
		if value = stepInto(value, step); step.IsItem {
			at = at.item(value)
		} else {
			at = at.field(step.Key)
		}
	}
	return at
}

func (s *subject) authorOf(field diff.Field) *manager {
	at := s.placeOf(field.Path)
	if field.Reordered && !at.isWhole() {
		return nil // Moving an item does not change who owns it.
	}
	if field.Kind != diff.Removed {
		return at.author()
	}
	// A removal leaves no trace, except in a value that is owned as a whole.
	if parent := s.placeOf(field.Path[:len(field.Path)-1]); parent.isWhole() {
		if above := valueAt(s.live, field.Path[:len(field.Path)-1]); above != nil && !isEmpty(above) {
			return parent.author()
		}
	}
	return nil
}

// inLiveOrder sorts the lists that the server merges as the live object has them.
func inLiveOrder(expected, live any, at place) any {
	if at.node == nil || at.isWhole() {
		return expected
	}
	switch expected := expected.(type) {
	case map[string]any:
		sorted := make(map[string]any, len(expected))
		for key, value := range expected {
			sorted[key] = inLiveOrder(value, asMap(live)[key], at.field(key))
		}
		return sorted
	case []any:
		liveItems, _ := live.([]any)
		pairs := pairItems(at.listIdentity(), liveItems, expected)
		sorted := make([]any, 0, len(expected))
		for i, j := range pairs {
			if j >= 0 {
				sorted = append(sorted, inLiveOrder(expected[j], liveItems[i], at.item(liveItems[i])))
			}
		}
		for j, item := range expected {
			if !slices.Contains(pairs, j) {
				sorted = slices.Insert(sorted, min(j, len(sorted)), item)
			}
		}
		return sorted
	}
	return expected
}
