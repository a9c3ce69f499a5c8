package generated

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/rendergate/rendergate/test/check"
)

func call(function string, args ...any) Call {
	return Call{Release: "web", Key: "s.yaml/value/" + function, Function: function, Args: args}
}

func drawOnce(t *testing.T, c Call) Value {
	t.Helper()
	return check.Value(NewReplay(nil, true).Draw(c))(t)
}

func pairOf(value Value) Pair { return Pair{Cert: value.Text, Key: value.PrivateKey} }

// Locks hold these IDs. If one changes, every stage that has it draws that value anew.
func TestACallKeepsTheIDThatReleasedLocksHave(t *testing.T) {
	digest := func(text string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))) }
	for _, test := range []struct {
		call Call
		args string
	}{
		{call("randAlphaNum", 12), ""},
		{call("shuffle", "abc"), ""},
		{call("genPrivateKey", "rsa"), ""},
		{call("now"), ""},
		// From the lock in test/stored/testdata/format-1-plain.
		{call("htpasswd", "admin", "RtSn6cEgewvB65dAAak0"), "sha256:b0c86688ae1147ac02d12827137ababa54f0ab517f6ee2866e0ae62c1e2bb05b"},
		{call("bcrypt", "a<b"), digest(`["a\u003cb"]`)},
		{call("encryptAES", "key", "text"), digest(`["key","text"]`)},
		{call("genCA", "ca", 365), digest(`["ca",365]`)},
		{call("genSignedCert", "web", []any(nil), []any{"a"}, 1, Pair{Cert: "CA\n", Key: "any"}), digest(`["web",null,["a"],1,"CA"]`)},
	} {
		recorded := Value{ID: ID{Release: "web", Key: test.call.Key, Args: test.args}, Text: "recorded"}
		check.Equal(t, test.call.Function, check.Value(NewReplay([]Value{recorded}, true).Draw(test.call))(t), recorded)
	}
}

func TestAKeySaysHowCarefullyItsValueIsKept(t *testing.T) {
	for key, want := range map[string]Class{
		"a/now/randAlphaNum(12)": Password, "a/uuidv4~2": Password, "a/genPrivateKey(rsa)": Password, "a/shuffle~spare1": Password,
		"a/genCA": Certificate, "a/genSignedCertWithKey~2": Certificate,
		"a/htpasswd": Derived, "a/bcrypt~2": Derived, "a/encryptAES": Derived,
		"now": Time, "a/now~3": Time,
	} {
		check.Equal(t, key, ID{Key: key}.Class(), want)
	}
}

func TestANewValueIsRepeatedAndNeverShared(t *testing.T) {
	replay, first := NewReplay(nil, false), call("randAlphaNum", 24)
	value := check.Value(replay.Draw(first))(t)
	check.Equal(t, "length", len(value.Text), 24)
	check.Equal(t, "state", replay.State(value.ID), New)
	check.Equal(t, "recorded", len(replay.Recorded()), 0)

	otherKey, otherRelease := first, first
	otherKey.Key, otherRelease.Release = first.Key+"~2", "api"
	for _, test := range []struct {
		name   string
		replay *Replay
		call   Call
		same   bool
	}{
		{"again", replay, first, true},
		{"in the next render", replay.Next(nil), first, true},
		{"in a fork", replay.Fork(), first, true},
		{"where a recorded value has come", replay.Next([]Value{{ID: value.ID, Text: pwA}}), first, false},
		{"once forgotten", replay.Without([]ID{value.ID}), first, false},
		{"at another key", replay, otherKey, false},
		{"in another release", replay, otherRelease, false},
		{"in another stage", NewReplay(nil, false), first, false},
	} {
		check.Equal(t, test.name, check.Value(test.replay.Draw(test.call))(t).Text == value.Text, test.same)
	}
}

func TestOnlyAThrowawayHashMayBeFalse(t *testing.T) {
	hash := check.Value(NewReplay(nil, false).Next(nil).Draw(call("bcrypt", pwA)))(t)
	check.NoError(t, bcrypt.CompareHashAndPassword([]byte(hash.Text), []byte(pwA)))
}

func TestAFailedDrawIsNotRecorded(t *testing.T) {
	replay := NewReplay(nil, false)
	_, err := replay.Draw(call("randInt", 5, 5))
	check.Error(t, err, "invalid argument")
	check.Equal(t, "values", len(replay.Next(nil).All()), 0)
}

func TestACAWithNoKeyIsRemadeOnlyForACertificateThatMatters(t *testing.T) {
	ca := drawOnce(t, call("genCA", "ca", 1))
	ca.PrivateKey = ""
	replay := NewReplay([]Value{ca}, false)
	signer, _ := PairOf(ca.ForTemplate())
	cert := check.Value(replay.Draw(call("genSignedCert", "web", []any{}, []any{}, 1, signer)))(t)
	check.Equal(t, "unused", replay.KeylessSigners(nil), nil)
	check.Equal(t, "used", replay.Next([]Value{ca}).KeylessSigners(map[ID]Use{cert.ID: {Matters: true}}), []ID{ca.ID})
}

func TestACertificateTellsWhenItRunsOut(t *testing.T) {
	ca := drawOnce(t, call("genCA", "ca", 30))
	check.Equal(t, "validity", ca.Expiry().Sub(parseCertificate(ca.Text).NotBefore).Round(time.Hour), 30*24*time.Hour)
	check.Equal(t, "a password", Value{ID: random("a", "").id(), Text: ca.Text}.Expiry(), time.Time{})
}

func TestAProbeRemakesNothing(t *testing.T) {
	replay := NewReplay(nil, true)
	ca := check.Value(replay.Draw(call("genCA", "ca", 1)))(t)
	inRange := func(item string) Call {
		return Call{Release: "web", Key: "s.yaml/[" + item + "]/uuidv4", Function: "uuidv4"}
	}
	ann := check.Value(replay.Draw(inRange("ann")))(t)

	probe := replay.Probe()
	check.Equal(t, "a certificate for another name", check.Value(probe.Draw(call("genCA", "db", 1)))(t).Text, ca.Text)
	check.Equal(t, "fed", probe.Fed(), map[ID]string{ca.ID: call("genCA", "db", 1).id().Args})
	check.Equal(t, "a renamed item's value", check.Value(probe.Draw(inRange("boo")))(t).Text, ann.Text)
	check.Equal(t, "relabelled", probe.Relabelled(), []ID{ann.ID})
	check.Equal(t, "the probed replay", replay.Drawn(), []Value{ca, ann})
}

func TestEveryValueHasAVariationThatDiffers(t *testing.T) {
	for _, c := range []Call{
		call("randAlphaNum", 1), call("randAscii", 1), call("randBytes", 1), call("randInt", 3, 5), call("uuidv4"),
		call("now"), call("shuffle", "ab"), call("bcrypt", pwA), call("genPrivateKey", "ecdsa"), call("genCA", "ca", 1),
	} {
		replay := NewReplay(nil, true)
		value := check.Value(replay.Draw(c))(t)
		variations := replay.Variations(value)
		check.Equal(t, c.Function+" has some", len(variations) > 0, true)
		for _, text := range variations {
			check.Equal(t, c.Function+" differs", text != value.Text, true)
		}
	}
}

func TestScrambleKeepsWhatAChartMayCheck(t *testing.T) {
	for text, want := range map[string]string{"": "", "09af-gz.AF/GZ": "10ba-hg.BA/HG", "--": "x--"} {
		check.Equal(t, text, Scramble(text), want)
	}
	for _, text := range []string{"ÿ", "\u0800", "\ud7ff", "\U00010000", "\U0010ffff"} {
		scrambled := Scramble(text)
		check.Equal(t, "other UTF-8 of the same length", scrambled != text && len(scrambled) == len(text) && utf8.ValidString(scrambled), true)
	}
	ca := drawOnce(t, call("genCA", "ca", 1))
	before, _ := pem.Decode([]byte(ca.Text))
	after, _ := pem.Decode([]byte(Scramble(ca.Text)))
	check.Equal(t, "PEM differs", Scramble(ca.Text) != ca.Text, true)
	check.Equal(t, "what it holds", after.Bytes, before.Bytes)
}
