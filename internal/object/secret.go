package object

import (
	"encoding/base64"
	"fmt"
	"regexp"
)

// SecretData gives a Secret's keys with their decoded values, from data and
// stringData. A value that is not base64 comes as it is.
func SecretData(fields map[string]any) map[string]string {
	data := map[string]string{}
	for key, value := range Map(fields, "data") {
		text, _ := value.(string)
		data[key] = Decoded(text)
	}
	for key, value := range Map(fields, "stringData") {
		if data[key] = ""; value != nil {
			data[key] = fmt.Sprint(value)
		}
	}
	return data
}

// Decoded gives text from base64, or as it is if it is not that.
func Decoded(text string) string {
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(plain)
	}
	return text
}

// PlaceholderSyntax matches what a secret manager replaces at apply time: the
// Argo CD Vault plugin's <path:…>, Bank-Vaults' vault:…, and vals' ref+….
const PlaceholderSyntax = `<path:[^>\n]+>|^(?:>>)?vault:[^\s#]+#.*$|\$\{(?:>>)?vault:[^}\n]+\}|^ref\+[a-z0-9]+://.*$`

var placeholder = regexp.MustCompile(PlaceholderSyntax)

// HoldsPlaceholder reports whether a secret manager fills in some of a Secret's data.
func (o *Object) HoldsPlaceholder() bool {
	if !o.IsSecret() {
		return false
	}
	for _, value := range SecretData(o.Fields()) {
		if placeholder.MatchString(value) {
			return true
		}
	}
	return Get(o.Fields(), "metadata", "annotations", "avp.kubernetes.io/path") != nil
}
