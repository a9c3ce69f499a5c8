package docs

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rendergate/rendergate/test/check"
)

const index = "docs/README.md"

// follow gives the file and the anchor that a link on a page means. A link to another site gives no file.
func follow(from, link string) (file, anchor string) {
	address, err := url.Parse(link)
	switch {
	case err != nil:
		return link, ""
	case address.IsAbs():
		return "", ""
	case address.Path == "":
		return from, address.Fragment
	}
	return path.Join(path.Dir(from), address.Path), address.Fragment
}

func brokenLinks(t *testing.T, tree fs.FS) []string {
	t.Helper()
	var broken []string
	pages := pagesIn(t, tree)
	for name, p := range pages {
		for _, link := range p.links {
			file, anchor := follow(name, link)
			if file == "" {
				continue
			}
			_, err := fs.Stat(tree, file)
			lacksAnchor := anchor != "" && !slices.Contains(pages[file].anchors, anchor)
			if err != nil || lacksAnchor {
				broken = append(broken, name+": "+link)
			}
		}
	}
	slices.Sort(broken)
	return broken
}

func unlistedPages(t *testing.T, tree fs.FS) []string {
	t.Helper()
	pages := pagesIn(t, tree)
	listed := map[string]bool{"README.md": true, index: true}
	for _, link := range pages[index].links {
		file, _ := follow(index, link)
		listed[file] = true
	}
	var unlisted []string
	for name := range pages {
		if !listed[name] {
			unlisted = append(unlisted, name)
		}
	}
	slices.Sort(unlisted)
	return unlisted
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, link := range brokenLinks(t, repository()) {
		t.Errorf("%s is not there", link)
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	for _, name := range unlistedPages(t, repository()) {
		t.Errorf("%s does not link to %s", index, name)
	}
}

func TestBrokenLinksAndUnlistedPagesAreFound(t *testing.T) {
	tree := fstest.MapFS{
		index: {Data: []byte("[good](how-to/a.md#1-the---out-flag) [folder](../examples) [site](https://example.com/x.md)\n" +
			"[no page](gone.md) [no anchor](how-to/a.md#gone) [a comment](how-to/a.md#comment) `[code](code.md)`\n" +
			"[by name][name] ![picture](gone.png)\n\n[name]: named.md\n")},
		"docs/how-to/a.md": {Data: []byte("# 1. The `--out` flag\n## Twice\n## Twice\n```sh\n# comment\n```\n" +
			"[second](#twice-1) [third](#twice-2) [up](../README.md) [not up](README.md)\n")},
		"docs/lonely.md":  {Data: []byte("# Lonely\n")},
		"examples/a.yaml": {},
	}
	check.Equal(t, "the broken links", brokenLinks(t, tree), []string{
		"docs/README.md: gone.md", "docs/README.md: gone.png", "docs/README.md: how-to/a.md#comment",
		"docs/README.md: how-to/a.md#gone", "docs/README.md: named.md",
		"docs/how-to/a.md: #twice-2", "docs/how-to/a.md: README.md",
	})
	check.Equal(t, "the unlisted pages", unlistedPages(t, tree), []string{"docs/lonely.md"})
}

// Messages, examples and scripts send their readers to pages too.
func TestPagesThatOtherFilesNameExist(t *testing.T) {
	pagePath := regexp.MustCompile(`(?:^|[\s"(])(docs/[\w/-]+\.md)`)
	tree, named := repository(), 0
	for _, name := range filesIn(t, tree) {
		if strings.HasSuffix(name, "_test.go") || path.Ext(name) == ".md" {
			continue
		}
		for _, match := range pagePath.FindAllSubmatch(check.Value(fs.ReadFile(tree, name))(t), -1) {
			named++
			if _, err := fs.Stat(tree, string(match[1])); err != nil {
				t.Errorf("%s names %s, which is not there", name, match[1])
			}
		}
	}
	if named == 0 {
		t.Fatal("no file names a page, so nothing was checked")
	}
}
