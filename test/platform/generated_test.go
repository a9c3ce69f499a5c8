package platform_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/test/check"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestGeneratedFilesAreCurrent(t *testing.T) {
	for path, generate := range map[string]func(old string) string{
		"schemas/step.schema.json":       func(string) string { return asJSON(t, stepSchema()) },
		"schemas/rendergate.schema.json": func(string) string { return asJSON(t, settingsSchema()) },
		"docs/cli.md":                    func(old string) string { return fill(t, old, "flags", flagTable()) },
		"docs/step.md":                   func(old string) string { return fill(t, old, "credentials", credentialTable()) },
		"action.yml": func(old string) string {
			return fill(t, fill(t, old, "inputs", actionInputs()), "variables", actionVariables())
		},
	} {
		old := read(t, inRepository(path))
		current := generate(old)
		if *update {
			check.NoError(t, os.WriteFile(inRepository(path), []byte(current), 0o644))
		} else if current != old {
			t.Errorf("%s is out of date; run `make generate`", path)
		}
	}
}

// fill replaces the lines between a section's two markers.
func fill(t *testing.T, text, section, content string) string {
	lines := slices.Collect(strings.Lines(text))
	find := func(marker string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, marker+" generated "+section) })
	}
	begin, end := find("begin"), find("end")
	if begin < 0 || end < begin {
		t.Fatalf("the markers of the section %q are missing", section)
	}
	return strings.Join(lines[:begin+1], "") + content + strings.Join(lines[end:], "")
}

func asJSON(t *testing.T, value any) string {
	text, err := json.MarshalIndent(value, "", "  ")
	check.NoError(t, err)
	return string(text) + "\n"
}

func settingsSchema() *jsonschema.Schema {
	reflector := jsonschema.Reflector{FieldNameTag: "yaml", Anonymous: true, ExpandedStruct: true}
	schema := reflector.Reflect(&settings.File{})
	schema.Title = settings.FileName
	return schema
}

type schema = map[string]any

// stepSchema holds options to their own types, where the step itself also takes
// "true" for true and an empty text for an option that is not set.
func stepSchema() schema {
	properties := schema{}
	for _, option := range options.All() {
		properties[option.Key] = optionSchema(option)
	}
	var rules []schema
	for _, command := range options.Commands() {
		refused := schema{}
		for _, option := range options.All() {
			if !option.TakenBy(command) {
				refused[option.Key] = false
			}
		}
		condition := schema{"properties": schema{"command": schema{"const": command}}}
		if command != options.Promote {
			condition["required"] = []string{"command"}
		}
		rules = append(rules, schema{"if": condition, "then": schema{"properties": refused}})
	}
	return schema{
		"$schema": jsonschema.Version, "title": "The configuration of rendergate step",
		"type": "object", "additionalProperties": false, "properties": properties, "allOf": rules,
	}
}

func optionSchema(option options.Option) schema {
	property := schema{"description": option.Describe(), "type": option.Kind()}
	switch option.Kind() {
	case options.List:
		property["type"], property["items"] = []string{"string", "array"}, schema{"type": "string", "minLength": 1}
	case options.Duration:
		property["type"], property["pattern"] = "string", `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h))+)$`
	case options.Int, options.Number:
		property["minimum"] = 0
	}
	if option.Choices != nil {
		property["enum"] = option.Choices
	}
	return property
}

func flagTable() string {
	var table strings.Builder
	table.WriteString("| Flag | Commands | Meaning |\n| --- | --- | --- |\n")
	for _, option := range options.All() {
		if option.NoFlag {
			continue
		}
		usage := strings.TrimSpace("--" + option.Name() + " " + option.Value)
		fmt.Fprintf(&table, "| `%s` | %s | %s |\n", strings.ReplaceAll(usage, "|", `\|`), strings.Join(option.Commands, ", "), option.FlagHelp())
	}
	return table.String()
}

func credentialTable() string {
	var table strings.Builder
	table.WriteString("| Key | Variable | Meaning |\n| --- | --- | --- |\n")
	for _, option := range options.All() {
		if option.Credential != "" {
			fmt.Fprintf(&table, "| `%s` | `%s` | %s |\n", option.Key, option.Variable(), option.Help)
		}
	}
	return table.String()
}

func actionInputs() string {
	var inputs strings.Builder
	for _, option := range options.All() {
		help := option.Describe()
		if option.Kind() == options.List {
			help += " One a line."
		}
		fmt.Fprintf(&inputs, "  %s:\n    description: %q\n", option.Name(), help)
	}
	return inputs.String()
}

// An input that is not set must not hide a variable that the job sets.
func actionVariables() string {
	var variables strings.Builder
	for _, option := range options.All() {
		fmt.Fprintf(&variables, "      %s: ${{ inputs.%s || env.%[1]s }}\n", option.Variable(), option.Name())
	}
	return variables.String()
}
