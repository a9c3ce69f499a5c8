package kustomize

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"sigs.k8s.io/kustomize/api/provider"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

// chartObject is one object of a chart's output, cut open at its metadata. Stages share it.
type chartObject struct {
	id            object.ID
	apiVersion    string
	before, after string
	metadata      *kyaml.Node
	// repeated are the map keys that the chart printed twice.
	repeated []string
	held     *heldBulk
	// lastWritten is what the next pass or stage most likely asks for again.
	lastWritten *atomic.Pointer[writtenMetadata]
}

func parseChartObjects(document rendering.Document, held holding) ([]chartObject, error) {
	name := "the output of " + document.Template
	text, err := source.Text(name, []byte(document.Text))
	if err != nil {
		return nil, err
	}
	var objects []chartObject
	for _, part := range source.Documents(text) {
		var parsed kyaml.Node
		if err := kyaml.Unmarshal(part.Text, &parsed); err != nil {
			return nil, source.YAMLError(name, part, err)
		}
		if len(parsed.Content) == 0 || kyaml.NewRNode(parsed.Content[0]).IsNilOrEmpty() {
			continue
		}
		root, found := parsed.Content[0], survey{}
		if found.visit(root); found.aliases {
			if _, err := source.ParseYAML(name, part.Text); err != nil {
				return nil, err
			}
		}
		more, err := found.objects(root, string(part.Text), held)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; correct the template", name, err)
		}
		objects = append(objects, more...)
	}
	return objects, nil
}

// survey notes what keeps a document's text from being used as it is.
type survey struct {
	aliases  bool
	repeated []string
}

// visit also drops all but the last of a repeated key, as the API server would.
func (s *survey) visit(node *kyaml.Node) {
	s.aliases = s.aliases || node.Kind == kyaml.AliasNode || node.Anchor != ""
	if node.Kind == kyaml.MappingNode && len(node.Content) > 2 {
		last := make(map[string]int, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			last[node.Content[i].Value] = i
		}
		if len(last) < len(node.Content)/2 {
			var kept []*kyaml.Node
			for i := 0; i < len(node.Content); i += 2 {
				if key := node.Content[i].Value; last[key] == i || key == "<<" {
					kept = append(kept, node.Content[i:i+2]...)
				} else if !slices.Contains(s.repeated, key) {
					s.repeated = append(s.repeated, key)
				}
			}
			node.Content = kept
		}
	}
	for _, child := range node.Content {
		s.visit(child)
	}
}

func (s *survey) objects(root *kyaml.Node, text string, held holding) ([]chartObject, error) {
	if root.Kind != kyaml.MappingNode {
		return nil, object.ErrNotManifest
	}
	nodes := []*kyaml.RNode{kyaml.NewRNode(root)}
	if len(s.repeated) > 0 || root.Style == kyaml.FlowStyle || root.Column != 1 {
		text = ""
	}
	if s.aliases || strings.HasSuffix(nodes[0].GetKind(), "List") {
		unfold(root)
		whole, err := kyaml.String(root)
		if err == nil {
			nodes, err = provider.NewDefaultDepProvider().GetResourceFactory().RNodesFromBytes([]byte(whole))
		}
		if err != nil {
			return nil, object.ErrNotManifest // Kustomize's message quotes the object.
		}
		text = ""
	}
	objects := make([]chartObject, len(nodes))
	for i, node := range nodes {
		var err error
		if objects[i], err = newChartObject(node, text, held); err != nil {
			return nil, err
		}
		objects[i].repeated = s.repeated
	}
	return objects, nil
}

// newChartObject cuts text, or writes the node anew if there is none.
func newChartObject(node *kyaml.RNode, text string, held holding) (chartObject, error) {
	metadata := node.Field("metadata")
	if metadata == nil || metadata.Value.YNode().Kind != kyaml.MappingNode {
		return chartObject{}, object.ErrNotManifest
	}
	lendName(node)
	o := chartObject{apiVersion: node.GetApiVersion(), id: object.NewID(node.GetApiVersion(), node.GetKind(), node.GetNamespace(), node.GetName())}
	o.lastWritten = &atomic.Pointer[writtenMetadata]{}
	if o.id.Kind == "" || o.id.Name == "" {
		return o, object.ErrNotManifest
	}
	if err := checkHead(node, metadata.Value); err != nil {
		return o, fmt.Errorf("%s: %w", o.id, err)
	}
	if namespace := metadata.Value.Field("namespace"); namespace != nil && namespace.Value.IsTaggedNull() {
		o.id.Namespace = ""
	}
	if o.held = held.hold(o.id, node); o.held != nil {
		text = ""
	}
	o.metadata = metadata.Value.YNode()
	unfold(o.metadata)
	root := node.YNode()
	at := slices.Index(root.Content, metadata.Key.YNode())
	// The parser counts these as line breaks too, which would shift the cut.
	if text == "" || strings.ContainsAny(text, "\u0085\u2028\u2029") {
		root.Style, root.Content = 0, slices.Delete(root.Content, at, at+2)
		unfold(root)
		var err error
		o.after, err = kyaml.String(root)
		return o, err
	}
	lines := strings.SplitAfter(text, "\n")
	o.before = strings.Join(lines[:root.Content[at].Line-1], "")
	if at+2 < len(root.Content) {
		o.after = strings.Join(lines[root.Content[at+2].Line-1:], "")
	}
	if o.after != "" && !strings.HasSuffix(o.after, "\n") {
		o.after += "\n"
	}
	return o, nil
}

// unfold readies a node for encoding, which can change block text and misplace comments.
func unfold(node *kyaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	if node.Kind == kyaml.ScalarNode && (node.Style == kyaml.FoldedStyle || node.Style == kyaml.LiteralStyle) {
		node.Style = kyaml.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		unfold(child)
	}
}
