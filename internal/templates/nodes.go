package templates

import (
	"strconv"
	"text/template/parse"
)

// at makes parse nodes that errors place at an offset of the text.
type at parse.Pos

func (a at) command(args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: parse.Pos(a), Args: args}
}

func (a at) pipe(args ...parse.Node) *parse.PipeNode {
	return &parse.PipeNode{NodeType: parse.NodePipe, Pos: parse.Pos(a), Cmds: []*parse.CommandNode{a.command(args...)}}
}

// silently evaluates a command, and prints nothing.
func (a at) silently(args ...parse.Node) parse.Node {
	return &parse.IfNode{BranchNode: parse.BranchNode{NodeType: parse.NodeIf, Pos: parse.Pos(a), Pipe: a.pipe(args...), List: &parse.ListNode{}}}
}

func (a at) function(name string) parse.Node { return parse.NewIdentifier(name).SetPos(parse.Pos(a)) }

func (a at) method(receiver parse.Node, name string) parse.Node {
	return &parse.ChainNode{NodeType: parse.NodeChain, Pos: parse.Pos(a), Node: receiver, Field: []string{name}}
}

func (a at) text(text string) parse.Node {
	return &parse.StringNode{NodeType: parse.NodeString, Pos: parse.Pos(a), Quoted: strconv.Quote(text), Text: text}
}

func (a at) number(number int) parse.Node {
	return &parse.NumberNode{NodeType: parse.NodeNumber, Pos: parse.Pos(a), IsInt: true, Int64: int64(number), Text: strconv.Itoa(number)}
}

func (a at) variable(name string) parse.Node {
	return &parse.VariableNode{NodeType: parse.NodeVariable, Pos: parse.Pos(a), Ident: []string{name}}
}

func (a at) dot() parse.Node  { return &parse.DotNode{NodeType: parse.NodeDot, Pos: parse.Pos(a)} }
func (a at) none() parse.Node { return &parse.NilNode{NodeType: parse.NodeNil, Pos: parse.Pos(a)} }
