package generated

import (
	"net/url"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func TestAdoptProposesWhatMakesTheRenderEqualTheCluster(t *testing.T) {
	for _, test := range []struct {
		name string
		// word is how the draw pwZ shows in fresh.
		fresh, word, live string
		want              string
	}{
		{"a whole key", pwZ, pwZ, pwA, pwA},
		{"with its blanks", pwZ, pwZ, " two words\n", " two words\n"},
		{"in a URL", "db://app:" + pwZ + "@db", pwZ, "db://app:" + pwA + "@db", pwA},
		{"in a document", `{"a":"1","pw":"` + pwZ + `"}`, pwZ, "pw: " + pwA + "\na: 1\n", pwA},
		{"with a prefix", "key-" + pwZ, "key-" + pwZ, "key-" + pwA, pwA},
		{"in base64", encode64(pwZ), encode64(pwZ), encode64(pwA), pwA},
		{"in base64 twice", encode64(encode64(pwZ)), encode64(encode64(pwZ)), encode64(encode64(pwA)), pwA},
		{"cut", pwZ[:6], pwZ[:6], pwA[:6], pwA[:6]},
		{"in upper case", strings.ToUpper(pwZ), strings.ToUpper(pwZ), strings.ToUpper(pwA), strings.ToUpper(pwA)},
		{"an empty key", pwZ, pwZ, "", ""},
		{"a setting that the cluster lacks", "a=1\npw=" + pwZ, pwZ, "a=1\nb=2", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := random("password", pwZ).shownAs(test.word)
			now := renders(secret("db", "password", test.fresh), d).against(secret("db", "password", test.live))
			check.Equal(t, "the proposal", Adopt(folder{}.evidence(t, now))[d.id()].Text, test.want)
		})
	}
}

func TestAdoptUndoesURLEscaping(t *testing.T) {
	const drawn, live = "ab/cd+ef", "gh@ij+kl"
	d := random("password", drawn).shownAs(url.QueryEscape(drawn))
	now := renders(secret("db", "url", "db://app:"+d.word+"@db"), d).against(secret("db", "url", "db://app:"+url.QueryEscape(live)+"@db"))
	check.Equal(t, "the proposal", Adopt(folder{}.evidence(t, now))[d.id()].Text, live)
}

func TestAdoptLeavesOtherValuesAlone(t *testing.T) {
	live := []manifest{secret("db", "password", pwB), secret("tls", "crt", "live", "key", "liveKey")}
	for name, evidence := range map[string]Evidence{
		"recorded":                          promoted(t, dbWithA).evidence(t, dbWithA.against(live...)),
		"regenerated":                       folder{}.evidence(t, dbWithZ.regenerating(All).against(live...)),
		"remade":                            promoted(t, certificate("one", "old", "oldKey")).evidence(t, certificate("other", "made", "madeKey").against(live...)),
		"a time":                            folder{}.evidence(t, renders(secret("db", "password", "2031"), draw{key: "s.yaml/at/now", text: "2031"}).against(live...)),
		"a certificate with its key wanted": folder{}.evidence(t, certificate("one", "made", "madeKey").against(secret("tls", "crt", "live"))),
	} {
		check.Equal(t, name, Adopt(evidence), map[ID]Adoption{})
	}
}

func TestOnlySecretsThatGetANewDrawAreReadFromTheCluster(t *testing.T) {
	now := dbWithA.and(secret("cache", "token", pwZ), random("z", pwZ)).and(configMap("app", "token", pwB), random("b", pwB))
	f, cache := promoted(t, dbWithA), object.ID{Kind: "Secret", Name: "cache"}
	check.Equal(t, "for the rule", AtRisk(f.evidence(t, now), false), []object.ID{cache})
	check.Equal(t, "for --adopt", AtRisk(f.evidence(t, now), true), []object.ID{{Kind: "ConfigMap", Name: "app"}, cache})
	check.Equal(t, "with --regenerate", AtRisk(f.evidence(t, now.regenerating("web:z")), false), nil)
}

func TestALiveValueIsAdoptedOnlyIfItsCallCouldHaveGivenIt(t *testing.T) {
	hash := string(check.Value(bcrypt.GenerateFromPassword([]byte(pwA), bcrypt.MinCost))(t))
	encrypted := drawOnce(t, call("encryptAES", "key", pwA)).Text
	ca, otherCA := pairOf(drawOnce(t, call("genCA", "ca", 1))), pairOf(drawOnce(t, call("genCA", "ca", 1)))
	signed := func(host string, signer Pair) Call {
		return call("genSignedCert", "web", []any{}, []any{host}, 1, signer)
	}
	cert := drawOnce(t, signed("web.example.com", ca))
	for _, test := range []struct {
		name string
		call Call
		live Adoption
		want State
	}{
		{"a password of another length", call("randAlphaNum", 4), Adoption{Text: pwA}, Adopted},
		{"a number", call("randInt", 0, 10), Adoption{Text: "7"}, Adopted},
		{"no number", call("randInt", 0, 10), Adoption{Text: pwA}, New},
		{"a hash of the input", call("bcrypt", pwA), Adoption{Text: hash}, Adopted},
		{"a hash of another input", call("bcrypt", pwB), Adoption{Text: hash}, New},
		{"the user's htpasswd", call("htpasswd", "ann", pwA), Adoption{Text: "ann:" + hash}, Adopted},
		{"another user's", call("htpasswd", "bob", pwA), Adoption{Text: "ann:" + hash}, New},
		{"ciphertext of the input", call("encryptAES", "key", pwA), Adoption{Text: encrypted}, Adopted},
		{"ciphertext of another input", call("encryptAES", "key", pwB), Adoption{Text: encrypted}, New},
		{"no ciphertext", call("encryptAES", "key", pwA), Adoption{Text: "YWJj"}, New},
		{"a certificate", signed("web.example.com", ca), Adoption{Text: cert.Text, PrivateKey: cert.PrivateKey}, Adopted},
		{"for another host", signed("api.example.com", ca), Adoption{Text: cert.Text, PrivateKey: cert.PrivateKey}, New},
		{"from another CA", signed("web.example.com", otherCA), Adoption{Text: cert.Text, PrivateKey: cert.PrivateKey}, New},
		{"from a CA that nothing shows", signed("web.example.com", otherCA), Adoption{Text: cert.Text, unchecked: true}, Adopted},
		{"with another key", signed("web.example.com", ca), Adoption{Text: cert.Text, PrivateKey: ca.Key}, New},
		{"no certificate", signed("web.example.com", ca), Adoption{Text: pwA}, New},
	} {
		t.Run(test.name, func(t *testing.T) {
			replay := NewReplay(nil, true).Adopting(map[ID]Adoption{test.call.id().call(): test.live})
			value := check.Value(replay.Draw(test.call))(t)
			check.Equal(t, "state", replay.State(value.ID), test.want)
			check.Equal(t, "has the live text", value.Text == test.live.Text, test.want == Adopted)
		})
	}
}
