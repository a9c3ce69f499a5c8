package templates

import (
	"slices"
	"strings"
	"text/template/parse"
)

// The functions that instrumented trees call. A chart cannot, since Helm has none of these names.
const (
	siteFunction      = "_site"
	roundFunction     = "_round"
	enterFunction     = "_enter"
	leaveFunction     = "_leave"
	printableFunction = "_printable"
	receiverFunction  = "_receiver"
)

// heightPerLevel is how many nested blocks take as much stack as one include.
const heightPerLevel = 10

// instrument changes a file's trees so that they tell a Run where they are, and keep to its budget.
func (p *Program) instrument(file *parsedFile) {
	if file.err != nil {
		return
	}
	each := func(name string, tree *parse.Tree) {
		(&instrumenter{text: file.text, varies: p.mayVary}).list(tree.Root)
		if used := file.uses[name]; used.callsOthers() {
			here := at(tree.Root.Pos)
			levels := here.number(1 + used.height/heightPerLevel)
			enter, leave := here.silently(here.function(enterFunction), levels), here.silently(here.function(leaveFunction), levels)
			tree.Root.Nodes = slices.Concat([]parse.Node{enter}, tree.Root.Nodes, []parse.Node{leave})
		}
	}
	each(rootName, file.root)
	for name, tree := range file.defined {
		each(name, tree)
	}
}

type instrumenter struct {
	text   string
	varies func(template string) bool
	// sites counts the calls found so far that depend on where they are.
	sites int
	// depth counts the ranges around the node at hand.
	depth int
}

// hook is an expression for the callSite at a label.
func (r *instrumenter) hook(here at, label string) parse.Node {
	return here.pipe(here.function(siteFunction), here.number(r.depth), here.text(label))
}

func (r *instrumenter) site(here at, label string) parse.Node {
	r.sites++
	if label == "" {
		label = labelAt(r.text, int(here))
	}
	return r.hook(here, label)
}

func (r *instrumenter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for i, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			r.action(node.Pipe)
		case *parse.IfNode:
			r.branch(&node.BranchNode)
		case *parse.WithNode:
			r.branch(&node.BranchNode)
		case *parse.RangeNode:
			r.loop(node)
		case *parse.TemplateNode:
			list.Nodes[i] = r.templateAction(node)
		}
	}
}

// giveText are the functions that most actions end in. Text needs no check before it is printed.
var giveText = []string{"include", "tpl", "indent", "nindent", "printf", "quote", "toYaml", "trimSuffix"}

func (r *instrumenter) action(pipe *parse.PipeNode) {
	needsCheck := len(pipe.Decl) == 0 && !slices.Contains(giveText, functionOf(pipe.Cmds[len(pipe.Cmds)-1]))
	r.pipeline(pipe, "")
	if here := at(pipe.Pos); needsCheck {
		pipe.Cmds = append(pipe.Cmds, here.command(here.function(printableFunction)))
	}
}

func (r *instrumenter) branch(node *parse.BranchNode) {
	r.pipeline(node.Pipe, "")
	r.list(node.List)
	r.list(node.ElseList)
}

// loop counts each round. Where the body has sites, they also learn the current item.
func (r *instrumenter) loop(node *parse.RangeNode) {
	r.pipeline(node.Pipe, "")
	before := r.sites
	r.depth++
	r.list(node.List)
	r.depth--
	here := at(node.Pipe.Pos)
	round := here.silently(here.function(roundFunction))
	if r.sites > before {
		key := here.none()
		if len(node.Pipe.Decl) == 2 {
			key = node.Pipe.Decl[0]
		}
		round = here.silently(here.method(r.hook(here, ""), "Item"), key, here.dot())
	}
	node.List.Nodes = slices.Insert(node.List.Nodes, 0, round)
	r.list(node.ElseList)
}

func (r *instrumenter) templateAction(node *parse.TemplateNode) parse.Node {
	r.pipeline(node.Pipe, "")
	if !r.varies(node.Name) {
		return node
	}
	here := at(node.Pos)
	site := r.site(here, "")
	if isBlock := !strings.HasSuffix(strings.TrimRight(r.text[:node.Pos], " \t\r\n"), "template"); isBlock {
		return node // Its sites count as its caller's.
	}
	enter, leave := here.silently(here.method(site, "Enter"), here.text(node.Name)), here.silently(here.method(site, "Leave"))
	return &parse.ListNode{NodeType: parse.NodeList, Pos: node.Pos, Nodes: []parse.Node{enter, node, leave}}
}

func (r *instrumenter) pipeline(pipe *parse.PipeNode, label string) {
	if pipe == nil {
		return
	}
	if count := len(pipe.Decl); count > 0 && pipe.Decl[count-1].Ident[0] != "$_" {
		label = strings.TrimPrefix(pipe.Decl[count-1].Ident[0], "$")
	}
	for _, command := range pipe.Cmds {
		for i, arg := range command.Args {
			command.Args[i] = r.operand(arg, argumentLabel(command, i, label))
		}
		r.nestedRender(command, label)
	}
	checkComparisons(pipe)
}

func (r *instrumenter) operand(node parse.Node, label string) parse.Node {
	switch node := node.(type) {
	case *parse.PipeNode:
		r.pipeline(node, label)
	case *parse.ChainNode:
		if node.Node = r.operand(node.Node, label); node.Field[len(node.Field)-1] == yamlMethod {
			return checkedYAML(at(node.Pos), node.Node, node.Field[:len(node.Field)-1])
		}
	case *parse.FieldNode:
		if here, last := at(node.Pos), len(node.Ident)-1; node.Ident[last] == yamlMethod {
			return checkedYAML(here, here.dot(), node.Ident[:last])
		}
	case *parse.VariableNode:
		if here, last := at(node.Pos), len(node.Ident)-1; node.Ident[last] == yamlMethod {
			return checkedYAML(here, here.variable(node.Ident[0]), node.Ident[1:last])
		}
	case *parse.IdentifierNode:
		if here, method := at(node.Pos), siteMethod(node.Ident); method != "" {
			return here.method(r.site(here, label), method)
		}
	}
	return node
}

// yamlMethod is the one method of Helm's that writes a value out, as in .Values.YAML.
const yamlMethod = "YAML"

func checkedYAML(here at, receiver parse.Node, fields []string) parse.Node {
	for _, field := range fields {
		receiver = here.method(receiver, field)
	}
	return here.method(here.pipe(here.function(receiverFunction), receiver), yamlMethod)
}

// nestedRender has include and tpl open a frame, where what they render may have sites.
func (r *instrumenter) nestedRender(command *parse.CommandNode, label string) {
	if name, isLiteral := includedName(command); isLiteral && !r.varies(name) {
		return
	}
	switch here := at(command.Args[0].Position()); functionOf(command) {
	case "include":
		command.Args[0] = here.method(r.site(here, label), "Include")
	case "tpl":
		command.Args[0] = here.method(r.site(here, label), "Tpl")
	}
}

// checkComparisons is needed because the error for two maps or lists prints them both.
func checkComparisons(pipe *parse.PipeNode) {
	for i := len(pipe.Cmds) - 1; i >= 0; i-- {
		command := pipe.Cmds[i]
		if function := functionOf(command); function != "eq" && function != "ne" || len(command.Args) < 2 || isWithLiterals(command.Args[1:], i > 0) {
			continue
		}
		here := at(command.Pos)
		for j, arg := range command.Args[1:] {
			if !isLiteral(arg) {
				command.Args[1+j] = here.pipe(here.function(printableFunction), arg)
			}
		}
		if i > 0 {
			pipe.Cmds = slices.Insert(pipe.Cmds, i, here.command(here.function(printableFunction)))
		}
	}
}

// isWithLiterals is true if each pair that eq compares has a literal. It holds the first operand against each other one.
func isWithLiterals(operands []parse.Node, hasPiped bool) bool {
	return isLiteral(operands[0]) || !hasPiped && !slices.ContainsFunc(operands[1:], func(node parse.Node) bool { return !isLiteral(node) })
}

func isLiteral(node parse.Node) bool {
	switch node.(type) {
	case *parse.StringNode, *parse.NumberNode, *parse.BoolNode, *parse.NilNode:
		return true
	}
	return false
}
