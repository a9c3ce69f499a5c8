package report

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	goldtext "github.com/yuin/goldmark/text"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/tool"
)

// hostileText is full of markup, and each piece of it is next to the word EVIL.
func hostileText(r *rand.Rand) string {
	pieces := []string{"`", "``", "```", "\n```\n", "\n~~~\n", strings.Repeat("`", 300), "\n", "\r", "\n\n", " ", "\t", "|", `\|`, `\`, "<img src=x>", "<!--",
		"[a](http://example.com)", "http://example.com", "@someone", "\n# ", "\n    ", "**", "\x1b[2J", "\x1b]0;x\a", "\u009b", "\x7f", "\x00", "\u202e", "\u2028", "\U000e0041",
		"\xff", "::error::", "\n::stop-commands::x", "\n  ::add-mask::", "##[error]", "##vso[task", "\nsame: forged", "\\u005b"}
	text := pieces[r.IntN(len(pieces))]
	for range 1 + r.IntN(3) {
		text += "EVIL" + pieces[r.IntN(len(pieces))]
	}
	return text
}

// poison overwrites strings through reflection, so that a field added later is covered too.
func poison(r *rand.Rand, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if r.IntN(3) > 0 && (v.Type() != reflect.TypeFor[step.Verdict]() || r.IntN(10) == 0) {
			v.SetString(hostileText(r))
		}
	case reflect.Interface:
		text := hostileText(r)
		v.Set(reflect.ValueOf([]any{text, map[string]any{text: []any{text}}}[r.IntN(2)]))
	case reflect.Pointer:
		poison(r, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			poison(r, v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			poison(r, v.Field(i))
		}
	default:
	}
}

func hostileResults(visit func(*step.Result)) {
	r := rand.New(rand.NewPCG(9, 10))
	for range 25 {
		for _, name := range []string{"scaled", "differences", "first-promotion", "upgrade", "drift", "fleet", "preview", "held", "not-started"} {
			result := examples()[name]
			poison(r, reflect.ValueOf(result))
			visit(result)
		}
	}
}

func TestForeignTextCannotCommandATerminalOrARunner(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	command := regexp.MustCompile(`(?m)^\s*::|##\[|##vso\[|^same: forged`)
	unprintable := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	hostileResults(func(r *step.Result) {
		asJSON := view(t, r, Options{Format: "json"})
		for i, got := range []string{view(t, r, Options{Verbose: true}), view(t, r, Options{}), stderr(r), Summary(r), Message(r, 0), asJSON, Markdown(r, 0)} {
			found := command.FindString(got)
			// Inside a fence, a line may look like a verdict.
			if inFence := i == 6 && found == "same: forged"; found != "" && !inFence || !utf8.ValidString(got) || strings.ContainsFunc(got, unprintable) {
				t.Fatalf("view %d has %q or a control character: %q", i, found, got)
			}
		}
		if summary := Summary(r); strings.Contains(summary, "\n") || len(summary) > 400 {
			t.Fatalf("the summary is %q", summary)
		}
		plain, _ := json.Marshal(withoutSecrets(r))
		var got, want any
		if json.Unmarshal([]byte(asJSON), &got) != nil || json.Unmarshal(plain, &want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("escaping changed the JSON:\n%s", asJSON)
		}
	})
}

// prose parses Markdown as GitHub does, and gives the text outside code. It
// fails on anything but the few constructs that a report is made of.
func prose(t *testing.T, markdown string) string {
	t.Helper()
	source := []byte(markdown)
	var b strings.Builder
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(goldtext.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch kind := node.Kind().String(); kind {
		case "CodeSpan", "FencedCodeBlock":
			return ast.WalkSkipChildren, nil
		case "Text":
			if entering {
				b.Write(node.(*ast.Text).Segment.Value(source))
			}
		case "Document", "Heading", "Paragraph", "TextBlock", "Emphasis", "List", "ListItem", "Table", "TableHeader", "TableRow", "TableCell":
		default:
			t.Fatalf("found %s in\n%s", kind, markdown)
		}
		return ast.WalkContinue, nil
	})
	return b.String()
}

func TestForeignTextStaysInsideMarkdownCode(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	hostileResults(func(r *step.Result) {
		whole := Markdown(r, 0)
		for _, got := range []string{whole, view(t, r, Options{Format: "markdown", Verbose: true}), Markdown(r, len(whole)/2)} {
			// The last paragraph shows whether a fence was left open.
			if text := prose(t, got+"\nthe end\n"); strings.Contains(text, "EVIL") || strings.ContainsAny(text, "`@<|") || !strings.HasSuffix(text, "the end") {
				t.Fatalf("text escaped: %q\n%s", text, got)
			}
		}
	})
}

func TestMarkdownIsCutCleanlyAtAnyLimit(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	for _, r := range []*step.Result{manyDifferences(), fleet()} {
		whole := Markdown(r, 0)
		for limit := 1; limit <= len(whole); limit++ {
			got := Markdown(r, limit)
			noticed := strings.Contains(prose(t, got), "is cut here")
			if len(got) > limit || limit > 100 && (noticed == (got == whole) || !strings.HasPrefix(got, "## rendergate: ")) {
				t.Fatalf("limit %d:\n%s", limit, got)
			}
		}
	}
}

func TestAHugeErrorIsCutAndNotDropped(t *testing.T) {
	r := &step.Result{Command: "verify", Verdict: step.Failed, Error: "the cause " + strings.Repeat("é", 1<<20)}
	if got := Markdown(r, 1<<20); len(got) > 1<<20 || !utf8.ValidString(got) || !strings.Contains(got, "the cause") {
		t.Errorf("got %d bytes", len(got))
	}
}
