package generated

import (
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func TestRegenerateMeansOneThing(t *testing.T) {
	value := func(text, release, key string, fields ...string) Value {
		return Value{ID: ID{Release: release, Key: key}, Text: text, Fields: fields}
	}
	locked := []Value{
		value("db", "web", "db.yaml/pw/randAlphaNum(12)", "Secret shop/db data.password"),
		value("root", "web", "db.yaml/root/randAlphaNum(12)", `Secret shop/db data["root.txt"]`),
		value("cache", "web", "cache.yaml/pw/randAlphaNum(12)", "Secret shop/cache data.password"),
		value("ann", "web", "users.yaml/[ann]/token/uuidv4"),
		value("first", "web", "two.yaml/key/randAlpha(8)"),
		value("second", "web", "two.yaml/key/randAlpha(8)~2"),
		value("remote", "api@https://example.com/base", "db.yaml/pw/randAlphaNum(12)"),
	}
	for name, want := range map[string][]string{
		"all":                             {"db", "root", "cache", "ann", "first", "second", "remote"},
		"web":                             {"db", "root", "cache", "ann", "first", "second"},
		"api":                             {"remote"},
		"api@https://example.com/base":    {"remote"},
		"api@https://example.com/base:pw": {"remote"},
		"web:two.yaml/key/randAlpha(8)":   {"first"},
		"web:two.yaml/key/randAlpha(8)~2": {"second"},
		"web:root":                        {"root"},
		"web:ann":                         {"ann"},
		"web:root.txt":                    {"root"},
		"web:cache/password":              {"cache"},
		"web:db":                          {"db", "root"},
		"web:roo":                         nil,
		"we":                              nil,
	} {
		kept, regenerated, err := SplitRegenerated(locked, []string{name}, field.ID.String)
		check.NoError(t, err)
		var got []string
		for _, value := range regenerated {
			got = append(got, value.Text)
		}
		check.Equal(t, name, got, want)
		check.Equal(t, "values kept", len(kept), len(locked)-len(want))
	}
	for name, choices := range map[string][]string{
		"web:pw":       {"web:db.yaml/pw/", "web:cache.yaml/pw/"},
		"web:password": {"(Secret shop/db data.password)", "(Secret shop/cache data.password)"},
		"web:key":      {"randAlpha(8)\n", "randAlpha(8)~2"},
	} {
		_, _, err := SplitRegenerated(locked, []string{name}, field.ID.String)
		check.Error(t, err, append(choices, "could mean several")...)
		check.Equal(t, "kind", fault.KindOf(err), fault.Options)
	}
}

func TestRegenerateThatMatchesNothingListsTheChoices(t *testing.T) {
	_, err := Judge(promoted(t, dbWithA).evidence(t, dbWithA.regenerating("web:pasword")))
	check.ErrorHiding(t, err, pwA, "--regenerate web:pasword matches no generated value", named("password"), dbPassword)
	check.Equal(t, "kind", fault.KindOf(err), fault.Options)

	_, err = Judge(folder{}.evidence(t, nothing.regenerating("web")))
	check.Error(t, err, "the stage generates no value")
	checkLines(t, "warnings", folder{}.judge(t, nothing.regenerating(All)).Warnings, "--regenerate all changed nothing")
}

func TestASecretRangeItemIsNotInTheNameOfItsValue(t *testing.T) {
	now := renders(secret("db", "password", pwZ), random("["+pwB+"]", pwZ)).against(secret("db", "password", pwA))
	judge := func(r render) Verdict {
		evidence := folder{}.evidence(t, r)
		evidence.Uses[r.draws[0].id()] = Use{State: New, Matters: true, Secret: true, SecretKey: true}
		return check.Value(Judge(evidence))(t)
	}
	check.Equal(t, "the way out", judge(now).Refusal.Regenerate, []string{named("[*]")})
	check.Equal(t, "the refusal after it", judge(now.regenerating(named("[*]"))).Refusal, nil)
}

func TestAValueThatTheChartReadsBackIsNotRegenerated(t *testing.T) {
	db := map[object.ID]bool{{Kind: "Secret", Name: "db"}: true}
	for _, test := range []struct {
		name      string
		now       render
		readsBack map[object.ID]bool
		want      map[string]string
	}{
		{"read back", renders(secret("db", "password", pwA)), db, map[string]string{named("password"): pwA}},
		{"changed in the cluster", renders(secret("db", "password", pwB)), db, map[string]string{}},
		{"written into the source", renders(secret("db", "password", pwA)), nil, map[string]string{}},
	} {
		t.Run(test.name, func(t *testing.T) {
			evidence := promoted(t, dbWithA).evidence(t, test.now.regenerating(All))
			evidence.ReadsBack = test.readsBack
			values, warnings := ReadBack(evidence)
			check.Equal(t, "values", textsOf(values), test.want)
			check.Equal(t, "warnings", len(warnings), len(test.want))
		})
	}
}
