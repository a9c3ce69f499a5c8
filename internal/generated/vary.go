package generated

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Variations gives other texts that the value's call could have given. Rendering with
// them shows which fields the value reaches.
func (r *Replay) Variations(value Value) []string {
	var texts []string
	switch value.Function() {
	case "now":
		// Every part of the date and the time moves, and so does the weekday.
		moment, _ := time.Parse(time.RFC3339Nano, value.Text)
		texts = []string{moment.Add(401*24*time.Hour + time.Hour + time.Minute + 1111111111).Format(time.RFC3339Nano)}
	case "randInt":
		// A chart may only compare the number, so try both ends as well.
		r.mutex.Lock()
		low, high := bounds(r.calls[value.ID].Args)
		r.mutex.Unlock()
		drawn, _ := strconv.Atoi(value.Text)
		texts = []string{strconv.Itoa(low), strconv.Itoa(high - 1), strconv.Itoa(low + (drawn-low+1)%(high-low))}
	case "randBytes":
		raw, _ := base64.StdEncoding.DecodeString(value.Text)
		for i := range raw {
			raw[i] ^= 0x55
		}
		texts = []string{base64.StdEncoding.EncodeToString(raw)}
	case "shuffle":
		// A short input has few orders, and one other seed could give the same.
		for i := range min(8, 1+32/(1+r.inputLength(value.ID))) {
			texts = append(texts, value.Text+strconv.Itoa(i))
		}
	default:
		texts = []string{Scramble(value.Text)}
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == value.Text })
}

func (r *Replay) inputLength(id ID) int {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	input, _ := r.calls[id].Args[0].(string)
	return len(input)
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN ([^-]*)-----\r?\n(.*?)-----END [^-]*-----`)

// Scramble changes text while keeping what a chart is likely to check: its
// length, and which characters are digits, hex, letters or punctuation. A PEM block
// keeps its first and last lines. One that a chart could parse stays valid, by
// gaining a header that parsers skip.
func Scramble(text string) string {
	var scrambled strings.Builder
	done := 0
	for _, block := range pemBlock.FindAllStringSubmatchIndex(text, -1) {
		kind, body := text[block[2]:block[3]], text[block[4]:block[5]]
		if kind == "CERTIFICATE" || strings.HasSuffix(kind, "PRIVATE KEY") {
			body = "Probe:1\n" + body
		} else {
			body = shift(body)
		}
		scrambled.WriteString(shift(text[done:block[0]]) + text[block[0]:block[4]] + body + text[block[5]:block[1]])
		done = block[1]
	}
	scrambled.WriteString(shift(text[done:]))
	if scrambled.String() == text && text != "" {
		return "x" + text
	}
	return scrambled.String()
}

func shift(text string) string {
	shifted := []byte(text)
	for i, character := range shifted {
		// The last rings have the bytes that continue a character in UTF-8.
		for _, ring := range [...]string{"09", "af", "gz", "AF", "GZ", "\x80\x8f", "\x90\x9f", "\xa0\xbf"} {
			if first, last := ring[0], ring[1]; first <= character && character <= last {
				shifted[i] = first + (character-first+1)%(last-first+1)
			}
		}
	}
	return string(shifted)
}
