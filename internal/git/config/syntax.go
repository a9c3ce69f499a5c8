package config

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	configBlank   = regexp.MustCompile(`^(?:\s|[#;][^\n]*)*`)
	configSection = regexp.MustCompile(`^\[([A-Za-z0-9-]+)(?:\.([A-Za-z0-9.-]*))?(?:[ \t]+"((?:[^"\\\n]|\\.)*)")?\]`)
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
			s.Section, s.Subsection = strings.ToLower(header[1]), strings.ToLower(header[2])+configEscape.ReplaceAllString(header[3], "$1")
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

func parseValue(text string) (value, rest string, valid bool) {
	var built []byte
	quoted, spaces := false, ""
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\n' || !quoted && (c == '#' || c == ';') {
			return string(built), text[i:], !quoted
		}
		if !quoted && (c == ' ' || c == '\t') {
			if len(built) > 0 {
				spaces += string(c)
			}
			continue
		}
		built, spaces = append(built, spaces...), ""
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
