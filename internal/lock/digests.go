package lock

import (
	"bytes"
	"strings"
)

// takeDigests reads a map of file names to digests without the YAML parser, since such
// lines are nearly all of a lock. It is for text as Marshal wrote it. The map is the
// top-level key itself, or what follows the line heading below it.
//
// Each line that is taken becomes empty, so line numbers hold. The first stays, and so
// does any that is not plain. The parser adds those to the map.
func takeDigests(text []byte, key, heading string) (map[string]string, []byte) {
	start := bytes.Index(text, []byte("\n"+key+":\n"))
	if start < 0 {
		return nil, text
	}
	start += len(key) + len("\n:\n")
	indent := "  "
	if heading != "" {
		section := text[start : start+lengthOfBlock(text[start:], indent)]
		within := bytes.Index(append([]byte("\n"), section...), []byte("\n"+heading))
		if within < 0 {
			return nil, text
		}
		start, indent = start+within+len(heading), "    "
	}
	end := start + lengthOfBlock(text[start:], indent)
	digests := map[string]string{}
	kept := bytes.Clone(text[:start])
	for line := range strings.Lines(string(text[start:end])) {
		name, digest, _ := strings.Cut(strings.TrimSuffix(line[len(indent):], "\n"), ": ")
		if len(kept) > start && isPlain(name, '.') && isPlain(digest, ':') {
			digests[name], line = digest, "\n"
		}
		kept = append(kept, line...)
	}
	return digests, append(kept, text[end:]...)
}

// lengthOfBlock measures the lines at the start of text that are indented.
func lengthOfBlock(text []byte, indent string) int {
	length := 0
	for line := range bytes.Lines(text) {
		if !bytes.HasPrefix(line, []byte(indent)) {
			break
		}
		length += len(line)
	}
	return length
}

// isPlain is true for a word that YAML reads as itself. The mark that it must
// hold sets it apart from null and from what is no name or digest.
func isPlain(word string, mark byte) bool {
	for i, c := range []byte(word) {
		isLetter := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
		isInner := c >= '0' && c <= '9' || c == '/' || c == '_' || c == '-' || c == mark
		if !isLetter && (i == 0 || !isInner) {
			return false
		}
	}
	return strings.IndexByte(word, mark) > 0
}
