// Package splice rewrites chart templates in memory so that their random
// values, clock readings and lookups come through us.
//
// Helm 3 has no hook for template functions, and Helm 4's cannot tell where one
// is called from. But both let their caller answer lookup. So a spliced template
// looks up a reserved API version, gets a Go value back, and calls its methods
// in place of the functions.
package splice

import (
	"path"
	"runtime"
	"strings"
	"sync"
	"text/template/parse"

	"golang.org/x/sync/errgroup"
)

// HookAPIVersion marks a lookup that must go to Run.Hook.
const HookAPIVersion = "rendergate/hook"

// File is one template of a chart or of its dependencies.
type File struct {
	Name string
	Text string
}

// Program holds what is known about the named templates of one chart tree. It
// is safe for concurrent use.
type Program struct {
	// varies holds each named template, and whether it can reach a hook that needs
	// to know its caller. Calls to the others stay as they are, which is faster.
	varies map[string]bool
	inline sync.Map
}

// Compile gives the spliced text of each file. A file that does not parse is
// left as it is, for Helm to refuse.
func Compile(files []File) (*Program, []string) {
	parsed := make([]parsedFile, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			parsed[i] = parseFile(file.Text)
			return nil
		})
	}
	_ = group.Wait()
	program := &Program{varies: findVarying(parsed)}
	texts := make([]string, len(files))
	for i, file := range files {
		texts[i] = program.rewrite(parsed[i], !strings.HasPrefix(path.Base(file.Name), "_"))
	}
	return program, texts
}

// spliceInline does the same for a string passed to tpl.
func (p *Program) spliceInline(text string) string {
	spliced, known := p.inline.Load(text)
	if !known {
		spliced = p.rewrite(parseFile(text), false)
		p.inline.Store(text, spliced)
	}
	result, _ := spliced.(string)
	return result
}

// rootName cannot clash with a name that a chart would define.
const rootName = "\x00root"

type parsedFile struct {
	text  string
	trees map[string]*parse.Tree
}

func parseFile(text string) parsedFile {
	trees := map[string]*parse.Tree{}
	tree := parse.New(rootName)
	tree.Mode = parse.SkipFuncCheck
	if _, err := tree.Parse(text, "", "", trees); err != nil {
		return parsedFile{text: text}
	}
	return parsedFile{text: text, trees: trees}
}

func findVarying(files []parsedFile) map[string]bool {
	varies := map[string]bool{}
	calls := map[string][]string{}
	for _, file := range files {
		for name, tree := range file.trees {
			if name == rootName {
				continue
			}
			survey := rewriter{text: file.text, varies: func(callee string) bool {
				calls[name] = append(calls[name], callee)
				return false
			}}
			survey.list(tree.Root)
			varies[name] = varies[name] || survey.sites > 0
		}
	}
	for spreading := true; spreading; {
		spreading = false
		for name, callees := range calls {
			for _, callee := range callees {
				if calleeVaries, defined := varies[callee]; !varies[name] && (calleeVaries || !defined) {
					varies[name], spreading = true, true
				}
			}
		}
	}
	return varies
}

func (p *Program) rewrite(file parsedFile, isManifest bool) string {
	r := rewriter{text: file.text, varies: func(callee string) bool {
		varies, defined := p.varies[callee]
		return varies || !defined
	}}
	opening := ""
	for name, tree := range file.trees {
		before := r.sites
		r.list(tree.Root)
		if name == rootName && isManifest && r.sites > before {
			opening = "{{" + silently(hook(0, "")+".File $") + "}}"
		}
	}
	return opening + r.result()
}
