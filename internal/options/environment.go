package options

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const variablePrefix = "RENDERGATE_"

// ConfigVariable holds a step's whole configuration, as JSON or YAML.
const ConfigVariable = variablePrefix + "CONFIG"

// serviceLink matches what Kubernetes sets in each pod for a Service whose name
// starts with rendergate.
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_\w+)?)$`)

// FromEnvironment gives the run that a step's variables describe. A key in
// RENDERGATE_CONFIG wins over the variable for the same option, and that over
// GitHub's INPUT_ form. With an error, it still gives what it could read, so
// that the error can be reported in the format that was asked for.
func FromEnvironment(environment map[string]string) (*Run, error) {
	configName := nameInUse(environment, ConfigVariable)
	document, problem := Parse(configName, []byte(environment[configName]))
	if problem != nil {
		document = map[string]any{}
	}
	variables := []string{ConfigVariable}
	fromVariable := map[string]string{}
	for _, option := range All() {
		variables = append(variables, option.Variable())
		name := nameInUse(environment, option.Variable())
		text := environment[name]
		if _, given := document[option.Key]; !given && strings.TrimSpace(text) != "" {
			document[option.Key] = option.variableValue(text)
			fromVariable[option.Key] = name
		}
	}
	if problem == nil {
		problem = cmp.Or(refuseUnknownVariables(environment, variables), refuseUnknownInputs(environment, variables))
	}
	run, err := decode(document, Promote, Step, func(option Option) string {
		return cmp.Or(fromVariable[option.Key], option.Key+" in "+configName)
	})
	switch {
	case problem != nil:
		return run, problem
	case len(document) == 0:
		return run, fmt.Errorf(`the step has no configuration; set %s to a document such as {"stages": ["app/stages/prod"], "out": "out"}, or set RENDERGATE_STAGES and RENDERGATE_OUT`, ConfigVariable)
	}
	run.UseEnvironment(func(name string) string { return environment[name] })
	return run, err
}

func refuseUnknownVariables(environment map[string]string, known []string) error {
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		if strings.HasPrefix(name, variablePrefix) && !slices.Contains(known, name) && !serviceLink.MatchString(name) {
			advice := suggestion(name, known)
			if advice == "" {
				advice = "; a step takes every RENDERGATE_ variable for an option, so rename or unset it"
			}
			return fmt.Errorf("unknown variable %s%s", name, advice)
		}
	}
	return nil
}

// variableValue reads a list as a JSON array or as one item a line. Commas and
// spaces belong to the items.
func (o Option) variableValue(text string) any {
	switch {
	case o.Credential != "", o.Key == "kubeconfig", o.Key == "message":
		return text
	case o.Kind() != List:
		return strings.TrimSpace(text)
	}
	var items []any
	if strings.HasPrefix(strings.TrimSpace(text), "[") && json.Unmarshal([]byte(text), &items) == nil {
		return items
	}
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			items = append(items, line)
		}
	}
	return items
}

// ReadCredentials takes the credentials of a run that flags configured from
// their RENDERGATE_ variables, plain or in base64 as a step does, and sets
// Config.Getenv.
func (r *Run) ReadCredentials(getenv func(string) string) error {
	for _, option := range credentials() {
		if text := getenv(option.Variable()); text != "" {
			if err := option.apply(r, text, Step); err != nil {
				return fmt.Errorf("%s %w", option.Variable(), err)
			}
		}
	}
	r.UseEnvironment(getenv)
	return nil
}
