package images

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
)

func TestImagesAreFoundInAnyKindButData(t *testing.T) {
	for manifest, want := range map[string][]string{
		"apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {image: x}}\nspec: {containers: [{image: 'a:1'}], volumes: [{image: {reference: 'b:2'}}]}": {"a:1", "b:2"},
		"apiVersion: monitoring.test/v1\nkind: Prometheus\nmetadata: {name: a}\nspec: {image: 'c:3', about: {image: a picture}}":                           {"c:3"},
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {image: 'd:4'}":                                                                       nil,
	} {
		var got []string
		for _, use := range In(check.Value(object.Parse("", []byte(manifest)))(t)[0]) {
			got = append(got, use.Reference)
		}
		check.Equal(t, manifest, got, want)
	}
}

func TestANameHasNoTagAndNoDigest(t *testing.T) {
	for reference, want := range map[string]string{"web": "web", "web:1": "web", "host:5000/web": "host:5000/web", "host:5000/web:1@sha256:ab": "host:5000/web"} {
		check.Equal(t, reference, Name(reference), want)
	}
}

func TestAnExcerptHasEachImageAtItsPath(t *testing.T) {
	const manifest = `apiVersion: v1
kind: List
items:
- metadata:
    labels:
      a: b
    name: a
  apiVersion: v1
  kind: Pod
  spec:
    containers:
    - args:
      - left-out
      name: first
    - env:
      - name: left-out

        value: |
          text:
            left-out
# A comment.
      image:
        a:1
      name: second
    volumes:
    - image:
        reference: b:2
`
	usesIn := func(text []byte) []any {
		o := check.Value(object.Parse("", text))(t)[0]
		return []any{o.ID, In(o)}
	}
	excerpt := Excerpt([]byte(manifest))
	check.Equal(t, "the images", usesIn(excerpt), usesIn([]byte(manifest)))
	check.Equal(t, "how many", len(In(check.Value(object.Parse("", excerpt))(t)[0])), 2)
	check.Equal(t, "what mentions no image is kept", strings.Contains(string(excerpt), "left-out"), false)
}
