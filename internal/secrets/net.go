package secrets

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// shortestSought keeps the search from matching by chance.
const shortestSought = 8

// Hidden stands for secret text in a message.
const Hidden = "(hidden)"

// Net searches for the text of secrets. It is the second check behind probes,
// and the first for messages. The zero value is empty.
type Net struct {
	// sought maps each spelling to what it is a spelling of.
	sought map[string]string
}

// Add seeks a secret as it is, encoded, and by its lines or values if it has several.
func (n *Net) Add(secret, what string) {
	if isPublic(secret) {
		return
	}
	for _, piece := range pieces(secret) {
		if len(piece) < shortestSought {
			continue
		}
		if n.sought == nil {
			n.sought = map[string]string{}
		}
		for _, spelling := range []string{piece, base64.RawStdEncoding.EncodeToString([]byte(piece)), url.QueryEscape(piece), url.PathEscape(piece)} {
			n.sought[spelling] = cmp.Or(n.sought[spelling], what)
		}
	}
}

func pieces(secret string) []string {
	all := []string{secret, strings.TrimSpace(secret)}
	if strings.Contains(secret, "PRIVATE KEY-----") {
		// Keys of one type begin alike and end with their public part, so a line from in between is sought.
		_, body, _ := strings.Cut(secret, "PRIVATE KEY-----")
		if lines := strings.Fields(body); len(lines) >= 3 {
			return append(all, lines[(len(lines)-3)/3])
		}
	}
	if document, structured := parseStructured(secret); structured {
		diff.LeavesAt(nil, document, func(_ diff.Path, value any) {
			if text, isText := value.(string); isText && !isPublic(text) {
				all = append(all, text)
			}
		})
	}
	return all
}

// parseStructured reads a value that is itself a JSON or YAML map.
func parseStructured(text string) (map[string]any, bool) {
	var document map[string]any
	if !strings.ContainsAny(text, ":") || len(text) > 1<<20 || yaml.Unmarshal([]byte(text), &document) != nil {
		return nil, false
	}
	return document, len(document) > 0
}

// isPublic reports whether text is only certificates and public keys.
func isPublic(text string) bool {
	rest := bytes.TrimSpace([]byte(text))
	for len(rest) > 0 {
		block, after := pem.Decode(rest)
		if block == nil || !bytes.HasPrefix(rest, []byte("-----BEGIN "+block.Type)) ||
			(block.Type != "CERTIFICATE" && !strings.HasSuffix(block.Type, "PUBLIC KEY")) {
			return false
		}
		rest = bytes.TrimSpace(after)
	}
	return true
}

// Find says what secret text holds, or gives "".
func (n *Net) Find(text string) string {
	if len(n.sought) == 0 || len(text) < shortestSought {
		return ""
	}
	decoded := object.Decoded(text)
	var found []string
	for spelling, what := range n.sought {
		if strings.Contains(text, spelling) || strings.Contains(decoded, spelling) {
			found = append(found, what)
		}
	}
	if found == nil {
		return ""
	}
	return slices.Min(found)
}

// privateKey allows for any quoting of its lines, and for a message that is cut short.
var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)`)

// Redact takes the secrets out of a message.
func (n *Net) Redact(message string) string {
	message = privateKey.ReplaceAllString(message, Hidden)
	if n.Find(message) == "" {
		return message
	}
	for _, spelling := range slices.SortedFunc(maps.Keys(n.sought), func(a, b string) int { return len(b) - len(a) }) {
		message = strings.ReplaceAll(message, spelling, Hidden)
	}
	return message
}
