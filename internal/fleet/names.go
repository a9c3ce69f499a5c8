package fleet

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Names are what the placeholders stand for.
type Names struct {
	Path  string
	Stage string
	// App is empty where it would be the root folder's own name, which differs between clones.
	App string
}

// NamesOf takes a stage's path from the root.
func NamesOf(stagePath string) Names {
	names := Names{Path: stagePath}
	if stagePath == "." {
		return names
	}
	names.Stage = path.Base(stagePath)
	parent := path.Dir(stagePath)
	if slices.Contains([]string{"stages", "overlays", "envs", "environments"}, path.Base(parent)) {
		parent = path.Dir(parent)
	}
	if parent != "." {
		names.App = path.Base(parent)
	}
	return names
}

var (
	placeholder      = regexp.MustCompile(`\{\w*\}`)
	knownPlaceholder = regexp.MustCompile(`\{(stage|app|path)\}`)
)

// HasPlaceholder reports whether text depends on the stage.
func HasPlaceholder(text string) bool { return placeholder.MatchString(text) }

// Expand fills in the value of a flag.
func (n Names) Expand(flag, text string) (string, error) {
	var err error
	expanded := placeholder.ReplaceAllStringFunc(text, func(name string) string {
		value, known := map[string]string{"{stage}": n.Stage, "{app}": n.App, "{path}": n.Path}[name]
		switch {
		case !known:
			err = cmp.Or(err, fmt.Errorf("%s has the unknown placeholder %s; use {stage}, {app} or {path}", flag, name))
		case n.Path == "":
			err = cmp.Or(err, fmt.Errorf("%s has %s, but no stage is known to fill it in; name the stages as arguments", flag, name))
		case value == "":
			err = cmp.Or(err, fmt.Errorf("%s has %s, which for %s would be the name of the root folder, and that differs between clones; use {path} or write the name out", flag, name, n.Path))
		}
		return value
	})
	return expanded, err
}

// Shard is one of Count parts. The zero value is the whole.
type Shard struct{ Index, Count int }

// ParseShard reads I/N, or nothing.
func ParseShard(written string) (Shard, error) {
	if written == "" {
		return Shard{}, nil
	}
	first, second, _ := strings.Cut(written, "/")
	index, indexErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(second)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return Shard{}, fmt.Errorf("--shard %s is not I/N with I from 0 to N-1; the first of four is 0/4", written)
	}
	return Shard{Index: index, Count: count}, nil
}

// Takes goes by the stage's path alone, so adding a stage moves no other.
func (s Shard) Takes(stagePath string) bool {
	sum := sha256.Sum256([]byte(stagePath))
	return s.Count == 0 || int(binary.BigEndian.Uint32(sum[:])>>1)%s.Count == s.Index
}
