// Package docs holds the manual to the program: its links, the commands that it shows, and the tutorial.
package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/tool"
)

func TestMain(m *testing.M) { harness.Main(m) }

func repository() fs.FS { return os.DirFS(tool.Repository()) }

// page is what the tests need of a Markdown file.
type page struct {
	links, anchors []string
	// prose is the text outside code, and spans is the code within a line.
	prose, spans []string
	blocks       []block
}

// block is a fenced block of code.
type block struct{ language, text string }

func parsePage(source []byte) page {
	var p page
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	// The walk fails only if its function does.
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.addAnchor(textOf(node, source))
		case *ast.Text:
			p.prose = append(p.prose, textOf(node, source))
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, block{string(node.Language(source)), string(node.Lines().Value(source))})
		case *ast.CodeSpan:
			p.spans = append(p.spans, strings.ReplaceAll(textOf(node, source), "\n", " "))
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return p
}

func textOf(node ast.Node, source []byte) string {
	if leaf, isText := node.(*ast.Text); isText {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(textOf(child, source))
	}
	return all.String()
}

var notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)

// addAnchor names a heading as GitHub does, which numbers a repeated one.
func (p *page) addAnchor(heading string) {
	name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := name
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", name, n)
	}
	p.anchors = append(p.anchors, anchor)
}

// filesIn lists the project's own files, without test data, tools or build output.
func filesIn(t *testing.T, tree fs.FS) []string {
	t.Helper()
	var names []string
	check.NoError(t, fs.WalkDir(tree, ".", func(name string, item fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case item.IsDir() && (item.Name() == "testdata" || slices.Contains([]string{".git", ".tools", "bin", "dist"}, name)):
			return fs.SkipDir
		case item.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	}))
	return names
}

// pagesIn parses every Markdown file, by its path.
func pagesIn(t *testing.T, tree fs.FS) map[string]page {
	t.Helper()
	pages := map[string]page{}
	for _, name := range filesIn(t, tree) {
		if path.Ext(name) == ".md" {
			pages[name] = parsePage(check.Value(fs.ReadFile(tree, name))(t))
		}
	}
	if len(pages[index].links) == 0 {
		t.Fatalf("%s has no links, so the pages were not read", index)
	}
	return pages
}
