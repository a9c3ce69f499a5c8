package budget

import (
	"regexp"
	"strings"
)

const (
	mostBlocks = 100_000
	errBlocks  = Exceeded("a template has more than the limit of 100,000 blocks such as if and range; split it")
	mostInline = 8 << 20
	errInline  = Exceeded("the template passed to tpl is larger than the limit of 8 MiB; look for a value that grows without end")
)

var opensBlock = regexp.MustCompile(`\{\{-?\s*(?:if|else|with|range|block|define)\b`)

// CheckTemplate refuses text that could fill the stack of Go's template parser, which recurses for each block.
func CheckTemplate(text string) error {
	if strings.Count(text, "{{") > mostBlocks && len(opensBlock.FindAllStringIndex(text, mostBlocks+1)) > mostBlocks {
		return errBlocks
	}
	return nil
}

// CheckInline is for a template that the chart made itself, and so has no file's limit.
func CheckInline(text string) error {
	if len(text) > mostInline {
		return errInline
	}
	return nil
}
