package splice

import (
	"fmt"
	"path"
	"reflect"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
)

// Hooks answer a spliced chart.
type Hooks struct {
	// Draw gets a call with no Release.
	Draw func(generated.Call) (generated.Value, error)
	// Lookup's answer is the template's to change.
	Lookup func(template string, query cluster.Query) (map[string]any, error)
	// Tick is called for every hook. An error stops the render.
	Tick func() error
}

// Run is the state of one render.
type Run struct {
	program *Program
	hooks   Hooks
	// template is the file that Helm is rendering.
	template string
	frames   []frame

	// Checksums are the results of the chart's hash functions.
	Checksums []string
	// WordHashes are those among them whose input was one word, and so no document.
	WordHashes []string
	// Inline holds the templates that the chart passed to tpl.
	Inline []string
}

// frame is one template file, named template or tpl string being rendered.
type frame struct {
	key    string
	counts map[string]int
	items  []item

	target string
	data   any
	plain  bool
}

// NewRun starts a render of the program's files.
func (p *Program) NewRun(hooks Hooks) *Run {
	return &Run{program: p, hooks: hooks, frames: []frame{{counts: map[string]int{}}}}
}

// Hook answers a lookup of HookAPIVersion.
func (r *Run) Hook(kind, name string) (map[string]any, error) {
	if err := r.hooks.Tick(); err != nil || kind == "" {
		return nil, err
	}
	depth, err := strconv.Atoi(kind)
	return map[string]any{"site": callSite{run: r, depth: depth, label: name[1:]}}, err
}

func (r *Run) top() *frame { return &r.frames[len(r.frames)-1] }

// fileFrame starts counting anew, so a file that is included for its checksum
// gets the values that it gets on its own. The chart's name is left out of the key.
func fileFrame(name string) frame {
	_, inChart, _ := strings.Cut(name, "/")
	return frame{key: inChart, counts: map[string]int{}}
}

// callSite is one place in a template. Spliced templates call its methods.
type callSite struct {
	run   *Run
	depth int
	label string
}

func (s callSite) key(last string) string {
	top := s.run.top()
	parts := []string{top.key}
	for _, round := range top.items[:min(s.depth, len(top.items))] {
		parts = append(parts, "["+tidy(round.label())+"]")
	}
	return path.Join(append(parts, tidy(s.label), last)...)
}

// File notes which file Helm has started on.
func (s callSite) File(root any) string {
	if len(s.run.frames) == 1 {
		s.run.template, _ = member(member(root, "Template"), "Name").(string)
		s.run.frames[0] = fileFrame(s.run.template)
	}
	return ""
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

// Item notes a range's current key and value.
func (s callSite) Item(key, value any) string {
	top := s.run.top()
	for len(top.items) <= s.depth {
		top.items = append(top.items, item{})
	}
	top.items[s.depth] = item{key: key, value: value}
	return ""
}

// Enter opens a frame for include or template, and passes data on.
func (s callSite) Enter(name string, data any) any {
	next := frame{key: s.key(tidy(name)), counts: s.run.top().counts}
	if strings.Contains(name, "/templates/") && !strings.HasPrefix(path.Base(name), "_") {
		next = fileFrame(name)
	}
	next.target = name
	s.run.frames = append(s.run.frames, next)
	return data
}

// Leave closes the frame, and passes the output on.
func (s callSite) Leave(output string) string {
	s.run.frames = s.run.frames[:len(s.run.frames)-1]
	return output
}

// EnterInline opens a frame for tpl.
func (s callSite) EnterInline(text string, data any) string {
	next := frame{target: text, data: data, plain: !strings.Contains(text, "{{")}
	if !next.plain {
		s.run.Inline = append(s.run.Inline, text)
		next.key, next.counts, next.target = s.key(""), s.run.top().counts, s.run.program.spliceInline(text)
	}
	s.run.frames = append(s.run.frames, next)
	return ""
}

// LeaveInline gives tpl's output, or the plain text where tpl was not needed.
func (s callSite) LeaveInline(output any, _ string) string {
	text, rendered := output.(string)
	if !rendered {
		text = strings.ReplaceAll(s.Target(), "<no value>", "")
	}
	return s.Leave(text)
}

// Target is the open frame's template name or text.
func (s callSite) Target() string { return s.run.top().target }

// Data is what was passed to tpl.
func (s callSite) Data() any { return s.run.top().data }

// IsPlain reports whether the text passed to tpl holds no action.
func (s callSite) IsPlain() bool { return s.run.top().plain }

func (s callSite) draw(function string, args ...any) (generated.Value, error) {
	signature := function
	if strings.HasPrefix(function, "rand") || function == "genPrivateKey" {
		shown := make([]string, len(args))
		for i, arg := range args {
			shown[i] = tidy(fmt.Sprint(arg))
		}
		signature += "(" + strings.Join(shown, ",") + ")"
	}
	key, counts := s.key(signature), s.run.top().counts
	if counts[key]++; counts[key] > 1 {
		key += "~" + strconv.Itoa(counts[key])
	}
	return s.run.hooks.Draw(generated.Call{Key: key, Function: function, Args: args})
}

// Lookup replaces lookup.
func (s callSite) Lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	return s.run.hooks.Lookup(s.run.template, cluster.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
}
