package options

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/source"
)

// Origin says who wrote a document.
type Origin int

const (
	// Step is the pipeline's own configuration, which may hold every option.
	Step Origin = iota
	// HTTP is a server's caller, who may send no local path, credential or choice of cluster.
	HTTP
)

// Parse reads one JSON or YAML mapping, which its errors call name. They never
// quote a value. An empty or null document gives an empty map.
func Parse(name string, data []byte) (map[string]any, error) {
	text, err := source.Text(name, data)
	if err != nil {
		return nil, err
	}
	switch trimmed := string(bytes.TrimSpace(text)); {
	case trimmed == "<nil>":
		return nil, fmt.Errorf("%s holds <nil>: %s", name, unsetAdvice)
	case strings.HasPrefix(trimmed, "map["):
		return nil, fmt.Errorf("%s holds a printed map, not JSON; in Kargo write ${{ asJSON(config) }}", name)
	case strings.HasPrefix(trimmed, "{") && json.Valid(text):
		// YAML parsers refuse some of JSON's escapes.
		return parseJSON(name, text)
	}
	roots, err := source.ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	document := map[string]any{}
	if len(roots) > 1 || len(roots) == 1 && roots[0].Decode(&document) != nil {
		return nil, fmt.Errorf(`%s must be one mapping that names each option once, such as {"stages": ["app/stages/prod"], "out": "out"}`, name)
	}
	return document, nil
}

func parseJSON(name string, text []byte) (map[string]any, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	document := map[string]any{}
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var token json.Token
		var value any
		if token, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		key, _ := token.(string)
		if _, repeated := document[key]; repeated {
			return nil, fmt.Errorf("%s names %s twice; give it once, as a list if it repeats", name, showable(key))
		}
		document[key] = value
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON", name)
	}
	return document, nil
}

// Decode checks a document and gives the run that it describes. command is what
// runs unless a Step document names another. The error names the first bad key
// and the fix, and never shows a value.
//
// For HTTP, the server first removes the keys that are its own. Stages and out
// paths are checked to be relative and to stay inside their tree.
func Decode(document map[string]any, command string, origin Origin) (*Run, error) {
	run, err := decode(document, command, origin, func(option Option) string { return option.Key })
	if err != nil {
		return nil, err
	}
	if origin == Step {
		run.UseEnvironment(nil)
	}
	return run, nil
}

// decode gives as much of the run as it could read, also with an error. label
// gives the name by which the user set an option.
func decode(document map[string]any, command string, origin Origin, label func(Option) string) (*Run, error) {
	run := &Run{Command: command}
	table := All()
	problem := refuseUnknown(document, table, origin)
	for _, option := range table {
		value, given := document[option.Key]
		if !given {
			continue
		}
		if err := option.apply(run, value, origin); err != nil && problem == nil {
			problem = fmt.Errorf("%s %w", label(option), err)
		}
	}
	if problem != nil {
		return run, problem
	}
	return run, run.Check()
}

func refuseUnknown(document map[string]any, table []Option, origin Origin) error {
	var keys, offered []string
	for _, option := range table {
		keys = append(keys, option.Key)
		if origin == Step || option.HTTP {
			offered = append(offered, option.Key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if slices.Contains(keys, key) {
			continue
		}
		advice := suggestion(leadingName.FindString(key), offered)
		if advice == "" {
			advice = "; the options are " + strings.Join(offered, ", ")
		}
		return fmt.Errorf("unknown option %q%s", showable(key), advice)
	}
	return nil
}

func (o Option) apply(run *Run, value any, origin Origin) error {
	if origin == HTTP && !o.HTTP {
		return errors.New("cannot be sent to a server, whose own configuration decides it; leave it out")
	}
	texts, err := o.texts(value)
	if err != nil {
		return err
	}
	isOff := len(texts) == 0 || o.Kind() == Bool && texts[0] == "false"
	if !isOff && !o.TakenBy(run.Command) {
		return fmt.Errorf("is an option of %s, not of %s; leave it out, or change the command", joinWords(o.Commands, "and"), run.Command)
	}
	for _, text := range texts {
		switch {
		case o.Credential != "":
			err = o.setCredential(run, text)
		case o.Key == "kubeconfig":
			err = setKubeconfig(run, text)
		case origin == HTTP && (o.Key == "stages" || o.Key == "out") && !filepath.IsLocal(text):
			err = errors.New("must be a relative path that stays inside the repository")
		default:
			err = o.setText(run, text)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
