package chartstore

import (
	"bytes"
	"fmt"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/version"
)

// ReadValues reads a values file as a Helm does. Helm 3 takes the first YAML
// document. Helm 4 merges them all, and ends the last line.
func ReadValues(helm version.Helm, name string, text []byte) (values map[string]any, err error) {
	if helm == version.Helm4 {
		values, err = loader.LoadValues(bytes.NewReader(text))
	} else {
		values = map[string]any{}
		err = yaml.Unmarshal(text, &values)
	}
	if err != nil {
		return nil, explainValues(name, text, err)
	}
	return values, nil
}

// explainValues finds the document that Helm failed on, since it counts lines from there.
func explainValues(name string, text []byte, failure error) error {
	for _, document := range source.Documents(text) {
		var parsed any
		if err := yaml.Unmarshal(document.Text, &parsed); err != nil {
			return source.YAMLError(name, document, err)
		}
		if _, isMap := parsed.(map[string]any); !isMap && parsed != nil {
			return fmt.Errorf("%s:%d: values must be a map of keys; correct the file", name, document.Line)
		}
	}
	return separatorError(name, text, failure)
}

// separatorError leaves out Helm 4's own message, which quotes the line.
func separatorError(name string, text []byte, failure error) error {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		rest, isMarker := bytes.CutPrefix(line, []byte("---"))
		if rest = bytes.TrimSpace(rest); isMarker && len(rest) > 0 && rest[0] != '#' {
			return fmt.Errorf("%s:%d: Helm 4 allows only a comment after ---; move the rest to the next line", name, number)
		}
	}
	return source.YAMLError(name, source.Document{Text: text, Line: 1}, failure)
}

// readDefaults reads a chart's own values.yaml, within the limits on aliases.
func readDefaults(helm version.Helm, name string, data []byte) (values map[string]any, warnings []string, err error) {
	text, notText := source.Text(name, data)
	if notText == nil && hasName(text, '&') && hasName(text, '*') {
		if _, err := source.ParseYAML(name, text); err != nil {
			return nil, nil, err
		}
	}
	if values, err = ReadValues(helm, name, data); err != nil {
		return nil, nil, err
	}
	if line := laterDocument(text); line > 0 && helm != version.Helm4 {
		warnings = []string{fmt.Sprintf("%s:%d: Helm 3 reads only the first document of a values file; to have them all, set helm: 4 in rendergate.yaml", name, line)}
	}
	return values, warnings, nil
}

// hasName is a quick test for an anchor or an alias, so that a file with none is not parsed twice.
func hasName(text []byte, mark byte) bool {
	isInName := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])) || text[at] == '_' || text[at] == '-')
	}
	for at, character := range text {
		if character == mark && isInName(at+1) && !isInName(at-1) {
			return true
		}
	}
	return false
}

// laterDocument gives the line of the second document that holds values, or 0.
func laterDocument(text []byte) int {
	if !bytes.Contains(text, []byte("\n---")) {
		return 0
	}
	var starts []int
	for _, document := range source.Documents(text) {
		for line := range bytes.Lines(document.Text) {
			if line = bytes.TrimSpace(line); len(line) > 0 && line[0] != '#' {
				starts = append(starts, document.Line)
				break
			}
		}
	}
	if len(starts) < 2 {
		return 0
	}
	return starts[1]
}
