package templates

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/rendergate/rendergate/internal/budget"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
)

// Hooks answer a chart.
type Hooks struct {
	// Draw gets a call with no Release.
	Draw func(generated.Call) (generated.Value, error)
	// Lookup's answer is the template's to change.
	Lookup func(template string, query cluster.Query) (map[string]any, error)
}

// Run is the state of one render.
type Run struct {
	program   *Program
	hooks     Hooks
	budget    *budget.Budget
	functions template.FuncMap
	// named holds every template that can be included at this point.
	named *template.Template
	// template is the file that Helm is rendering.
	template string
	frames   []frame
	// runaway is the innermost error, once that is all that is passed on.
	runaway *Runaway
	err     error

	// Checksums are the results of the chart's hash functions.
	Checksums []string
	// WordHashes are those among them whose input was one word, and so no document.
	WordHashes []string
	// Inline holds the templates that the chart passed to tpl.
	Inline []string
}

// missingKeys is how Helm reads a key that a map does not have.
const missingKeys = "missingkey=zero"

// NewRun starts a render with one Helm's functions. stubs are the files that the release has, by their full paths.
func (p *Program) NewRun(ctx context.Context, helms template.FuncMap, stubs map[string]string, hooks Hooks) (*Run, error) {
	r := &Run{program: p, hooks: hooks, budget: budget.New(ctx)}
	r.functions = r.chartFunctions(helms)
	r.named = template.New(inlineName).Option(missingKeys).Funcs(r.functions).Funcs(r.instruments())
	p.awaitParse()
	for _, name := range slices.SortedFunc(maps.Keys(stubs), helmsOrder) {
		file := p.byStub[stubs[name]]
		if err := r.check(file); err != nil {
			return nil, r.located(err, name)
		}
		if _, err := r.named.AddParseTree(name, file.root); err != nil {
			return nil, err
		}
		if err := r.define(file); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// helmsOrder puts the deepest paths first, so that a chart's defines replace its subcharts'.
func helmsOrder(a, b string) int {
	return -cmp.Or(cmp.Compare(strings.Count(a, "/"), strings.Count(b, "/")), strings.Compare(a, b))
}

// check gives what Helm's parser would refuse.
func (r *Run) check(file *parsedFile) error {
	for name := range file.functions {
		if r.functions[name] == nil && !slices.Contains(builtIn, name) {
			return fmt.Errorf("%s: function %q not defined", file.name, name)
		}
	}
	return file.err
}

func (r *Run) define(file *parsedFile) error {
	for name, tree := range file.defined {
		if _, err := r.named.AddParseTree(name, tree); err != nil {
			return err
		}
	}
	return nil
}

// Hook answers a lookup of HookAPIVersion.
func (r *Run) Hook() map[string]any { return map[string]any{"run": r} }

// Err is why a file failed, before Helm's engine reworded it.
func (r *Run) Err() error { return r.err }

// File renders the file whose scope Helm has just made. Its stub calls it.
func (r *Run) File(scope any) (string, error) {
	r.template, _ = member(member(scope, "Template"), "Name").(string)
	r.frames = []frame{fileFrame(r.template)}
	output, err := r.execute(r.template, scope)
	if err = cmp.Or(err, r.budget.Print(output)); err != nil {
		r.err = r.located(err, r.template)
	}
	return output, r.err
}

// member reads a map of any named type, as Helm's are.
func member(container any, key string) any {
	if value := reflect.ValueOf(container); value.Kind() == reflect.Map {
		if found := value.MapIndex(reflect.ValueOf(key)); found.IsValid() {
			return found.Interface()
		}
	}
	return nil
}

func (r *Run) include(name string, data any) (string, error) {
	defer r.budget.LeaveInclude(name)
	if err := r.budget.EnterInclude(name); err != nil {
		return "", err
	}
	return r.execute(name, data)
}

func (r *Run) execute(name string, data any) (string, error) {
	output := r.budget.NewOutput()
	if err := r.named.ExecuteTemplate(output, name, data); err != nil {
		return "", r.located(err, name)
	}
	return output.Text()
}

// perClone is about the memory that a copy of a chart's named templates takes.
const perClone = 256 << 10

// tpl renders text, whose own defines hold until it ends.
func (r *Run) tpl(text string, data any) (string, error) {
	if err := r.budget.Inline(text); err != nil {
		return "", err
	}
	file := r.program.parseInline(text)
	if err := r.check(file); err != nil {
		return "", err
	}
	if len(file.defined) > 0 {
		outer := r.named
		defer func() { r.named = outer }()
		own, err := outer.Clone()
		if err != nil {
			return "", err
		}
		r.named = own.Option(missingKeys)
		if err := errors.Join(r.define(file), r.budget.Made(perClone)); err != nil {
			return "", err
		}
	}
	inline := r.named.New(inlineName)
	inline.Tree = file.root
	output := r.budget.NewOutput()
	if err := inline.Execute(output, data); err != nil {
		return "", r.located(err, "")
	}
	return output.Text()
}

// Runaway is a failure that Helm must not be asked to repeat: a limit, or an error deep in a recursion.
type Runaway struct {
	// place is a file, with its line if that is known.
	place string
	cause error
}

func (e *Runaway) Error() string { return e.place + ": " + e.cause.Error() }
func (e *Runaway) Unwrap() error { return e.cause }

// deepestExplained bounds the depth at which errors wrap each other, since that takes quadratic memory.
const deepestExplained = 64

var (
	errUnwinding = errors.New("stopped")
	fileAndLine  = regexp.MustCompile(`^template: ([^\s:]+/[^\s:]+:\d+)`)
)

// located gives the error to pass on from a template, whose name is "" if it is text passed to tpl.
func (r *Run) located(err error, name string) error {
	if r.runaway == nil {
		if limit, isLimit := errors.AsType[budget.Exceeded](err); isLimit {
			r.runaway = &Runaway{cause: limit}
		} else if r.budget.Depth() > deepestExplained {
			r.runaway = &Runaway{cause: err}
		} else {
			return err
		}
	}
	if match := fileAndLine.FindStringSubmatch(err.Error()); r.runaway.place == "" && match != nil {
		r.runaway.place = match[1]
	}
	if isOutermost := r.template == "" || name == r.template; isOutermost {
		r.runaway.place = cmp.Or(r.runaway.place, name)
		return r.runaway
	}
	return errUnwinding
}
