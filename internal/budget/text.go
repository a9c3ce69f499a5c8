package budget

import (
	"regexp"
	"strings"
)

const (
	mostBlocks = 100_000
	errBlocks  = Exceeded("a template has more than the limit of 100,000 blocks such as if and range; split it")
	errInline  = Exceeded("the template passed to tpl would take more memory than the limit of 64 MiB; look for a value that grows without end")
)

var opensBlock = regexp.MustCompile(`\{\{-?\s*(?:if|else|with|range|block|define)\b`)

// CheckTemplate refuses text that could fill the stack of Go's template parser, which recurses for each block.
func CheckTemplate(text string) error {
	if strings.Count(text, "{{") > mostBlocks && len(opensBlock.FindAllStringIndex(text, mostBlocks+1)) > mostBlocks {
		return errBlocks
	}
	return nil
}

// Inline counts a template that the chart made itself, and that is about to be parsed.
func (b *Budget) Inline(text string) error {
	const perByte, perAction = 8, 512
	size := perByte*len(text) + perAction*strings.Count(text, "{{")
	if size > mostAtOnce {
		return errInline
	}
	return b.Made(size)
}
