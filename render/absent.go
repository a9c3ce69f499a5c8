package render

import (
	"regexp"
	"strings"

	"github.com/rendergate/rendergate/internal/chartstore"
)

// usesFiles captures a path that is written out, up to its first wildcard.
var usesFiles = regexp.MustCompile(`[."]Files\b(?:\.(?:Get|GetBytes|Lines|Glob)\s+"([^"*?\[{\\]*))?`)

// checkUnread refuses templates that could read a file whose content is absent.
// A path that a template computes could be any file.
func checkUnread(absent []chartstore.AbsentFile, templates []string) error {
	for _, file := range absent {
		for _, text := range templates {
			for _, use := range usesFiles.FindAllStringSubmatch(text, -1) {
				// A subchart's paths start at its own folder.
				if strings.Contains("/"+file.Name, "/"+use[1]) {
					return file.Why
				}
			}
		}
	}
	return nil
}
