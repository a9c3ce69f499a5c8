package kustomize

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomText is made of what one YAML version or another reads as something else.
func randomText(random *rand.Rand) string {
	var text string
	for range pickOne(random, 1, 1, 1, 2, 3, 6) {
		text += pickOne(random, "word", "word", strings.Repeat("long text ", 9), strings.Repeat("x", 130), "", " ", "\n", "\n", "\t", "\r",
			"yes", "n", "Off", "true", "False", "null", "Null", "~", "<<", "=", "0", "7", "-3", "+1", "010", "09", "0x1f", "0o7", "0b1", "1_0", "1.0", "1e3", ".5", ".inf",
			"9007199254740993", "9223372036854775808", "12:30", "2024-01-02", "2024-01-02T03:04:05Z",
			"-", ":", "#", "'", `"`, `\`, "<&>", "%", "@", "---", "é", "日本", "😀", "\u0085", "\u00a0", "\u2028", "\ufeff", "\x7f", "\x01")
	}
	return text
}

func randomYAML(random *rand.Rand, indent string, depth int) string {
	text := randomText(random)
	switch shape := random.IntN(12); {
	case depth > 0 && (shape < 4 || indent == ""):
		var block string
		isList := shape == 0 && indent != ""
		for i := range 1 + random.IntN(2) {
			head := pickOne(random, "a"+strconv.Itoa(10-i), "B"+strconv.Itoa(i), "c_"+strconv.Itoa(i), strconv.Quote(randomText(random)), randomText(random)) + ":"
			if isList {
				head = "-"
			}
			block += "\n" + indent + head + " " + randomYAML(random, indent+"  ", depth-1)
		}
		return block
	case shape == 4:
		return fmt.Sprintf(pickOne(random, "[%s]", "{a: %s}", "{a: %q, b: []}", "!!str %s", "'%s'", "%s # note"), text)
	case shape < 7:
		return pickOne(random, "|", "|-", "|+", ">", "|2") + strings.ReplaceAll("\n"+text, "\n", "\n"+indent)
	case shape < 9:
		return strconv.Quote(text)
	default:
		return text
	}
}

// checkEncoding reports whether the shortcut was taken.
func checkEncoding(t *testing.T, text string) bool {
	t.Helper()
	node, err := kyaml.Parse(text)
	if err != nil || node.YNode().Kind != kyaml.MappingNode {
		return false
	}
	if _, isPlain := plainValue(node.YNode(), false); !isPlain {
		return false
	}
	got, err := asKustomizeYAML(node)
	wanted, wantedErr := (&resource.Resource{RNode: *node}).AsYAML()
	if string(got) != string(wanted) || (err == nil) != (wantedErr == nil) {
		t.Errorf("for %q\nwe print  %q (%v)\nKustomize %q (%v)", text, got, err, wanted, wantedErr)
	}
	return true
}

func TestTheShortcutGivesKustomizesBytes(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 10_000 {
		if checkEncoding(t, randomYAML(random, "", 3)+"\n") {
			taken++
		}
	}
	if taken < 1500 {
		t.Errorf("only %d documents took the shortcut", taken)
	}
}

func FuzzEncoding(f *testing.F) {
	f.Add("a: [1, '2', {b: ~}]\nc: |\n  text\n")
	f.Fuzz(func(t *testing.T, text string) { checkEncoding(t, text) })
}

// Cutting an object open at its metadata must keep what it means.
func FuzzChartObjects(f *testing.F) {
	f.Add("kind: Pod\n# note\nmetadata:\n  name: a\nspec: >\n  text\n")
	f.Add("metadata:\n-")
	f.Add("{kind: List, items: [{kind: Pod, metadata: &a {name: a}, spec: *a}]}")
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := parseChartObjects(rendering.Document{Template: "a", Text: text + "\n"}, holding{crds: true, configMaps: true, customResources: true})
		if err != nil {
			return
		}
		for _, o := range objects {
			var stream bytes.Buffer
			if o.write(&stream, "0/0", "") != nil {
				continue
			}
			documents := source.Documents(stream.Bytes())
			again, err := kyaml.Parse(string(documents[0].Text))
			if err != nil || len(documents) != 1 || again.GetKind() != o.id.Kind || again.GetName() != o.id.Name {
				t.Fatalf("%q became %q: %v", text, &stream, err)
			}
		}
	})
}
