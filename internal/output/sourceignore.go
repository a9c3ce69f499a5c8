package output

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rendergate/rendergate/internal/git"
)

// ignoreFile is a fluxIgnoreFile in a folder above the output folder.
type ignoreFile struct {
	// name is its path from the output folder, and wayDown the path back from its own folder.
	name, wayDown string
	text          string
}

// readIgnoreFiles looks in each folder from the repository's root to dir's parent.
func readIgnoreFiles(ctx context.Context, revision *git.Revision, dir string) ([]ignoreFile, error) {
	var files []ignoreFile
	steps := strings.Split(dir, "/")
	for depth := range steps {
		parent, wayDown := path.Join(steps[:depth]...), path.Join(steps[depth:]...)
		text, err := readThroughLinks(ctx, revision, path.Join(parent, fluxIgnoreFile))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		name := strings.Repeat("../", len(steps)-depth) + fluxIgnoreFile
		files = append(files, ignoreFile{name: name, wayDown: wayDown, text: string(text)})
	}
	return files, nil
}

// readThroughLinks reads an ignore file. A link that leads to no file of the commit could hide anything.
func readThroughLinks(ctx context.Context, revision *git.Revision, name string) ([]byte, error) {
	const mostLinks, everything = 8, "*"
	for links := range mostLinks {
		text, err := revision.Read(ctx, name)
		if links > 0 && errors.Is(err, fs.ErrNotExist) {
			break
		}
		if err != nil {
			return nil, err
		}
		if isLink, err := revision.IsLink(ctx, name); !isLink || err != nil {
			return text, err
		}
		name = path.Join(path.Dir(name), string(text))
		if path.IsAbs(string(text)) || !fs.ValidPath(name) {
			break
		}
	}
	return []byte(everything), nil
}

// hiddenBy names the ignore file that hides a file of the output folder, or gives "".
// The last pattern that matches decides. Unlike git, Flux lets it bring back a file
// from a folder that an earlier pattern hid.
func hiddenBy(above []ignoreFile, file string) string {
	hider := ""
	for _, ignore := range above {
		for line := range strings.Lines(ignore.text) {
			pattern, bringsBack := strings.CutPrefix(strings.TrimRight(line, " \r\n"), "!")
			if pattern == "" || strings.HasPrefix(line, "#") || !matches(pattern, path.Join(ignore.wayDown, file)) {
				continue
			}
			hider = ignore.name
			if bringsBack {
				hider = ""
			}
		}
	}
	return hider
}

// Braces are plain text in an ignore file.
var escapeBraces = strings.NewReplacer("{", `\{`, "}", `\}`)

// matches reports whether a pattern in git's syntax names a file, or a folder that holds it.
func matches(pattern, file string) bool {
	glob, onlyFolders := strings.CutSuffix(escapeBraces.Replace(pattern), "/")
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	glob = strings.TrimPrefix(glob, "/")
	namesFile, _ := doublestar.Match(glob, file)
	namesFolder, _ := doublestar.Match(glob+"/**/*", file)
	return namesFolder || (namesFile && !onlyFolders)
}
