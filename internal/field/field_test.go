package field

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func TestAFieldIsReadBackAsALockSpellsIt(t *testing.T) {
	for text, want := range map[string]ID{
		"Secret shop/db data.password": {object.ID{Kind: "Secret", Namespace: "shop", Name: "db"}, "data.password"},
		"Secret db data.password~":     {object.ID{Kind: "Secret", Name: "db"}, "data.password~"},
		`ConfigMap db data["a b/c"]`:   {object.ID{Kind: "ConfigMap", Name: "db"}, `data["a b/c"]`},
		"ClusterRole a:b rules[0]":     {object.ID{Kind: "ClusterRole", Name: "a:b"}, "rules[0]"},
	} {
		check.Equal(t, text, Parse(text), want)
		check.Equal(t, "spelling", want.String(), text)
	}
}

func TestOnlyTheValuesOfASecretsDataAreInASecret(t *testing.T) {
	for text, want := range map[string]bool{
		"Secret db data.password":            true,
		`Secret db data["tls.key"]`:          true,
		"Secret db data.password~":           false,
		"Secret db database.password":        false,
		"Secret db metadata.labels.password": false,
		"ConfigMap db data.password":         false,
	} {
		check.Equal(t, text, Parse(text).InSecret(), want)
	}
	namesake := ID{Object: object.ID{Group: "example.com", Kind: "Secret", Name: "db"}, Path: "data.password"}
	check.Equal(t, "a Secret of another API group", namesake.InSecret(), false)
}

func TestAFieldLastsThroughListEditsAndNewHashes(t *testing.T) {
	for _, test := range []struct {
		one, other string
		same       bool
	}{
		{"Pod web spec.args[0]", "Pod web spec.args[12]", true},
		{"Secret db-2456789bcd data.a", "Secret db-fghkmt2456 data.a", true},
		{"Secret db-2456789bcd data.a", "Secret db data.a", true},
		{"Secret db-production data.a", "Secret db data.a", false},
		{"Pod web spec.env[name=A].value", "Pod web spec.env[name=B].value", false},
		{"Secret a/db data.a", "Secret b/db data.a", false},
	} {
		check.Equal(t, test.one+" and "+test.other, Parse(test.one).Lasting() == Parse(test.other).Lasting(), test.same)
	}
}

func TestAPathIsCutIntoItsSteps(t *testing.T) {
	for _, steps := range [][]string{
		{"spec"},
		{"spec", ".containers", "[name=web]", ".args", "[2]"},
		{"metadata", ".labels", `["app.kubernetes.io/name"]`},
		{"data", `["a]\"[.~"]`, ".b"},
		{"env", `[name="a].b"]`, ".value"},
	} {
		path := strings.Join(steps, "")
		check.Equal(t, path, Steps(path), steps)
		check.Equal(t, "the key at "+path, Steps(path+Itself), steps)
	}
	check.Equal(t, "prefixes", Prefixes("a.b[0].c"), []string{"a", "a.b", "a.b[0]", "a.b[0].c"})
}

func TestASecretsDataIsDecodedAndNoOtherIs(t *testing.T) {
	index := indexOf(t, `
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {a: b25l, b: b25l}, stringData: {b: two}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {a: b25l}}`)
	check.Equal(t, "the Secret", Texts(index.Objects()[0]),
		map[string]string{"apiVersion": "v1", "kind": "Secret", "metadata.name": "db", "data.a": "one", "data.b": "two"})
	check.Equal(t, "the ConfigMap", Texts(index.Objects()[1])["data.a"], "b25l")
	check.Equal(t, "no object", Texts(nil), map[string]string{})
}

func TestAnIndexFindsAnObjectAsALockNamesIt(t *testing.T) {
	index := indexOf(t, `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, value: grouped}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: env-2456789bcd, namespace: shop}, value: hashed}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: anywhere}, value: no namespace}`)
	for text, want := range map[string]string{
		"Deployment shop/web value":           "grouped",
		"ConfigMap shop/env-fghkmt2456 value": "hashed",
		"ConfigMap shop/anywhere value":       "no namespace",
		"Deployment other/web value":          "",
		"ConfigMap shop/web value":            "",
		"Deployment shop/web missing":         "",
	} {
		got, present := index.Text(Parse(text))
		check.Equal(t, text, got, want)
		check.Equal(t, text+" is present", present, want != "")
	}
}

func TestAWordIsFoundInAnyItemOfItsList(t *testing.T) {
	var args, paths []string
	for i := range 12 {
		args, paths = append(args, fmt.Sprintf("--flag=value%d", i)), append(paths, fmt.Sprintf("args[%d]", i))
	}
	index := indexOf(t, "{apiVersion: v1, kind: Pod, metadata: {name: web}, other: [elsewhere], args: ["+strings.Join(args, ", ")+"]}")
	first := Parse("Pod web args[0]")
	var similar []string
	for _, id := range index.Similar(first) {
		similar = append(similar, id.Path)
	}
	check.Equal(t, "similar fields", similar, paths)
	check.Equal(t, "the word's field", slotOf(t, index, first, "value10").Field.Path, "args[10]")
	check.Equal(t, "a word of another list", index.Holds(first, "elsewhere"), false)
}
