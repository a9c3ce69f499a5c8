package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/secrets"
)

// All regenerates every value of a stage.
const All = "all"

// choose finds the values that one --regenerate means. KEY is, in this order, a
// whole key, one label of a key, the key in a Secret, or a Secret's name. It must
// mean one thing, because a rotation cannot be taken back.
func choose(values []generated.Value, wish string, material secrets.Material) ([]generated.Value, error) {
	if wish == All {
		return values, nil
	}
	release, key, keyed := splitWish(values, wish)
	values = slices.DeleteFunc(slices.Clone(values), func(value generated.Value) bool { return !inputs.ReleaseMatches(release, value.Release) })
	if !keyed {
		return values, nil
	}
	for _, meaning := range []func(generated.Value, string) string{byWholeKey, byLabel, bySecretKey, bySecretName} {
		var chosen []generated.Value
		var things []string
		for _, value := range values {
			if thing := meaning(value, key); thing != "" {
				chosen, things = append(chosen, value), append(things, value.Release+thing)
			}
		}
		if slices.Sort(things); len(slices.Compact(things)) > 1 {
			return nil, fmt.Errorf("--regenerate %s could mean several values; name one of:%s", wish, list(chosen, material))
		}
		if len(chosen) > 0 {
			return chosen, nil
		}
	}
	return nil, nil
}

// splitWish allows for a colon in the release, as in the address of a remote base.
func splitWish(values []generated.Value, wish string) (release, key string, keyed bool) {
	at := strings.LastIndexByte(wish, ':')
	if at < 0 || slices.ContainsFunc(values, func(value generated.Value) bool { return value.Release == wish }) {
		return wish, "", false
	}
	return wish[:at], wish[at+1:], true
}

// Each meaning names the thing that key picks out of the value, or gives "".

func byWholeKey(value generated.Value, key string) string {
	if value.Key == key || value.ShownKey() == key {
		return key
	}
	return ""
}

func byLabel(value generated.Value, key string) string {
	for _, label := range []string{key, "[" + key + "]"} {
		if before, _, found := strings.Cut("/"+value.Key+"/", "/"+label+"/"); found {
			// Two Secrets in one template can both have a key of that name.
			_, occurrence, _ := strings.Cut(value.Key, "~")
			return before + label + occurrence
		}
	}
	return ""
}

func bySecretKey(value generated.Value, key string) string {
	name, key, named := strings.Cut(key, "/")
	if !named {
		name, key = "", name
	}
	return firstSecretField(value, func(secret, path string) bool {
		return (name == "" || secret == name) && (path == "data."+key || path == `data["`+key+`"]`)
	})
}

func bySecretName(value generated.Value, key string) string {
	if firstSecretField(value, func(secret, _ string) bool { return secret == key }) != "" {
		return key
	}
	return ""
}

func firstSecretField(value generated.Value, matches func(secret, path string) bool) string {
	for _, text := range value.Fields {
		if field := secrets.ParseField(text); field.InSecret() && matches(field.Object.Name, field.Path) {
			return text
		}
	}
	return ""
}

func list(values []generated.Value, material secrets.Material) string {
	var text strings.Builder
	for _, value := range values {
		text.WriteString("\n  " + value.String())
		if len(value.Fields) > 0 {
			at := max(0, slices.IndexFunc(value.Fields, isSecretData))
			text.WriteString("  (" + material.ShownText(value.Fields[at]) + ")")
		}
	}
	return text.String()
}

func isSecretData(field string) bool { return secrets.ParseField(field).InSecret() }
