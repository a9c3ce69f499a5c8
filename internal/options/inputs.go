package options

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// inputPrefix starts the variables in which GitHub hands `with:` to a container.
const inputPrefix = "INPUT_"

// inputNames gives a RENDERGATE_ variable's forms as an input. GitHub keeps the
// hyphens, and a shell can set only the other form.
func inputNames(variable string) []string {
	name := strings.TrimPrefix(variable, variablePrefix)
	return []string{inputPrefix + strings.ReplaceAll(name, "_", "-"), inputPrefix + name}
}

// nameInUse gives the variable itself, unless only one of its input forms is set.
func nameInUse(environment map[string]string, variable string) string {
	for _, name := range append([]string{variable}, inputNames(variable)...) {
		if strings.TrimSpace(environment[name]) != "" {
			return name
		}
	}
	return variable
}

// refuseUnknownInputs looks for typos only where inputs configure the step.
// Otherwise they are some other program's.
func refuseUnknownInputs(environment map[string]string, variables []string) error {
	if !slices.ContainsFunc(variables, func(variable string) bool { return nameInUse(environment, variable) != variable }) {
		return nil
	}
	var known []string
	for _, variable := range variables {
		known = append(known, inputNames(variable)...)
	}
	for _, name := range slices.Sorted(maps.Keys(environment)) {
		isGitHubs := name == inputPrefix+"ARGS" || name == inputPrefix+"ENTRYPOINT"
		if strings.HasPrefix(name, inputPrefix) && !isGitHubs && !slices.Contains(known, name) && environment[name] != "" {
			advice := suggestion(name, known)
			if advice == "" {
				advice = "; remove it, or name it as a flag without its dashes"
			}
			return fmt.Errorf("unknown input %s%s", name, advice)
		}
	}
	return nil
}
