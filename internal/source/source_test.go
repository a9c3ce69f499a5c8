package source

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzTextAndYAML(f *testing.F) {
	for _, seed := range []string{"a: 1\r\n--- # next\nb: &b [*b]\n", "\xff\xfea\x00:\x00", "%YAML 1.1\n--- [a]\n...\n", "a:\n\tb: 1", "{a: 1, a: 2}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := Text("file", data)
		if err != nil {
			return
		}
		if !utf8.Valid(text) || bytes.ContainsAny(text, "\r\x00") {
			t.Fatalf("%q is not clean", text)
		}
		for _, document := range Documents(text) {
			if from := bytes.SplitAfterN(text, []byte("\n"), document.Line); !bytes.Contains(from[len(from)-1], document.Text) {
				t.Fatalf("%q does not start on line %d", document.Text, document.Line)
			}
		}
		roots, err := ParseYAML("file", text)
		if err != nil && !strings.HasPrefix(err.Error(), "file:") {
			t.Fatalf("%q does not name the file", err)
		}
		for _, root := range roots {
			RepeatedKeys("file", root)
		}
	})
}
