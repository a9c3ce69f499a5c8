package generated

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/inputs"
)

// All regenerates every value of a stage.
const All = "all"

// newMark, after a key, names the value that this render would draw there and not the lock's.
const newMark = "~new"

// ShowField words a field for a message, without the names and keys that are secret.
type ShowField func(field.ID) string

// SplitRegenerated sorts a lock's values into those to replay and those that --regenerate names.
func SplitRegenerated(locked []Value, names []string, show ShowField) (kept, regenerated []Value, err error) {
	named := map[ID]bool{}
	for _, name := range names {
		chosen, err := choose(locked, name, show)
		if err != nil {
			return nil, nil, err
		}
		for _, value := range chosen {
			named[value.ID] = true
		}
	}
	for _, value := range locked {
		if named[value.ID] {
			regenerated = append(regenerated, value)
		} else {
			kept = append(kept, value)
		}
	}
	return kept, regenerated, nil
}

// choose finds the values that one --regenerate means. KEY is, in this order, a
// whole key, one label of a key, the key in a Secret, or a Secret's name. It must
// mean one thing, because a rotation cannot be taken back.
func choose(values []Value, name string, show ShowField) ([]Value, error) {
	if name == All {
		return values, nil
	}
	release, key, keyed := splitName(values, name)
	values = slices.DeleteFunc(slices.Clone(values), func(value Value) bool { return !inputs.ReleaseMatches(release, value.Release) })
	if !keyed {
		return values, nil
	}
	for _, meaning := range []func(Value, string) string{byWholeKey, byLabel, bySecretKey, bySecretName} {
		var chosen []Value
		things := map[string]bool{}
		for _, value := range values {
			if thing := meaning(value, key); thing != "" {
				chosen, things[value.Release+thing] = append(chosen, value), true
			}
		}
		if len(things) > 1 {
			return nil, fault.Errorf(fault.Options, "--regenerate %s could mean several values; name one of:%s", name, list(chosen, show))
		}
		if len(chosen) > 0 {
			return chosen, nil
		}
	}
	return nil, nil
}

// splitName allows for a colon in the release, as in the address of a remote base.
func splitName(values []Value, name string) (release, key string, keyed bool) {
	at := strings.LastIndexByte(name, ':')
	if at < 0 || slices.ContainsFunc(values, func(value Value) bool { return value.Release == name }) {
		return name, "", false
	}
	return name[:at], name[at+1:], true
}

// Each meaning names the thing that key picks out of the value, or gives "".

func byWholeKey(value Value, key string) string {
	if value.Key == key || value.ShownKey() == key {
		return key
	}
	return ""
}

func byLabel(value Value, key string) string {
	for _, label := range []string{key, "[" + key + "]"} {
		if before, _, found := strings.Cut("/"+value.Key+"/", "/"+label+"/"); found {
			// Two Secrets in one template can both have a key of that name.
			_, occurrence, _ := strings.Cut(value.Key, "~")
			return before + label + occurrence
		}
	}
	return ""
}

func bySecretKey(value Value, key string) string {
	name, key, named := strings.Cut(key, "/")
	if !named {
		name, key = "", name
	}
	return firstSecretField(value, func(id field.ID) bool {
		return (name == "" || id.Object.Name == name) && (id.Path == "data."+key || id.Path == `data["`+key+`"]`)
	})
}

func bySecretName(value Value, key string) string {
	if firstSecretField(value, func(id field.ID) bool { return id.Object.Name == key }) != "" {
		return key
	}
	return ""
}

func firstSecretField(value Value, matches func(field.ID) bool) string {
	for _, text := range value.Fields {
		if id := field.Parse(text); id.InSecret() && matches(id) {
			return text
		}
	}
	return ""
}

// list gives a line for each value, with the field that best says what it is for.
func list(values []Value, show ShowField) string {
	var text strings.Builder
	for _, value := range values {
		text.WriteString("\n  " + value.String())
		if len(value.Fields) > 0 {
			inSecret := firstSecretField(value, func(field.ID) bool { return true })
			text.WriteString("  (" + show(field.Parse(cmp.Or(inSecret, value.Fields[0]))) + ")")
		}
	}
	return text.String()
}

// consent holds the new values that --regenerate allows to replace something.
type consent struct {
	values map[ID]bool
	// words are those of the regenerated values, whose places any other may take.
	words    map[string]bool
	warnings []string
}

// findConsent goes by what a new value takes the place of, and by what it is called itself.
func (c *comparison) findConsent() (consent, error) {
	given := consent{values: map[ID]bool{}, words: map[string]bool{}}
	regeneratedCalls := map[ID]bool{}
	for _, old := range c.Regenerated {
		regeneratedCalls[old.call()] = true
		for _, place := range old.Places {
			given.words[place.Text] = place.Text != ""
		}
	}
	var drawn []Value
	for _, value := range c.Values {
		if c.Uses[value.ID].State == Recorded {
			continue
		}
		drawn = append(drawn, c.asTraced(value))
		takesPlace := slices.ContainsFunc(c.landingsOf[value.ID], func(l *Landing) bool { return given.words[c.before(l).text] })
		given.values[value.ID] = takesPlace || regeneratedCalls[value.call()]
	}
	for _, name := range c.Regenerate {
		locked, _ := choose(c.Locked, name, c.Show)
		chosen, err := choose(drawn, strings.TrimSuffix(name, newMark), c.Show)
		isUsed := slices.ContainsFunc(chosen, func(value Value) bool { return c.Uses[value.ID].Matters })
		switch {
		case len(locked) > 0:
			// A whole key meant the lock's value, whatever draws under that key now.
			chosen = slices.DeleteFunc(chosen, func(value Value) bool { return value.String() == name })
		case err != nil:
			return given, err
		case len(chosen) == 0 && name != All:
			return given, c.nothingToRegenerate(name)
		case !isUsed:
			given.warnings = append(given.warnings, "--regenerate "+name+" changed nothing: the stage generates no such value, or the chart reads it back from the cluster")
		}
		for _, value := range chosen {
			given.values[value.ID] = true
		}
	}
	return given, nil
}

func (c *comparison) nothingToRegenerate(name string) error {
	var known []Value
	for _, value := range c.Values {
		if use := c.Uses[value.ID]; use.Matters || use.State == Recorded {
			known = append(known, c.asTraced(value))
		}
	}
	if len(known) == 0 {
		return fault.Errorf(fault.Options, "--regenerate %s matches nothing: the stage generates no value, or its charts read all of them back from the cluster", name)
	}
	return fault.Errorf(fault.Options, "--regenerate %s matches no generated value; the stage has:%s", name, list(known, c.Show))
}

// regenerateName is what to pass to --regenerate so that this value is made anew. That
// takes no other with it, unless its key is secret and so has EveryItem.
func (c *comparison) regenerateName(id ID) string {
	value := c.asTraced(c.values[id])
	if c.Uses[id].State == Recorded {
		return cmp.Or(value.lockedAs, value.String())
	}
	if slices.ContainsFunc(c.Locked, func(locked Value) bool { return locked.String() == value.String() }) {
		return value.String() + newMark // The lock's value of that name has moved, or is still in use.
	}
	return value.String()
}

// ReadBack gives those of the regenerated values that a chart takes from the
// cluster anyway, each with a warning. The lock must still hold them when that cluster is gone.
func ReadBack(e Evidence) (values []Value, warnings []string) {
	for _, value := range e.Regenerated {
		at := slices.IndexFunc(value.Places, func(place Place) bool {
			id := field.Parse(place.Field)
			return id.InSecret() && e.ReadsBack[id.Object] && e.Fresh.Holds(id, place.Text)
		})
		if at >= 0 {
			values = append(values, value)
			warnings = append(warnings, fmt.Sprintf("%s was not regenerated: the chart reads %s back from the cluster. "+
				"Change it there, or delete the Secret if no SealedSecret would restore it, then promote with --regenerate again",
				value, e.Show(field.Parse(value.Places[at].Field))))
		}
	}
	return values, warnings
}
