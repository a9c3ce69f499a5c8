package source

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Text gives a YAML or JSON file as UTF-8 with LF line ends and no byte order
// mark. It takes UTF-16 too, with or without a mark.
func Text(name string, data []byte) ([]byte, error) {
	if order, isUTF16 := utf16Order(data); isUTF16 {
		decoded, err := unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data)
		if err != nil || len(data)%2 != 0 {
			return nil, fmt.Errorf("%s is damaged UTF-16; save it as UTF-8", name)
		}
		data = decoded
	}
	data = bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, fmt.Errorf("%s:%d: not UTF-8 or UTF-16 text; save the file as UTF-8", name, firstBadLine(data))
	}
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return data, nil
}

func utf16Order(data []byte) (unicode.Endianness, bool) {
	switch {
	case len(data) < 2:
		return unicode.LittleEndian, false
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return unicode.LittleEndian, false
}

func firstBadLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			break
		}
	}
	return number
}

// Place gives "name:line" for the first line that holds needle outside a
// comment, or just name.
func Place(name string, text []byte, needle string) string {
	if number := lineOf(text, needle); number > 0 {
		return fmt.Sprintf("%s:%d", name, number)
	}
	return name
}

func lineOf(text []byte, needle string) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if bytes.Contains(line, []byte(needle)) && !bytes.HasPrefix(bytes.TrimSpace(line), []byte("#")) {
			return number
		}
	}
	return 0
}
