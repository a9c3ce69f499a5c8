package pipeline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

// promotion is a judged render, and so the commit that the next one starts from.
type promotion struct {
	generated.Verdict
	objects []*object.Object
}

// then promotes a chart. history has its flags.
func (p promotion) then(t *testing.T, chart string, c fakeCluster, history History) promotion {
	t.Helper()
	kept, regenerated, err := generated.SplitRegenerated(p.Values, history.Regenerate, field.ID.String)
	check.NoError(t, err)
	in := inputsOf(chart, c)
	in.Replay, in.Committed = generated.NewReplay(kept, true), committed(p.objects)
	history.Locked, history.HasLock, history.Regenerated, history.Committed = p.Values, p.objects != nil, regenerated, in.Committed
	if history.Earlier == nil {
		history.Earlier = func(context.Context) []generated.Earlier { return nil }
	}
	traced := check.Value(Keep(t.Context(), run(t, in), history))(t)
	return promotion{Verdict: check.Value(generated.Judge(traced.Evidence))(t), objects: traced.Objects}
}

// promote gives the last of some promotions to an empty cluster. The earlier ones must pass.
func promote(t *testing.T, charts ...string) promotion {
	t.Helper()
	var p promotion
	for _, chart := range charts {
		check.Equal(t, "the refusal of an earlier promotion", p.Refusal, nil)
		p = p.then(t, chart, clusterWith(), History{})
	}
	return p
}

func drawing(label string) string {
	return `{{ emit "Secret" "app" "v" (draw "` + label + `" "randAlphaNum" 16) }}`
}

// signing has a key, a CA that is made with it and a certificate, whose labels have a prefix.
func signing(prefix, host string) string {
	return fmt.Sprintf(`{{ $ca := draw "%[1]sca" "genCAWithKey" "ca" 1 (draw "%[1]skey" "genPrivateKey" "ecdsa") }}
		{{ $cert := draw "%[1]scert" "genSignedCert" "web" list (list %[2]q) 1 $ca }}
		{{ emit "Secret" "tls" "ca" $ca.Cert "crt" $cert.Cert "key" $cert.Key }}`, prefix, host)
}

const readingBack = `{{ emit "Secret" "app" "v" (live "Secret" "app" "v" | default (draw "pw" "randAlphaNum" 16)) }}`

func TestValuesStayWhenTheirCallsMove(t *testing.T) {
	joined := func(one, other string) string {
		return fmt.Sprintf(`{{ emit "Secret" "app" "v" (print (draw %q "randAlpha" 8) (draw %q "randAlpha" 8)) }}`, one, other)
	}
	for name, charts := range map[string][]string{
		"a renamed variable":            {drawing("old"), drawing("new")},
		"turned off and on again":       {drawing("old"), "", drawing("new")},
		"a password of two draws":       {joined("a", "b"), joined("c", "d")},
		"a key, its CA and certificate": {signing("old", "web"), signing("new", "web")},
	} {
		t.Run(name, func(t *testing.T) {
			first := promote(t, charts[0])
			last := first
			for _, chart := range charts[1:] {
				last = last.then(t, chart, clusterWith(), History{})
				check.Equal(t, "refusal", last.Refusal, nil)
			}
			check.Equal(t, "data", dataOf(last.objects), dataOf(first.objects))
			check.Equal(t, "replaced", last.Replaced, nil)
		})
	}
}

func TestEachUserKeepsTheirPassword(t *testing.T) {
	// Each layout has a format for one user, and what stands before, between and after them.
	for name, layout := range map[string][4]string{
		"JSON":         {`{"username":"%s","password":"%s"}`, "[", ",", "]"},
		"INI sections": {"[%s]\npassword=%s", "", "\n", ""},
		"lines":        {"%s:%s", "", "\n", ""},
		"XML":          {`<user name="%s" password="%s"/>`, "<users>\n", "\n", "\n</users>"},
		"records":      {"user=%s,password=%s", "", ";", ""},
		"statements":   {"CREATE ROLE %s WITH PASSWORD '%s'", "", "; ", ""},
		"URLs":         {"db://%s:%s@host", "", ",", ""},
	} {
		t.Run(name, func(t *testing.T) {
			chart := func(users string) string {
				return fmt.Sprintf(`{{ $all := list }}{{ range $i, $user := list %s }}
					{{ $all = append $all (printf %q $user (draw (print "[" $i "]") "randAlphaNum" 16)) }}{{ end }}
					{{ emit "Secret" "app" "v" (print %q (join %q $all) %q) }}`, users, layout[0], layout[1], layout[2], layout[3])
			}
			first := promote(t, chart(`"ann" "bob"`))
			for _, users := range []string{`"zed" "ann" "bob"`, `"bob" "ann"`, `"ann" "bob" "zed"`} {
				next := first.then(t, chart(users), clusterWith(), History{})
				check.Equal(t, "the refusal for "+users, next.Refusal, nil)
				check.Contains(t, dataOf(next.objects)["app.v"], fmt.Sprintf(layout[0], "ann", first.Values[0].Text), fmt.Sprintf(layout[0], "bob", first.Values[1].Text))
			}
			replaced := first.then(t, chart(`"ann" "zed"`), clusterWith(), History{})
			isInherited := strings.Contains(dataOf(replaced.objects)["app.v"], first.Values[1].Text)
			check.Equal(t, "zed gets bob's password", isInherited && replaced.Refusal == nil, false)
		})
	}
}

func TestAPasswordThatCannotBeKeptStopsThePromotion(t *testing.T) {
	cut := func(length int) string {
		return fmt.Sprintf(`{{ emit "Secret" "app" "v" (draw "pw" "randAlphaNum" 64 | trunc %d) }}`, length)
	}
	for name, charts := range map[string][]string{
		"another cut":                 {cut(16), cut(32)},
		"another cut while it is off": {cut(16), "", cut(32)},
		"another Secret and key":      {drawing("old"), `{{ emit "Secret" "auth" "admin" (draw "new" "randAlphaNum" 16) }}`},
	} {
		t.Run(name, func(t *testing.T) {
			before, last := promote(t, charts[:len(charts)-1]...), charts[len(charts)-1]
			refusal := before.then(t, last, clusterWith(), History{}).Refusal
			check.Equal(t, "refused", refusal != nil, true)
			check.Equal(t, "the refusal after its own way out", before.then(t, last, clusterWith(), History{Regenerate: refusal.Regenerate}).Refusal, nil)
		})
	}
}

func TestAPasswordWithPunctuationStaysWholeInAnyForm(t *testing.T) {
	for _, format := range []string{"%s", "port=PORT\npassword=%s\n", "Server=PORT;Password=%s", "port=PORT password=%s ssl=on", "db://app:%s@db:PORT", "port: PORT\npassword: %q\n"} {
		chart := func(port string, length int) string {
			return fmt.Sprintf(`{{ emit "Secret" "app" "v" (draw "pw" "randAscii" 16 | trunc %d | printf %q) }}`, length, strings.ReplaceAll(format, "PORT", port))
		}
		for seed := range uint64(15) {
			random, text := rand.New(rand.NewPCG(seed, 1)), make([]byte, 16)
			for i := range text {
				text[i] = byte(' ' + random.IntN('~'-' '+1))
			}
			var p promotion
			p.Values = []generated.Value{{ID: generated.ID{Release: "web", Key: "web.yaml/pw/randAscii(16)"}, Text: string(text), Secret: true}}
			p = p.then(t, chart("1", 16), clusterWith(), History{})
			what := fmt.Sprintf(format, text)
			check.Equal(t, what+" with another port is refused", p.then(t, chart("2", 16), clusterWith(), History{}).Refusal != nil, false)
			check.Equal(t, what+" cut short is refused", p.then(t, chart("1", 12), clusterWith(), History{}).Refusal != nil, true)
		}
	}
}

func TestARunningReleaseIsTakenOverWithAdopt(t *testing.T) {
	for name, chart := range map[string]string{
		"a password":       drawing("pw"),
		"and its copies":   `{{ $pw := draw "pw" "randAlphaNum" 16 }}{{ emit "Secret" "app" "url" (printf "db://app:%s@db" $pw) "hash" (sha256sum $pw) }}`,
		"a CA and its use": signing("", "web"),
	} {
		t.Run(name, func(t *testing.T) {
			installed := run(t, inputsOf(chart, clusterWith())).Objects
			refusal := promotion{}.then(t, chart, clusterAfter(installed), History{}).Refusal
			check.Equal(t, "refused", refusal != nil && len(refusal.Live) > 0, true)

			adopted := promotion{}.then(t, chart, clusterAfter(installed), History{Adopt: true})
			check.Equal(t, "refusal", adopted.Refusal, nil)
			check.Equal(t, "data", dataOf(adopted.objects), dataOf(installed))
			check.Equal(t, "data from the lock alone", dataOf(adopted.then(t, chart, clusterWith(), History{}).objects), dataOf(installed))
		})
	}
}

func TestAdoptCannotTakeAHash(t *testing.T) {
	const chart = `{{ emit "Secret" "app" "v" (draw "pw" "randAlphaNum" 16 | sha256sum) }}`
	refusal := promotion{}.then(t, chart, clusterAfter(run(t, inputsOf(chart, clusterWith())).Objects), History{Adopt: true}).Refusal
	check.Equal(t, "refused", refusal != nil && len(refusal.Live) == 1, true)
}

func TestAPasswordThatIsReadBackOutlivesItsCluster(t *testing.T) {
	first := promote(t, readingBack)
	for _, history := range []History{{}, {Regenerate: []string{generated.All}}} {
		applied := first.then(t, readingBack, clusterAfter(first.objects), history)
		check.Equal(t, "refusal", applied.Refusal, nil)
		check.Equal(t, "data in an emptied cluster", dataOf(applied.then(t, readingBack, clusterWith(), History{}).objects), dataOf(first.objects))
	}
}

func TestACertificateIsRemadeUnderItsCA(t *testing.T) {
	first := promote(t, signing("", "web"))
	next := first.then(t, signing("", "api"), clusterAfter(first.objects), History{})
	check.Equal(t, "refusal", next.Refusal, nil)
	check.Equal(t, "the CA", dataOf(next.objects)["tls.ca"], dataOf(first.objects)["tls.ca"])
	check.Equal(t, "fields replaced", len(next.Replaced), 2)
}

func TestAValueThatTheLockHasLostIsTakenFromHistory(t *testing.T) {
	first := promote(t, drawing("pw"))
	earlier := func(context.Context) []generated.Earlier {
		return []generated.Earlier{{Commit: "abc", Values: first.Values}}
	}
	next := promotion{objects: first.objects}.then(t, drawing("pw"), clusterWith(), History{Earlier: earlier})
	check.Equal(t, "refusal", next.Refusal, nil)
	check.Equal(t, "data", dataOf(next.objects), dataOf(first.objects))
}
