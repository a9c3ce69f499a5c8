package images

import "bytes"

// Excerpt leaves out of a manifest the nested blocks that mention no image, so that it parses
// several times as fast. Each image keeps its path. Odd YAML may no longer parse.
func Excerpt(text []byte) []byte {
	var kept []byte
	for len(text) > 0 {
		end := endOfLine(text)
		line := text[:end]
		kept, text = append(kept, line...), text[end:]
		key := bytes.TrimLeft(line, " -")
		opensBlock := bytes.HasSuffix(key, []byte(":\n")) && !bytes.ContainsAny(key, ` "'#`)
		// An object's name is under metadata, at the top or in an item of a List.
		if !opensBlock || string(key) == "metadata:\n" || string(key) == "image:\n" {
			continue
		}
		if block := blockAt(text, len(line)-len(key)); !bytes.Contains(block, []byte("image")) {
			text = text[len(block):]
		}
	}
	return kept
}

// blockAt gives the lines at the start of text that belong to a key in some column.
func blockAt(text []byte, column int) []byte {
	length := 0
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		isItem := indent == column && bytes.HasPrefix(content, []byte("- "))
		isBlank := len(content) == 0 || content[0] == '\n' || content[0] == '#'
		if indent <= column && !isItem && !isBlank {
			break
		}
		length += len(line)
	}
	return text[:length]
}

func endOfLine(text []byte) int {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return end + 1
	}
	return len(text)
}
