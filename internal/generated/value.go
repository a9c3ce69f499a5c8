// Package generated makes, records and replays the values that charts draw at
// random or from the clock, and holds the rule that a password stays.
//
// A [Replay] answers a render's calls. Once a trace has shown where each value
// lands, [Reassign] and [Adopt] say how to render again so that passwords keep their
// places, and [Judge] gives the verdict. Those three are pure functions of an [Evidence].
package generated

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"regexp"
	"strings"
	"time"

	"github.com/rendergate/rendergate/internal/field"
)

// Class says how carefully a value must be kept.
type Class int

// The classes.
const (
	// Password is a random value that something outside git may now depend on.
	Password Class = iota
	// Certificate is remade when its arguments change.
	Certificate
	// Derived is a salted hash or ciphertext of its arguments: any other would do as well.
	Derived
	// Time is a reading of the clock.
	Time
)

// ID tells one value of a stage from all others.
type ID struct {
	Release string
	// Key is the place in the chart: template, then labels, then the function.
	Key string
	// Args is a digest of the arguments, for certificates and derived values.
	// The arguments can be secret, so it is as secret as the value.
	Args string
}

// String names the value in full. Messages use Value.String.
func (id ID) String() string { return id.Release + ":" + id.Key }

// Compare orders IDs by release, key and arguments.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Release, other.Release), cmp.Compare(id.Key, other.Key), cmp.Compare(id.Args, other.Args))
}

// Signature is the key's last part, such as "randAlphaNum(16)". Values with one
// signature and equal Args can stand in for each other.
func (id ID) Signature() string {
	last := id.Key[strings.LastIndexByte(id.Key, '/')+1:]
	signature, _, _ := strings.Cut(last, "~")
	return signature
}

// Function is the template function that made the value.
func (id ID) Function() string {
	function, _, _ := strings.Cut(id.Signature(), "(")
	return function
}

var rangeItem = regexp.MustCompile(`\[[^/]*\]`)

// EveryItem stands in a key for any item of a range.
const EveryItem = "[*]"

// WithoutItems gives the ID that all rounds of the ranges in its key share.
func (id ID) WithoutItems() ID {
	return ID{Release: id.Release, Key: rangeItem.ReplaceAllString(id.Key, EveryItem)}
}

var positionalItem = regexp.MustCompile(`\[\d*\]`)

// isPositional reports whether the key tells a range's item by its position, for want of a name.
func (id ID) isPositional() bool { return positionalItem.MatchString(id.Key) }

// call is the ID without its arguments, which stays when a certificate or a hash is remade.
func (id ID) call() ID { return ID{Release: id.Release, Key: id.Key} }

// site is the ID without its function, which stays when a password's length changes.
func (id ID) site() ID {
	return ID{Release: id.Release, Key: id.Key[:strings.LastIndexByte(id.Key, '/')+1]}
}

// kind is the ID without its site, which stays when a call is moved or renamed.
func (id ID) kind() ID { return ID{Release: id.Release, Key: id.Signature()} }

var templateName = regexp.MustCompile(`^.*?\.(?:yaml|yml|tpl|json)/`)

// labels is the key without its template, which stays when a file is moved.
func (id ID) labels() string { return templateName.ReplaceAllString(id.Key, "") }

// canStandIn reports whether one call could have given the other's value.
func (id ID) canStandIn(other ID) bool {
	return id.Signature() == other.Signature() && id.Args == other.Args
}

// Class follows from the function.
func (id ID) Class() Class { return classOf(id.Function()) }

func classOf(function string) Class {
	switch {
	case function == "now":
		return Time
	case function == "htpasswd", function == "bcrypt", function == "encryptAES":
		return Derived
	case strings.HasPrefix(function, "gen") && function != "genPrivateKey":
		return Certificate
	default:
		return Password
	}
}

// Value is one generated value and what is known of its use.
type Value struct {
	ID
	// Text is the value. For a certificate it is the public part.
	Text string
	// PrivateKey is a certificate's key. It is empty if the lock could not hold it.
	PrivateKey string

	// Fields are the manifest fields that the value last reached, and Places say what it put there.
	Fields []string
	Places []Place
	// Idle is true if it reaches none of them now.
	Idle bool
	// Secret is true if the value is secret material.
	Secret bool
	// SecretKey is true if its key is too, because a range item in it is.
	SecretKey bool

	// lockedAs is what the lock calls the value, if Reassign has given it another key.
	lockedAs string
}

// Place is one word that a value put into a field.
type Place struct {
	Field string
	// Owner tells the word from the others in that field.
	Owner string
	// Text is the word. It is empty where a lock of format 1 does not show it.
	Text string
	// Password is false for a name, a time, a public certificate and the like.
	Password bool
	// Idle is true if the word has left the output, and counts again when it comes back.
	Idle bool
}

// owned is equal for the places of one owner in one field.
func (p Place) owned() [2]string { return [2]string{field.Parse(p.Field).Lasting(), p.Owner} }

// ShownKey is the key as a message, or the clear part of a lock, may have it.
func (v Value) ShownKey() string {
	if v.SecretKey {
		return v.WithoutItems().Key
	}
	return v.Key
}

// String is the form that --regenerate takes, and is safe to show.
func (v Value) String() string { return v.Release + ":" + v.ShownKey() }

// Expiry is when a certificate runs out. It is zero for any other value.
func (v Value) Expiry() time.Time {
	if v.Class() != Certificate {
		return time.Time{}
	}
	certificate := parseCertificate(v.Text)
	if certificate == nil {
		return time.Time{}
	}
	return certificate.NotAfter
}

// parseCertificate gives the first in text, or nil.
func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

// Call is a template's request for a value.
type Call struct {
	Release  string
	Key      string
	Function string
	// Args are the function's own, except that a CA is a Pair.
	Args []any
}

// Pair is a certificate and its private key, in PEM. Inside this package, any other result is a Cert with no Key.
type Pair struct{ Cert, Key string }

// MissingKey stands in, in templates, for a private key that the lock does not hold.
const MissingKey = "rendergate: the lock does not hold this private key"
