package report

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/rendergate/rendergate/step"
)

// Each of these can occur only inside a JSON string, where an escape means the same.
var unsafeInJSON = regexp.MustCompile(`[^\n -~]|(?i:##(vso)?\[)`)

// asJSON also escapes what encoding/json lets through to a terminal or a CI runner.
func asJSON(r *step.Result) (string, error) {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return "", err
	}
	return unsafeInJSON.ReplaceAllStringFunc(b.String(), func(found string) string {
		if marker, is := strings.CutSuffix(found, "["); is {
			return marker + `\u005b`
		}
		runes := []rune(found)
		if unicode.IsPrint(runes[0]) {
			return found
		}
		escaped := ""
		for _, unit := range utf16.Encode(runes) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}), nil
}
