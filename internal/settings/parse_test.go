package settings

import (
	"regexp"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("charts:\n- &a {release: a, version: 1.10, values: {a: [1]}, valuesFrom: [{kind: Secret, name: a}]}\n- <<: [*a]\n")
	f.Add("secrets: {policy: sops, allow: [{kind: Secret}]}\nignore: [{paths: [/a], target: {kind: Pod}}]\nstages: {include: [a]}\n")
	f.Add("charts: [{values: {a: {<<: 1}}, upgrade: 2}]")
	placed := regexp.MustCompile(`^file(:\d+: | is damaged)`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("file", []byte(text)); err != nil && !placed.MatchString(err.Error()) {
			t.Fatalf("%q names no line", err)
		}
	})
}
