package sops

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// readDotenv takes each value as it stands, quotes included, but for \n.
func readDotenv(text string) ([]*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.MappingNode}
	comments := ""
	for line := range strings.SplitSeq(text, "\n") {
		key, value, isSetting := strings.Cut(line, "=")
		switch {
		case line == "":
		case line[0] == '#':
			comments += line + "\n"
		case !isSetting:
			return nil, errMalformed
		default:
			root.Content = append(root.Content, textNode(key), textNode(strings.ReplaceAll(value, `\n`, "\n")))
			root.Content[len(root.Content)-2].HeadComment, comments = comments, ""
		}
	}
	root.FootComment = comments
	return []*yaml.Node{root}, nil
}

func writeDotenv(root *yaml.Node) string {
	var text strings.Builder
	for pair := range slices.Chunk(root.Content, 2) {
		text.WriteString(pair[0].HeadComment + pair[0].Value + "=" + strings.ReplaceAll(pair[1].Value, "\n", `\n`) + "\n")
	}
	return text.String() + root.FootComment
}

// A step of a flattened key, as in sops_age__list_0__map_enc.
var flatStep = regexp.MustCompile(`__(map|list)_`)

// nestMetadata gathers the sops_ settings into a sops block.
func nestMetadata(root *yaml.Node) error {
	block := &yaml.Node{Kind: yaml.MappingNode}
	var kept []*yaml.Node
	for pair := range slices.Chunk(root.Content, 2) {
		flat, isMetadata := strings.CutPrefix(pair[0].Value, blockKey+"_")
		if !isMetadata {
			kept = append(kept, pair...)
			continue
		}
		root.FootComment += pair[0].HeadComment
		node, steps := block, flatStep.Split(flat, -1)
		for _, step := range steps {
			if node.Kind != yaml.MappingNode {
				return errMalformed
			}
			if child(node, step) == nil {
				node.Content = append(node.Content, textNode(step), &yaml.Node{Kind: yaml.MappingNode})
			}
			node = child(node, step)
		}
		*node = *pair[1]
		if flat == "shamir_threshold" || flat == "mac_only_encrypted" {
			node.Tag = ""
		}
	}
	restoreLists(block)
	root.Content = slices.Concat([]*yaml.Node{textNode(blockKey), block}, kept)
	return nil
}

// restoreLists turns each map whose keys are indexes into a list. Their order means nothing.
func restoreLists(node *yaml.Node) {
	var values []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		restoreLists(pair[1])
		values = append(values, pair[1])
	}
	if child(node, "0") != nil {
		node.Kind, node.Content = yaml.SequenceNode, values
	}
}
