package images

import (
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
