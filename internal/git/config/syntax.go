package config

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	configBlank   = regexp.MustCompile(`^(?:\s|[#;][^\n]*)*`)
	configSection = regexp.MustCompile(`^\[([A-Za-z0-9.-]*)(?:[ \t\r]+("(?:[^"\\\n]|\\.)*"))?\]`)
	configKey     = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)[ \t]*(=|\n|$)`)
	configEscape  = regexp.MustCompile(`\\(.)`)
)

// Parse reads git's configuration format. go-git's parser refuses files
// that git accepts, and one odd line in ~/.gitconfig must not stop every run.
// The error does not quote the line, which may hold a token.
func Parse(data []byte) ([]Setting, error) {
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\xef\xbb\xbf"), "\r\n", "\n")
	var settings []Setting
	var s Setting
	for rest := text; ; {
		if rest = rest[len(configBlank.FindString(rest)):]; rest == "" {
			return settings, nil
		}
		if header := configSection.FindStringSubmatch(rest); header != nil {
			s.Section, s.Subsection = parseHeader(header[1], header[2])
			rest = rest[len(header[0]):]
			continue
		}
		start, key := len(text)-len(rest), configKey.FindStringSubmatch(rest)
		valid := key != nil
		if valid {
			s.Key, s.Value, rest = strings.ToLower(key[1]), "true", rest[len(key[0]):]
			if key[2] == "=" {
				s.Value, rest, valid = parseValue(rest)
			}
		}
		if !valid {
			return nil, fmt.Errorf("line %d is malformed", 1+strings.Count(text[:start], "\n"))
		}
		settings = append(settings, s)
	}
}

// parseHeader takes the two parts of [name "quoted"], the second with its quotes.
// Git joins them with a dot, and the section ends at the first dot.
func parseHeader(name, quoted string) (section, subsection string) {
	name = strings.ToLower(name)
	if quoted != "" {
		name += "." + configEscape.ReplaceAllString(quoted[1:len(quoted)-1], "$1")
	}
	section, subsection, _ = strings.Cut(name, ".")
	return section, subsection
}

func parseValue(text string) (value, rest string, valid bool) {
	var built, spaces []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\n' || !quoted && (c == '#' || c == ';') {
			return string(built), text[i:], !quoted
		}
		if !quoted && (c == ' ' || c == '\t' || c == '\r') {
			if len(built) > 0 {
				spaces = append(spaces, c)
			}
			continue
		}
		built, spaces = append(built, spaces...), spaces[:0]
		switch {
		case c == '"':
			quoted = !quoted
		case c != '\\':
			built = append(built, c)
		case i+1 == len(text) || text[i+1] == '\n':
			i++
		default:
			i++
			escape := strings.IndexByte(`ntb\"`, text[i])
			if escape < 0 {
				return "", "", false
			}
			built = append(built, "\n\t\b\\\""[escape])
		}
	}
	return string(built), "", !quoted
}
