package structure

import (
	"regexp"
	"testing"
)

var readsTheDisk = regexp.MustCompile(`\b(os\.(Stat|Lstat|Open|OpenFile|OpenRoot|OpenInRoot|ReadDir|ReadFile|Readlink|DirFS)` +
	`|filepath\.(Walk|WalkDir|Glob|EvalSymlinks)|doublestar\.FilepathGlob|filesys\.MakeFsOnDisk|loader\.Load(Dir|File)?|ignore\.ParseFile)\(`)

// The source may be a commit, of which the disk has nothing. So only these places go to the disk, each for something else.
var diskReaders = map[string]string{
	"internal/source":                 "the way to the source",
	"internal/git":                    "repositories and work trees",
	"internal/cluster":                "kubeconfigs and snapshots",
	"internal/server":                 "the server's own files",
	"internal/chartstore/cache.go":    "the chart cache",
	"internal/chartstore/settings.go": "the user's Helm settings",
	"internal/cli/reports.go":         "reports",
	"internal/output/folder.go":       "--out",
	"internal/stage/overlap.go":       "--out",
	"internal/platform/host.go":       "a CI system's output files",
	"internal/sops/keyring.go":        "age keys",
	"internal/transfer/connection.go": "CA certificates",
	"internal/version/version.go":     "the program itself",
	"step/secrets.go":                 "--sealed-cert",
}

func TestTheSourceIsReadOnlyThroughItsFiles(t *testing.T) {
	used := map[string]bool{}
	walkProduct(t, func(_, name string, text []byte) {
		call := readsTheDisk.Find(text)
		if call == nil {
			return
		}
		for place := range diskReaders {
			if within(name, place) {
				used[place] = true
				return
			}
		}
		t.Errorf("%s calls %s); use source.Files, or list the file here if it never reads the source", name, call)
	})
	for place, what := range diskReaders {
		if !used[place] {
			t.Errorf("%s no longer reads %s from the disk; take it off the list", place, what)
		}
	}
}
