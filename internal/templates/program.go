// Package templates runs a chart's templates for Helm's engine, from parse trees
// that are made once and shared by all renders.
//
// The engine parses every template for each render, cannot tell where a function
// is called from, and bounds nothing. So it is given a stub for each file. It
// still decides which files render, in what order and with what values. Each stub
// looks up a reserved API version, gets a Run back, and has that render the file
// with Helm's own functions.
package templates

import (
	"fmt"
	"runtime"
	"sync"
	"text/template/parse"

	"golang.org/x/sync/errgroup"

	"github.com/rendergate/rendergate/internal/budget"
	"github.com/rendergate/rendergate/internal/memo"
)

// HookAPIVersion marks a lookup that must be answered with Run.Hook.
const HookAPIVersion = "rendergate/hook"

// File is one template of a chart or of its dependencies.
type File struct {
	Name string
	Text string
}

// Program holds the parsed templates of one chart tree. It is safe for concurrent use.
type Program struct {
	byStub map[string]*parsedFile
	// varies holds each named template, and whether it can reach a call that needs
	// to know its caller. Calls to the others keep no track of that, which is faster.
	varies map[string]bool
	inline memo.Table[string, *parsedFile]
	// awaitParse ends the parsing, which runs while Helm merges the values.
	awaitParse func()
}

// inlineKept bounds the text passed to tpl that stays parsed, in bytes.
const inlineKept = 2 << 20

// Compile also gives each file's stub. A file that does not parse fails only the renders that have it.
func Compile(files []File) (*Program, []string) {
	p := &Program{byStub: map[string]*parsedFile{}}
	p.inline.Limit, p.inline.Weigh = inlineKept, func(file *parsedFile) int64 { return int64(len(file.text)) }
	// Subcharts often hold the same library.
	stubsByText := map[string]string{}
	stubs := make([]string, len(files))
	for i, file := range files {
		if stubsByText[file.Text] == "" {
			stub := fmt.Sprintf(`{{/* %d */}}{{ (lookup %q "" "" "run").run.File $ }}`, i, HookAPIVersion)
			stubsByText[file.Text], p.byStub[stub] = stub, &parsedFile{name: file.Name, text: file.Text}
		}
		stubs[i] = stubsByText[file.Text]
	}
	p.awaitParse = sync.OnceFunc(func() {
		p.eachFile((*parsedFile).parse)
		p.varies = findVarying(p.byStub)
		p.eachFile(p.instrument)
	})
	go p.awaitParse()
	return p, stubs
}

func (p *Program) eachFile(work func(*parsedFile)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, file := range p.byStub {
		group.Go(func() error {
			work(file)
			return nil
		})
	}
	_ = group.Wait()
}

// inlineName is what Helm calls text that is passed to tpl.
const inlineName = "gotpl"

func (p *Program) parseInline(text string) *parsedFile {
	file, _ := p.inline.Get(text, func() (*parsedFile, error) {
		file := &parsedFile{name: inlineName, text: text}
		file.parse()
		p.instrument(file)
		return file, nil
	})
	return file
}

type parsedFile struct {
	name, text string
	err        error
	// root is the text outside all defines.
	root    *parse.Tree
	defined map[string]*parse.Tree
	// functions are those that the text calls. Which of them exist depends on the Helm.
	functions map[string]bool
	uses      map[string]uses
}

// rootName cannot clash with a name that a chart would define.
const rootName = "\x00root"

func (f *parsedFile) parse() {
	if f.err = budget.CheckTemplate(f.text); f.err != nil {
		return
	}
	trees := map[string]*parse.Tree{}
	root := parse.New(rootName)
	root.Mode = parse.SkipFuncCheck
	if _, f.err = root.Parse(f.text, "", "", trees); f.err != nil {
		return
	}
	f.functions, f.uses = map[string]bool{}, map[string]uses{}
	for name, tree := range trees {
		tree.ParseName = f.name
		f.uses[name] = survey(tree.Root, f.functions)
	}
	delete(trees, rootName)
	f.root, f.defined = root, trees
}

func findVarying(files map[string]*parsedFile) map[string]bool {
	varies := map[string]bool{}
	calls := map[string][]string{}
	for _, file := range files {
		for name := range file.defined {
			calls[name] = append(calls[name], file.uses[name].callees...)
			varies[name] = varies[name] || file.uses[name].hasSite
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

func (p *Program) mayVary(name string) bool {
	varies, defined := p.varies[name]
	return varies || !defined
}
