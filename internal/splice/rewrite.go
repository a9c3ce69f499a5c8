package splice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// silently is the inside of actions that evaluate an expression and print
// nothing. It declares no variable, which could hide one of the chart's.
func silently(expression string) string { return "if " + expression + "}}{{end" }

// hook is an expression for the callSite at a label, inside depth ranges.
func hook(depth int, label string) string {
	return fmt.Sprintf(`(lookup %q "%d" "" %s).site`, HookAPIVersion, depth, strconv.Quote("@"+label))
}

type edit struct {
	offset, removed int
	text            string
}

// rewriter collects the edits to one file. None adds a line, so line numbers hold.
type rewriter struct {
	text   string
	varies func(template string) bool
	edits  []edit
	// sites counts the calls found so far that depend on where they are.
	sites int
	depth int
}

func (r *rewriter) replace(node *parse.IdentifierNode, text string) {
	r.edits = append(r.edits, edit{offset: int(node.Pos), removed: len(node.Ident), text: text})
}

func (r *rewriter) insert(offset int, text string) {
	r.edits = append(r.edits, edit{offset: offset, text: text})
}

func (r *rewriter) result() string {
	if len(r.edits) == 0 {
		return r.text
	}
	slices.SortStableFunc(r.edits, func(a, b edit) int { return a.offset - b.offset })
	var out strings.Builder
	copied := 0
	for _, e := range r.edits {
		out.WriteString(r.text[copied:e.offset])
		out.WriteString(e.text)
		copied = e.offset + e.removed
	}
	out.WriteString(r.text[copied:])
	return out.String()
}

func (r *rewriter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			r.pipeline(node.Pipe, "")
		case *parse.IfNode:
			r.branch(&node.BranchNode)
		case *parse.WithNode:
			r.branch(&node.BranchNode)
		case *parse.RangeNode:
			r.loop(node)
		case *parse.TemplateNode:
			r.templateAction(node)
		}
	}
}

func (r *rewriter) branch(node *parse.BranchNode) {
	r.pipeline(node.Pipe, "")
	r.list(node.List)
	r.list(node.ElseList)
}

// loop starts each round with a hook, which is how a runaway template is
// stopped. Where the body has sites, the hook also learns the current item.
func (r *rewriter) loop(node *parse.RangeNode) {
	r.pipeline(node.Pipe, "")
	before := r.sites
	r.depth++
	r.list(node.List)
	r.depth--
	round := fmt.Sprintf(`lookup %q "" "" "@"`, HookAPIVersion)
	if r.sites > before {
		key := "nil"
		if len(node.Pipe.Decl) == 2 {
			key = node.Pipe.Decl[0].Ident[0]
		}
		round = hook(r.depth, "") + ".Item " + key + " ."
	}
	// Going in before the action's own closing keeps its trim marker working.
	r.insert(endOf(r.text, int(node.Pipe.Pos), false), "}}{{"+silently(round))
	r.list(node.ElseList)
}

func (r *rewriter) templateAction(node *parse.TemplateNode) {
	r.pipeline(node.Pipe, "")
	if !r.varies(node.Name) {
		return
	}
	r.sites++
	before := strings.TrimRight(r.text[:node.Pos], " \t\r\n")
	if !strings.HasSuffix(before, "template") {
		return // A block, whose sites count as its caller's.
	}
	site := hook(r.depth, labelAt(r.text, int(node.Pos)))
	r.insert(len(before)-len("template"), silently(site+".Enter "+strconv.Quote(node.Name)+" nil")+"}}{{")
	r.insert(endOf(r.text, int(node.Pos), false), "}}{{"+silently(site+`.Leave ""`))
}

func (r *rewriter) pipeline(pipe *parse.PipeNode, label string) {
	if pipe == nil {
		return
	}
	if count := len(pipe.Decl); count > 0 && pipe.Decl[count-1].Ident[0] != "$_" {
		label = strings.TrimPrefix(pipe.Decl[count-1].Ident[0], "$")
	}
	for _, command := range pipe.Cmds {
		for i, arg := range command.Args {
			r.operand(arg, argumentLabel(command, i, label))
		}
		if function, isCall := command.Args[0].(*parse.IdentifierNode); isCall {
			r.nestedRender(function, command, label)
		}
	}
}

func (r *rewriter) operand(node parse.Node, label string) {
	switch node := node.(type) {
	case *parse.PipeNode:
		r.pipeline(node, label)
	case *parse.ChainNode:
		r.operand(node.Node, label)
	case *parse.IdentifierNode:
		method, needsPlace := replacement(node.Ident)
		switch {
		case needsPlace:
			r.replace(node, r.site(node, label)+"."+method)
		case method != "":
			r.replace(node, hook(0, "")+"."+method)
		}
	}
}

func (r *rewriter) site(node parse.Node, label string) string {
	r.sites++
	if label == "" {
		label = labelAt(r.text, int(node.Position()))
	}
	return hook(r.depth, label)
}

// nestedRender brackets include and tpl. The arguments go to the hook, so they
// are evaluated once, and before the callee's frame opens.
func (r *rewriter) nestedRender(function *parse.IdentifierNode, command *parse.CommandNode, label string) {
	var opening, closing string
	switch function.Ident {
	case "include":
		if len(command.Args) > 1 {
			if name, literal := command.Args[1].(*parse.StringNode); literal && !r.varies(name.Text) {
				return
			}
		}
		opening, closing = ".Enter", " | include @.Target | @.Leave"
	case "tpl":
		// Helm copies every template for each tpl, so plain text goes around it.
		opening, closing = ".EnterInline", " | @.LeaveInline (or @.IsPlain (tpl @.Target @.Data))"
	default:
		return
	}
	r.replace(function, r.site(function, label)+opening)
	r.insert(endOf(r.text, int(function.Pos), true), strings.ReplaceAll(closing, "@", hook(0, "")))
}

// endOf finds where the pipeline, or just the command, around offset ends. The
// parse tree holds only where things start.
func endOf(text string, offset int, commandOnly bool) int {
	for depth := 0; offset < len(text); offset++ {
		switch character := text[offset]; character {
		case '"', '\'', '`':
			for offset++; offset < len(text) && text[offset] != character; offset++ {
				if text[offset] == '\\' && character != '`' {
					offset++
				}
			}
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return offset
			}
		case '|':
			if depth == 0 && commandOnly {
				return offset
			}
		case '}':
			if text[offset-1] == '-' && strings.ContainsRune(" \t\r\n", rune(text[offset-2])) {
				return offset - 2
			}
			return offset
		}
	}
	return len(text)
}
