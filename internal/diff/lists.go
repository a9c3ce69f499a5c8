package diff

import (
	"slices"
	"strings"
)

// ListKey gives the key that tells a list's items apart: the first of
// Kubernetes' usual merge keys that every item has, with no value twice. It
// gives "" when there is none. The value goes into paths, so "key" and "path",
// which can hold a credential, are not among them.
func ListKey(items []any) string {
	if len(items) == 0 {
		return ""
	}
	for _, key := range []string{
		"name", "mountPath", "devicePath", "containerPort", "port", "ip", "host",
		"topologyKey", "type", "alert", "record",
	} {
		if positions(items, key) != nil {
			return key
		}
	}
	return ""
}

// positions maps each item's value of key to its index. It gives nil unless
// every item has its own string or whole number there.
func positions(items []any, key string) map[string]int {
	var found map[string]int
	for i, item := range items {
		id, ok := identity(keyOf(item, key))
		if _, repeated := found[id]; !ok || repeated {
			return nil
		}
		if found == nil {
			found = make(map[string]int, len(items))
		}
		found[id] = i
	}
	return found
}

// keyOf gives the item itself for the empty key.
func keyOf(item any, key string) any {
	if key == "" {
		return item
	}
	fields, _ := item.(map[string]any)
	return fields[key]
}

func identity(value any) (string, bool) {
	if text, ok := value.(string); ok {
		return `"` + text, true
	}
	number := numberText(value)
	return number, number != "" && !strings.ContainsAny(number, "eIN")
}

func itemStep(key string, items []any, i int) Step {
	step := Step{IsItem: true, Index: i}
	if key != "" {
		step.MatchKey, step.MatchValue = key, keyOf(items[i], key)
	}
	return step
}

func (c *comparison) lists(path Path, old, new []any) {
	if Equal(old, new) {
		return
	}
	oldKey, newKey := ListKey(old), ListKey(new)
	if oldKey != "" && oldKey == newKey {
		c.keyed(path, oldKey, old, new)
		return
	}
	if isPermutation(old, new) {
		c.reordered(path, old, new)
		return
	}
	// Items that stayed are lined up first, so that one inserted argument is
	// one difference. Between them, items pair off by position.
	i, j := 0, 0
	for _, next := range append(commonItems(old, new), pair{len(old), len(new)}) {
		for ; i < next.old && j < next.new; i, j = i+1, j+1 {
			c.values(path.then(itemStep(newKey, new, j)), old[i], new[j])
		}
		for ; i < next.old; i++ {
			c.add(path.then(itemStep(oldKey, old, i)), Removed, old[i], nil)
		}
		for ; j < next.new; j++ {
			c.add(path.then(itemStep(newKey, new, j)), Added, nil, new[j])
		}
		i, j = i+1, j+1
	}
}

func (c *comparison) keyed(path Path, key string, old, new []any) {
	inOld, inNew := positions(old, key), positions(new, key)
	var oldOrder, newOrder []any
	for i, item := range old {
		id, _ := identity(keyOf(item, key))
		if _, kept := inNew[id]; kept {
			oldOrder = append(oldOrder, keyOf(item, key))
		} else {
			c.add(path.then(itemStep(key, old, i)), Removed, item, nil)
		}
	}
	for j, item := range new {
		id, _ := identity(keyOf(item, key))
		at := path.then(itemStep(key, new, j))
		if i, kept := inOld[id]; kept {
			newOrder = append(newOrder, keyOf(item, key))
			c.values(at, old[i], item)
		} else {
			c.add(at, Added, nil, item)
		}
	}
	if !Equal(oldOrder, newOrder) {
		c.reordered(path, oldOrder, newOrder)
	}
}

func (c *comparison) reordered(path Path, old, new []any) {
	c.fields = append(c.fields, Field{Path: slices.Clone(path), Kind: Changed, Old: old, New: new, Reordered: true})
}

// isPermutation reports whether two lists hold the same strings and whole numbers.
func isPermutation(old, new []any) bool {
	if len(old) != len(new) {
		return false
	}
	surplus := map[string]int{}
	for i := range old {
		before, ok := identity(old[i])
		after, alsoOK := identity(new[i])
		if !ok || !alsoOK {
			return false
		}
		surplus[before]++
		surplus[after]--
	}
	for _, count := range surplus {
		if count != 0 {
			return false
		}
	}
	return true
}

type pair struct{ old, new int }

// maxAlignment bounds the quadratic table. Past it, items pair off by position.
const maxAlignment = 1 << 18

// commonItems finds a longest run of items that both lists hold in the same order.
func commonItems(old, new []any) []pair {
	var pairs []pair
	start, oldEnd, newEnd := 0, len(old), len(new)
	for ; start < oldEnd && start < newEnd && Equal(old[start], new[start]); start++ {
		pairs = append(pairs, pair{start, start})
	}
	for start < oldEnd && start < newEnd && Equal(old[oldEnd-1], new[newEnd-1]) {
		oldEnd, newEnd = oldEnd-1, newEnd-1
	}
	if rows, columns := oldEnd-start, newEnd-start; rows*columns <= maxAlignment {
		longest := make([][]int32, rows+1)
		longest[rows] = make([]int32, columns+1)
		for i := rows - 1; i >= 0; i-- {
			longest[i] = make([]int32, columns+1)
			for j := columns - 1; j >= 0; j-- {
				if Equal(old[start+i], new[start+j]) {
					longest[i][j] = longest[i+1][j+1] + 1
				} else {
					longest[i][j] = max(longest[i+1][j], longest[i][j+1])
				}
			}
		}
		for i, j := 0, 0; i < rows && j < columns; {
			switch {
			case Equal(old[start+i], new[start+j]):
				pairs = append(pairs, pair{start + i, start + j})
				i, j = i+1, j+1
			case longest[i+1][j] >= longest[i][j+1]:
				i++
			default:
				j++
			}
		}
	}
	for ; oldEnd < len(old); oldEnd, newEnd = oldEnd+1, newEnd+1 {
		pairs = append(pairs, pair{oldEnd, newEnd})
	}
	return pairs
}
