package secrets

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// ShortestSought keeps a search from matching by chance.
const ShortestSought = 8

// Finder searches for the text of secrets. It is the second check behind traces,
// and the first for messages. The zero value finds nothing.
type Finder struct {
	// byStart holds each spelling by its first characters, so a search costs the same however many there are.
	byStart map[string][]Found
}

// Found is one spelling of a secret.
type Found struct {
	Spelling string
	// What says what the secret is.
	What string
}

// Add seeks a secret as it is, encoded, and by its lines or values if it has several.
func (f *Finder) Add(secret, what string) {
	if IsPublic(secret) {
		return
	}
	for _, piece := range pieces(secret) {
		if len(piece) < ShortestSought {
			continue
		}
		if f.byStart == nil {
			f.byStart = map[string][]Found{}
		}
		spellings := []string{piece, url.QueryEscape(piece), url.PathEscape(piece), base64.RawStdEncoding.EncodeToString([]byte(piece))}
		for _, spelling := range slices.Compact(spellings) {
			start := spelling[:ShortestSought]
			f.byStart[start] = append(f.byStart[start], Found{Spelling: spelling, What: what})
		}
	}
}

func pieces(secret string) []string {
	all := slices.Compact([]string{secret, strings.TrimSpace(secret)})
	if _, body, isKey := strings.Cut(secret, "PRIVATE KEY-----"); isKey {
		// Keys of one type begin alike and end with their public part, so a line from in between is sought.
		if lines := strings.Fields(body); len(lines) >= 3 {
			return append(all, lines[(len(lines)-3)/3])
		}
	}
	if document, isDocument := ParseDocument(secret); isDocument {
		diff.LeavesAt(nil, document, func(_ diff.Path, value any) {
			if text, isText := value.(string); isText && !IsPublic(text) {
				all = append(all, text)
			}
		})
	}
	return all
}

// ParseDocument reads a value that is itself a JSON or YAML map, or a list that holds one.
func ParseDocument(text string) (document any, isDocument bool) {
	if !strings.Contains(text, ":") || len(text) > 1<<20 || yaml.Unmarshal([]byte(text), &document) != nil {
		return nil, false
	}
	return document, holdsMap(document)
}

func holdsMap(value any) bool {
	if items, isList := value.([]any); isList {
		return slices.ContainsFunc(items, holdsMap)
	}
	fields, _ := value.(map[string]any)
	return len(fields) > 0
}

// IsEmpty reports whether nothing is sought.
func (f *Finder) IsEmpty() bool { return len(f.byStart) == 0 }

// Find gives the secrets that text holds, as it is or once it is decoded from base64.
func (f *Finder) Find(text string) []Found {
	if f.IsEmpty() {
		return nil
	}
	var found []Found
	for _, form := range slices.Compact([]string{text, object.Decoded(text)}) {
		for at := 0; at+ShortestSought <= len(form); at++ {
			for _, candidate := range f.byStart[form[at:at+ShortestSought]] {
				if strings.HasPrefix(form[at:], candidate.Spelling) {
					found = append(found, candidate)
				}
			}
		}
	}
	return found
}

// Finds reports whether text holds any secret.
func (f *Finder) Finds(text string) bool { return len(f.Find(text)) > 0 }

// privateKey allows for any quoting of its lines, and for a message that is cut short.
var privateKey = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)`)

// Redact takes the secrets out of a message.
func (f *Finder) Redact(message string) string {
	message = privateKey.ReplaceAllString(message, Hidden)
	found := f.Find(message)
	slices.SortStableFunc(found, func(a, b Found) int { return len(b.Spelling) - len(a.Spelling) })
	for _, secret := range found {
		message = strings.ReplaceAll(message, secret.Spelling, Hidden)
	}
	return message
}
