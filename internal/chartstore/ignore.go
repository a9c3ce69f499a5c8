package chartstore

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"
)

// maxPath is Linux's limit on a path.
const maxPath = 4096

// ignoreRules are a .helmignore file, for one goroutine.
type ignoreRules struct{ helm *ignore.Rules }

func parseIgnore(name string, text []byte) (ignoreRules, error) {
	lines := strings.Split(string(bytes.TrimPrefix(text, []byte(byteOrderMark))), "\n")
	for i, line := range lines {
		// The leading newline keeps Helm from taking a second byte order mark.
		if _, err := ignore.Parse(strings.NewReader("\n" + line)); err != nil {
			return ignoreRules{}, fmt.Errorf("%s:%d: %w; correct or remove the pattern", name, i+1, err)
		}
		// Helm accepts some malformed patterns, then logs them for each file. They
		// match nothing, and so does a NUL.
		pattern, isNegated := strings.CutPrefix(strings.TrimSpace(line), "!")
		if _, err := path.Match(strings.TrimSuffix(pattern, "/"), ""); err != nil {
			lines[i] = ""
			if isNegated {
				lines[i] = "!\x00"
			}
		}
	}
	rules, err := ignore.Parse(strings.NewReader("\n" + strings.Join(lines, "\n")))
	if err != nil {
		return ignoreRules{}, fmt.Errorf("%s: %w", name, err)
	}
	rules.AddDefaults()
	return ignoreRules{rules}, nil
}

func (r ignoreRules) ignores(name string, isDir bool) bool {
	return r.helm.Ignore(name, kind{isDir: isDir})
}

// kind answers the one question that Helm's rules put to a file, and so saves a
// system call for each one that is ignored.
type kind struct {
	fs.FileInfo
	isDir bool
}

func (k kind) IsDir() bool { return k.isDir }

// asFolder gives what Helm would load once an archive's files are unpacked to
// disk, as Kustomize unpacks a chart that it pulls: .helmignore applies again,
// now to subcharts too, and the order is that of a walk.
func asFolder(where string, files []file) ([]file, error) {
	var ignoreText []byte
	if found := find(files, ignore.HelmIgnore); found != nil {
		ignoreText = found.data()
	}
	rules, err := parseIgnore(where+"/"+ignore.HelmIgnore, ignoreText)
	if err != nil {
		return nil, err
	}
	ignored := map[string]bool{".": false}
	var ignoresFolder func(string) bool
	ignoresFolder = func(name string) bool {
		if _, isKnown := ignored[name]; !isKnown {
			ignored[name] = ignoresFolder(path.Dir(name)) || rules.ignores(name, true)
		}
		return ignored[name]
	}
	// With NUL for the slash, plain order is a walk's order.
	byKey := map[string]file{}
	var keys []string
	for _, file := range files {
		if len(file.name) > maxPath {
			return nil, fmt.Errorf("%s holds a path of more than %d bytes, too long to unpack; shorten it", where, maxPath)
		}
		if !ignoresFolder(path.Dir(file.name)) && !rules.ignores(file.name, false) {
			keys = append(keys, strings.ReplaceAll(file.name, "/", "\x00"))
			byKey[keys[len(keys)-1]] = file
		}
	}
	slices.Sort(keys)
	kept := make([]file, 0, len(keys))
	for _, key := range slices.Compact(keys) {
		kept = append(kept, byKey[key])
	}
	return kept, nil
}
