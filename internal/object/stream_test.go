package object

import (
	"reflect"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("kind: Pod\nmetadata: {name: a}\n---\n# nothing\n---\n{kind: List, items: [{kind: Pod, metadata: {name: b}, size: 1.5}]}\n")
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := Parse("file", []byte(text))
		if err != nil {
			return
		}
		for _, o := range objects {
			again, err := Parse("file", o.YAML)
			if err != nil || len(again) != 1 || !reflect.DeepEqual(again[0].ID, o.ID) {
				t.Fatalf("%q does not hold %s: %v", o.YAML, o.ID, err)
			}
		}
	})
}
