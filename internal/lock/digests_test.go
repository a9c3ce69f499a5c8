package lock

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/test/check"
)

func TestDigestsAreReadAsTheYAMLParserReadsThem(t *testing.T) {
	parts := []string{"a", "b.yaml", "/", "files:", " ", ": ", "x\ny", "#", "-", "null", "1.5", "é", "'", strings.Repeat("long.", 30)}
	random := rand.New(rand.NewPCG(1, 2))
	files := func() map[string]string {
		digests := map[string]string{}
		for range random.IntN(12) {
			name := "a.yaml"
			for range random.IntN(3) {
				part := parts[random.IntN(len(parts))]
				name = []string{name + part, part + name, part}[random.IntN(3)]
			}
			digests[name] = []string{"sha256:0a", "git-blob:1b", "withheld", "x:"}[random.IntN(4)]
		}
		return digests
	}
	taken := 0
	for range 500 {
		written := &Lock{Format: Format, Stage: "s", Source: Source{Links: files(), Files: files()}, Files: files()}
		text := check.Value(written.Marshal())(t)
		var wanted Lock
		check.NoError(t, yaml.Unmarshal(text, &wanted))
		check.Equal(t, string(text), *check.Value(decode(text))(t), wanted)
		digests, _ := takeDigests(text, "source", "  files:\n")
		taken += len(digests)
	}
	check.Equal(t, "some lines were taken", taken > 100, true)
}
