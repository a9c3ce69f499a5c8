package output

import "strings"

// IsIn reports whether a repository path lies below the folder dir.
func IsIn(dir, file string) bool { return dir == "." || strings.HasPrefix(file, dir+"/") }

// Within gives a repository path from the folder dir.
func Within(dir, file string) string {
	if dir == "." {
		return file
	}
	return strings.TrimPrefix(file, dir+"/")
}
