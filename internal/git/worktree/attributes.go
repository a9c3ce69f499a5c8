package worktree

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/gitdir"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Attributes answers from .gitattributes files. It is safe for concurrent use.
type Attributes struct {
	// read gives a .gitattributes file, or nothing if there is none.
	read func(path string) ([]byte, error)
	// user's rules are the weakest, and those of .git/info the strongest.
	user, info []attributeRule

	mu    sync.Mutex
	byDir map[string][]attributeRule
}

type attributeRule struct {
	pattern
	settings []string
}

// An attribute that is named or negated has one of these values.
const (
	attributeSet   = "\x00set"
	attributeUnset = "\x00unset"
)

// newAttributes takes a nil git where there is no local repository.
func newAttributes(git *gitdir.Dir, read func(path string) ([]byte, error)) *Attributes {
	a := &Attributes{read: read, byDir: map[string][]attributeRule{}}
	if git != nil {
		a.user = parseAttributes("", disk.ReadLines(git.Config.UserFile("attributesfile", "attributes")))
		a.info = parseAttributes("", disk.ReadLines(filepath.Join(git.Common, "info", "attributes")))
	}
	return a
}

// CommittedAttributes answers from a commit alone. It takes a nil git where there is no local repository.
func CommittedAttributes(ctx context.Context, git *gitdir.Dir, from objects.Snapshot) *Attributes {
	return newAttributes(git, func(path string) ([]byte, error) { return from.ReadIfThere(ctx, path) })
}

// Attributes answers from the work tree, and from fallback for the .gitattributes files that it lacks.
func (t *Tree) Attributes(ctx context.Context, fallback objects.Snapshot) *Attributes {
	return t.look(ctx, fallback).attributes
}

// Rewriter names an attribute by which git changes a file in a way that we cannot, or is "".
func (a *Attributes) Rewriter(path string) (string, error) {
	found, err := a.of(path)
	return found.rewriter(), err
}

func parseAttributes(dir string, lines []string) []attributeRule {
	var rules []attributeRule
	for _, line := range lines {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0][0] != '#' {
			rules = append(rules, attributeRule{parsePattern(dir, strings.Trim(fields[0], `"`)), fields[1:]})
		}
	}
	return rules
}

func (a *Attributes) rules(dir string) ([]attributeRule, error) {
	if rules, ok := a.byDir[dir]; ok {
		return rules, nil
	}
	inherited := a.user
	if dir != "" {
		var err error
		if inherited, err = a.rules(repopath.Parent(dir)); err != nil {
			return nil, err
		}
	}
	data, err := a.read(repopath.Join(dir, ".gitattributes"))
	if err != nil {
		return nil, err
	}
	a.byDir[dir] = slices.Concat(inherited, parseAttributes(dir, disk.Lines(data)))
	return a.byDir[dir], nil
}

func (a *Attributes) of(path string) (fileAttributes, error) {
	a.mu.Lock()
	rules, err := a.rules(repopath.Parent(path))
	a.mu.Unlock()
	rules = slices.Concat(rules, a.info)
	values := fileAttributes{}
	for _, rule := range rules {
		if !strings.HasPrefix(rule.glob, "[attr]") && rule.matches(path, false) {
			values.apply(rule.settings, rules, 0)
		}
	}
	return values, err
}

type fileAttributes map[string]string

func (f fileAttributes) apply(settings []string, macros []attributeRule, depth int) {
	for _, setting := range settings {
		switch name, value, hasValue := strings.Cut(setting, "="); {
		case hasValue:
			f[name] = value
		case name[0] == '-':
			f[name[1:]] = attributeUnset
		case name[0] == '!':
			delete(f, name[1:])
		case name == "binary":
			f["text"] = attributeUnset
		default:
			f[name] = attributeSet
			for _, macro := range macros {
				if macro.glob == "[attr]"+name && depth < 4 {
					f.apply(macro.settings, macros, depth+1)
				}
			}
		}
	}
}

// rewriter names an attribute by which git changes a file in a way that we cannot, or is "".
func (f fileAttributes) rewriter() string {
	for _, name := range []string{"filter", "working-tree-encoding"} {
		if value := f[name]; value != "" && value[0] != 0 && !strings.EqualFold(value, "utf-8") {
			return name + "=" + value
		}
	}
	return ""
}

func (f fileAttributes) isText(data []byte) bool {
	return f["text"] == attributeSet || f["text"] != attributeUnset && bytes.IndexByte(data, 0) < 0
}

// checkedOut gives a blob with the line ends that git would give its file.
func (f fileAttributes) checkedOut(data []byte, settings *config.Config) []byte {
	crlf := f["eol"] == "crlf"
	if f["eol"] == "" {
		crlf = settings.IsTrue("core", "", "autocrlf") ||
			f["text"] != "" && settings.Get("core", "", "eol") == "crlf" && settings.Get("core", "", "autocrlf") != "input"
	}
	if !crlf || !f.isText(data) || bytes.IndexByte(data, '\r') >= 0 {
		return data
	}
	return bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
}
