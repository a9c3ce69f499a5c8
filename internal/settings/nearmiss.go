package settings

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/source"
)

var nearName = regexp.MustCompile(`(?i)^[. ]?render[-_]?gate(\.(ya?ml|json|txt))+\s*$`)

// CheckNearMisses refuses a file among names that was meant to be a rendergate.yaml.
func CheckNearMisses(root source.Root, dir string, names []string) error {
	for _, name := range names {
		if name == FileName || !nearName.MatchString(name) {
			continue
		}
		path := filepath.Join(dir, name)
		if data, err := root.ReadFile(path, source.MaxOutput); err != nil || !isSomethingElse(data) {
			return fmt.Errorf("%s is not read under that name; rename it to %s", root.Rel(path), FileName)
		}
	}
	return nil
}

// isSomethingElse knows a manifest, a workflow, and a report that may still be empty.
func isSomethingElse(data []byte) bool {
	text, _ := source.Text("", data)
	documents, _ := source.ParseYAML("", text)
	if len(documents) == 0 {
		return len(bytes.TrimSpace(data)) == 0
	}
	return documents[0].Kind != yaml.MappingNode ||
		slices.ContainsFunc([]string{"apiVersion", "command", "jobs"}, func(key string) bool { return field(documents[0], key) != nil })
}
