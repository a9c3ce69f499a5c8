package templates

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
)

// frame is one template file, named template or tpl string being rendered.
type frame struct {
	// path starts the key of each value that is drawn in it.
	path   []string
	counts map[string]int
	items  []item
}

func (r *Run) top() *frame { return &r.frames[len(r.frames)-1] }

// fileFrame starts counting anew, so a file that is included for its checksum
// gets the values that it gets on its own. The chart's name is left out of the key.
func fileFrame(name string) frame {
	_, inChart, _ := strings.Cut(name, "/")
	return frame{path: []string{inChart}, counts: map[string]int{}}
}

// callSite is one place in a template. Instrumented templates call its methods.
type callSite struct {
	run   *Run
	depth int
	label string
}

// pathTo shares its start with the open frames, so it holds only until the next call in this frame.
func (s callSite) pathTo(last string) []string {
	top := s.run.top()
	parts := top.path
	for _, round := range top.items[:min(s.depth, len(top.items))] {
		parts = append(parts, "["+tidy(round.label())+"]")
	}
	return append(parts, tidy(s.label), last)
}

// Item counts a range's round, and notes its key and value.
func (s callSite) Item(key, value any) (bool, error) {
	top := s.run.top()
	for len(top.items) <= s.depth {
		top.items = append(top.items, item{})
	}
	top.items[s.depth] = item{key: key, value: value}
	return false, s.run.budget.Round()
}

// Enter opens a frame for include or template.
func (s callSite) Enter(name string) bool {
	next := frame{path: s.pathTo(tidy(name)), counts: s.run.top().counts}
	if strings.Contains(name, "/templates/") && !strings.HasPrefix(path.Base(name), "_") {
		next = fileFrame(name)
	}
	s.run.frames = append(s.run.frames, next)
	return false
}

// Leave closes the frame.
func (s callSite) Leave() bool {
	s.run.frames = s.run.frames[:len(s.run.frames)-1]
	return false
}

// Include replaces include.
func (s callSite) Include(name string, data any) (string, error) {
	s.Enter(name)
	defer s.Leave()
	return s.run.include(name, data)
}

// Tpl replaces tpl. Text with no action is its own result.
func (s callSite) Tpl(text string, data any) (output string, err error) {
	if output = text; strings.Contains(text, "{{") {
		s.run.Inline = append(s.run.Inline, text)
		s.run.frames = append(s.run.frames, frame{path: s.pathTo(""), counts: s.run.top().counts})
		defer s.Leave()
		output, err = s.run.tpl(text, data)
	}
	return strings.ReplaceAll(output, "<no value>", ""), err
}

func (s callSite) draw(function string, args ...any) (generated.Value, error) {
	length := 0
	if strings.HasPrefix(function, "rand") && len(args) == 1 {
		length, _ = args[0].(int)
	}
	if err := s.run.budget.Draw(max(length, 0), args); err != nil {
		return generated.Value{}, err
	}
	signature := function
	if strings.HasPrefix(function, "rand") || function == "genPrivateKey" {
		shown := make([]string, len(args))
		for i, arg := range args {
			shown[i] = tidy(fmt.Sprint(arg))
		}
		signature += "(" + strings.Join(shown, ",") + ")"
	}
	key, counts := path.Join(s.pathTo(signature)...), s.run.top().counts
	if counts[key]++; counts[key] > 1 {
		key += "~" + strconv.Itoa(counts[key])
	}
	return s.run.hooks.Draw(generated.Call{Key: key, Function: function, Args: args})
}

// Lookup replaces lookup.
func (s callSite) Lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	answer, err := s.run.hooks.Lookup(s.run.template, cluster.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
	if err != nil {
		return nil, err
	}
	return answer, s.run.budget.Received(answer)
}
