package templates

import "text/template/parse"

// uses is what one template does that matters beyond its output.
type uses struct {
	// callees are the templates that it calls by a name that is written out.
	callees []string
	// hasSite is true if it draws a value, looks one up, or renders what only a run can tell.
	hasSite bool
	// height is how deep its blocks and brackets nest.
	height int
}

func (u uses) callsOthers() bool { return u.hasSite || len(u.callees) > 0 }

type surveyor struct {
	uses
	functions map[string]bool
}

// survey also adds to functions those that the template names.
func survey(root *parse.ListNode, functions map[string]bool) uses {
	s := surveyor{functions: functions}
	s.list(root, 0)
	return s.uses
}

func (s *surveyor) list(list *parse.ListNode, depth int) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			s.pipeline(node.Pipe, depth)
		case *parse.IfNode:
			s.branch(&node.BranchNode, depth)
		case *parse.WithNode:
			s.branch(&node.BranchNode, depth)
		case *parse.RangeNode:
			s.branch(&node.BranchNode, depth)
		case *parse.TemplateNode:
			s.callees = append(s.callees, node.Name)
			s.pipeline(node.Pipe, depth)
		}
	}
}

func (s *surveyor) branch(node *parse.BranchNode, depth int) {
	s.pipeline(node.Pipe, depth)
	s.list(node.List, depth+1)
	s.list(node.ElseList, depth+1)
}

func (s *surveyor) pipeline(pipe *parse.PipeNode, depth int) {
	if pipe == nil {
		return
	}
	s.height = max(s.height, depth)
	for _, command := range pipe.Cmds {
		for _, arg := range command.Args {
			s.operand(arg, depth)
		}
		if name, isLiteral := includedName(command); isLiteral {
			s.callees = append(s.callees, name)
		} else if function := functionOf(command); function == "include" || function == "tpl" {
			s.hasSite = true
		}
	}
}

func (s *surveyor) operand(node parse.Node, depth int) {
	switch node := node.(type) {
	case *parse.PipeNode:
		s.pipeline(node, depth+1)
	case *parse.ChainNode:
		s.operand(node.Node, depth)
	case *parse.IdentifierNode:
		s.functions[node.Ident] = true
		s.hasSite = s.hasSite || Varies(node.Ident)
	}
}

// functionOf gives "" for a command that calls no function.
func functionOf(command *parse.CommandNode) string {
	if function, isCall := command.Args[0].(*parse.IdentifierNode); isCall {
		return function.Ident
	}
	return ""
}

func includedName(command *parse.CommandNode) (name string, isLiteral bool) {
	if functionOf(command) == "include" && len(command.Args) > 1 {
		if literal, isLiteral := command.Args[1].(*parse.StringNode); isLiteral {
			return literal.Text, true
		}
	}
	return "", false
}
