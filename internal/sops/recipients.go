package sops

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/fault"
)

// Recipients are age public keys, sorted and without repeats.
type Recipients []recipient

type recipient interface {
	age.Recipient
	fmt.Stringer
}

var errNoRecipients = fault.Errorf(fault.Options, "there is no age recipient to encrypt for; pass --age-recipient, or set secrets.recipients in rendergate.yaml")

// ParseRecipients reads age public keys. An entry may hold several, apart by
// commas or blanks, and no entries give no recipients. An error repeats an entry
// only if it looks like a public key, since it could be a private one.
func ParseRecipients(entries []string) (Recipients, error) {
	words := strings.FieldsFunc(strings.Join(entries, ","), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if slices.ContainsFunc(words, looksLikeIdentity) {
		return nil, errors.New("an age recipient is a private key (AGE-SECRET-KEY-...); give its public key (age1...), " +
			"which `age-keygen -y` prints, and replace the private key if it was committed or logged")
	}
	unique := map[string]recipient{}
	postQuantum := 0
	for i, word := range words {
		parsed, err := parseRecipient(word)
		if err != nil {
			return nil, fmt.Errorf("age recipient %d%s is not a valid age public key; copy the whole age1... line that "+
				"`age-keygen -y` prints (SSH and plugin keys are not supported)", i+1, shownIfPublic(word))
		}
		if _, is := parsed.(*age.HybridRecipient); is {
			postQuantum++
		}
		unique[parsed.String()] = parsed
	}
	if postQuantum != 0 && postQuantum != len(words) {
		return nil, errors.New("age cannot mix post-quantum (age1pq1...) and classic recipients; use one sort")
	}
	var recipients Recipients
	for _, name := range slices.Sorted(maps.Keys(unique)) {
		recipients = append(recipients, unique[name])
	}
	return recipients, nil
}

func parseRecipient(text string) (recipient, error) {
	if strings.HasPrefix(text, "age1pq1") {
		return age.ParseHybridRecipient(text)
	}
	return age.ParseX25519Recipient(text)
}

// Strings gives the public keys, sorted.
func (r Recipients) Strings() []string {
	var names []string
	for _, one := range r {
		names = append(names, one.String())
	}
	return names
}

func looksLikeIdentity(text string) bool {
	return strings.Contains(strings.ToUpper(text), "AGE-SECRET-KEY")
}

var publicKey = regexp.MustCompile(`^age1[a-z0-9]*$`)

func shownIfPublic(text string) string {
	if !publicKey.MatchString(text) {
		return ""
	}
	return " (" + listKeys([]string{text}) + ")"
}

// listKeys shortens post-quantum keys, which run to 2,000 characters.
func listKeys(keys []string) string {
	const classicLength = 62
	var shown []string
	for _, key := range keys {
		switch {
		case !publicKey.MatchString(key):
			key = "a key that is not a native age key"
		case len(key) > classicLength:
			key = key[:classicLength] + "..."
		}
		shown = append(shown, key)
	}
	return strings.Join(shown, ", ")
}
