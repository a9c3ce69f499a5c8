package generated

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
)

// In numbered settings, such as USER_0_NAME and USER_0_PASSWORD, a password belongs
// to the item that is named beside it, and not to the number.

// wasAnotherItems reports whether a landing's numbered place held the word of another item.
func (c *comparison) wasAnotherItems(l *Landing, word string) bool {
	if !strings.ContainsAny(l.Field.Object.Name+l.Field.Path+c.owners.Owner(l.Slot), "0123456789") {
		return false
	}
	for _, was := range c.byWord[word] {
		for _, now := range l.ids() {
			isOtherItem := was.WithoutItems() == now.WithoutItems() && !slices.Equal(was.itemNames(), now.itemNames())
			if isOtherItem && c.names(c.Committed, l.Field.Object, was) && c.names(c.Fresh, l.Field.Object, now) {
				return true
			}
		}
	}
	return false
}

// itemNames gives the items in the key that are no positions.
func (id ID) itemNames() []string {
	var names []string
	for _, item := range rangeItem.FindAllString(id.Key, -1) {
		if !positionalItem.MatchString(item) {
			names = append(names, strings.Trim(item, "[]"))
		}
	}
	return names
}

// notInKey is what a key writes as one underscore.
var notInKey = regexp.MustCompile(`[^\w.-]+`)

// names reports whether an object's values have the names of a key's items.
func (c *comparison) names(index *field.Index, id object.ID, key ID) bool {
	o := index.Object(id)
	if _, known := c.spelt[o]; !known {
		var all strings.Builder
		for _, text := range index.Texts(id) {
			all.WriteString(" " + text + " ")
		}
		c.spelt[o] = notInKey.ReplaceAllString(all.String(), "_")
	}
	isMissing := func(name string) bool { return !strings.Contains(c.spelt[o], "_"+name+"_") }
	return len(key.itemNames()) > 0 && !slices.ContainsFunc(key.itemNames(), isMissing)
}
