package generated

import (
	"crypto/tls"
	"encoding/base64"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/phrase"
)

// Adoption is a live value that is to answer a call.
type Adoption struct {
	Text, PrivateKey string
	// unchecked is true if it is made from a value that lands nowhere, such as a CA
	// that only signs. Nothing then shows what that value was, and nothing needs it.
	unchecked bool
}

// AtRisk lists the Secrets that a password would be new to, whose live versions Judge
// needs. With anyKind it lists the other objects too, which Adopt can use.
func AtRisk(e Evidence, anyKind bool) []object.ID {
	c := compare(e)
	ids := map[object.ID]bool{}
	for _, l := range c.unaskedDraws() {
		if anyKind || (l.Field.InSecret() && c.isGuarded(l)) {
			ids[l.Field.Object] = true
		}
	}
	for i := range c.Landings {
		if l := &c.Landings[i]; l.Field.InSecret() && !c.hasNewValue(l) && c.meetsCluster(l) {
			ids[l.Field.Object] = true
		}
	}
	return slices.SortedFunc(maps.Keys(ids), object.ID.Compare)
}

// Adopt finds, for each new value, the text that would make the render equal the
// cluster. It only proposes: Judge sees from the next render whether that worked.
func Adopt(e Evidence) map[ID]Adoption {
	c := compare(e)
	given, _ := c.findConsent() // Judge gives the error.
	adoptions := map[ID]Adoption{}
	for _, value := range e.Values {
		_, remade := c.predecessor(value.ID)
		if e.Uses[value.ID].State != New || given.values[value.ID] || remade || c.wasRenewed(value.ID) || !canAdopt(value.ID) {
			continue
		}
		text, _ := c.liveText(Part{ID: value.ID}, value.Text)
		key, keyLands := c.liveText(Part{ID: value.ID, PrivateKey: true}, value.PrivateKey)
		if text != "" && (key != "" || !keyLands) {
			adoptions[value.call()] = Adoption{Text: text, PrivateKey: key, unchecked: c.isFedByUnseen(value.ID)}
		}
	}
	return adoptions
}

// AdoptReadBack gives the passwords that a render reads back from the cluster. drawing is
// the same stage with its own Secrets hidden, and its draws adopted.
func AdoptReadBack(e, drawing Evidence) (values []Value, warnings []string) {
	c := compare(drawing)
	var fields []string
	for _, value := range drawing.Values {
		landings := c.landingsOf[value.ID]
		isReadBack := drawing.Uses[value.ID].State == Adopted && !e.Uses[value.ID].Matters && value.Class() == Password
		isMissing := func(l *Landing) bool { return !e.Fresh.Holds(l.Field, l.Text) }
		if !isReadBack || len(landings) == 0 || slices.ContainsFunc(landings, isMissing) {
			continue
		}
		value.Secret = drawing.Uses[value.ID].Secret
		values = append(values, value)
		for _, l := range landings {
			fields = append(fields, e.Show(l.Field))
		}
	}
	if len(values) == 0 {
		return nil, nil
	}
	return values, []string{"--adopt took the values that the chart reads back from " + phrase.Some(sortedOnce(fields)) + " into the lock"}
}

// canAdopt is false for a time, and for a shuffle, whose value is a seed and not what it gives.
func canAdopt(id ID) bool { return id.Class() != Time && id.Function() != "shuffle" }

func (c *comparison) isFedByUnseen(id ID) bool {
	for other, use := range c.Uses {
		showsItself := slices.ContainsFunc(c.landingsOf[other], func(l *Landing) bool { return !slices.Contains(l.ids(), id) })
		if use.State == New && slices.Contains(use.Feeds, id) && !showsItself && other.Function() != "genPrivateKey" {
			return true
		}
	}
	return false
}

// liveText gives what a part must be for its landings to equal the cluster, and whether it lands at all.
// A landing that shows all of the part is better than one that shows it cut or changed.
func (c *comparison) liveText(part Part, drawn string) (text string, lands bool) {
	guess := ""
	for _, l := range c.landingsOf[part.ID] {
		if !slices.Contains(l.From, part) {
			continue
		}
		lands = true
		match, found := c.inLive.Match(l.Slot)
		if !found || match.Disputed {
			continue
		}
		if exact, undone := undo(drawn, l.Slot, match.Slot); undone {
			return exact, true
		}
		if len(l.From) == 1 && len(match.Text) > len(guess) {
			guess = guessFrom(drawn, l.Text, match.Text)
		}
	}
	return guess, lands
}

// encoding is a way to write a value that can be undone.
type encoding struct {
	apply func(string) string
	undo  func(string) (string, error)
}

func encode64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func decode64(text string) (string, error) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), err
}

var encodings = []encoding{
	{func(text string) string { return text }, func(text string) (string, error) { return text, nil }},
	{url.QueryEscape, url.QueryUnescape},
	{encode64, decode64},
	{func(text string) string { return encode64(encode64(text)) }, func(text string) (string, error) {
		once, err := decode64(text)
		return object.Decoded(once), err
	}},
}

// undo finds the drawn text in the fresh word, and gives what stands for it in the live one.
func undo(drawn string, fresh, live field.Slot) (string, bool) {
	if fresh.Raw == drawn {
		return live.Raw, true
	}
	if fresh.Text == field.Normal(drawn) {
		return live.Text + drawn[len(strings.TrimRight(drawn, "\r\n")):], true // PEM ends with a line end.
	}
	for _, way := range encodings {
		before, after, found := strings.Cut(fresh.Text, way.apply(drawn))
		if !found {
			continue
		}
		inner, hasBefore := strings.CutPrefix(live.Text, before)
		inner, hasAfter := strings.CutSuffix(inner, after)
		if !hasBefore || !hasAfter {
			// What stands around it may be other draws, which have fixed lengths.
			if len(live.Text) != len(fresh.Text) {
				continue
			}
			inner = live.Text[len(before) : len(live.Text)-len(after)]
		}
		if text, err := way.undo(inner); err == nil && text != "" {
			return text, true
		}
	}
	return "", false
}

// guessFrom is for a value that the chart cuts, or changes the case of. Doing that again changes nothing.
func guessFrom(drawn, fresh, live string) string {
	if decoded, err := decode64(live); err == nil && strings.Contains(encode64(drawn), fresh) {
		return decoded
	}
	return live
}

// fits reports whether the call could have given the live value. One that does not
// fit would hide a difference between the source and the running release for good.
func (a Adoption) fits(call Call) bool {
	switch {
	case classOf(call.Function) == Certificate:
		return a.fitsCertificate(call)
	case classOf(call.Function) == Derived:
		return a.unchecked || a.fitsInput(call)
	case call.Function == "randInt":
		_, err := strconv.Atoi(a.Text)
		return err == nil
	}
	return true
}

func (a Adoption) fitsInput(call Call) bool {
	first, _ := call.Args[0].(string)
	last, _ := call.Args[len(call.Args)-1].(string)
	switch call.Function {
	case "encryptAES":
		return decryptsTo(first, a.Text, last)
	case "htpasswd":
		hash, isUsers := strings.CutPrefix(a.Text, first+":")
		return isUsers && bcrypt.CompareHashAndPassword([]byte(hash), []byte(last)) == nil
	default:
		return bcrypt.CompareHashAndPassword([]byte(a.Text), []byte(last)) == nil
	}
}

func decryptsTo(password, encrypted, plain string) (same bool) {
	defer func() { _ = recover() }() // Sprig panics on text that is no ciphertext, which leaves same false.
	decrypted, err := callSprig("decryptAES", []any{password, encrypted})
	return err == nil && decrypted.Cert == plain
}

func (a Adoption) fitsCertificate(call Call) bool {
	certificate := parseCertificate(a.Text)
	if certificate == nil || (a.PrivateKey != "" && !isPair(a.Text, a.PrivateKey)) {
		return false
	}
	for _, arg := range call.Args {
		hosts, _ := arg.([]any)
		for _, host := range hosts {
			name, _ := host.(string)
			if !slices.Contains(certificate.DNSNames, name) && certificate.VerifyHostname(name) != nil {
				return false
			}
		}
	}
	ca, signs := call.signer()
	if !signs || a.unchecked {
		return true
	}
	signer := parseCertificate(ca.Cert)
	return signer != nil && certificate.CheckSignatureFrom(signer) == nil
}

func isPair(certificate, key string) bool {
	_, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	return err == nil
}

func (a Adoption) valueFor(id ID, call Call) Value {
	value := Value{ID: id, Text: a.Text, PrivateKey: a.PrivateKey}
	if key := call.givenKey(); value.PrivateKey == "" && isPair(a.Text, key) {
		value.PrivateKey = key
	}
	return value
}
