package chartstore

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestAPointerIsRefusedAtOnceOnlyIfHelmItselfReadsIt(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("ab", 32) + "\nsize 7\n"
	for name, isRefused := range map[string]bool{
		"logo.png": false, "docs/demo.tgz": false,
		"values.yaml": true, "values.schema.json": true, "templates/a.yaml": true, "crds/a.yaml": true, "charts/sub-1.0.0.tgz": true,
	} {
		dir := gitserver.TempDir(t)
		gitserver.Write(t, dir, map[string]string{chartFile: "apiVersion: v2\nname: web\nversion: 1.0.0\n", name: pointer})
		loaded, err := New(Options{}).Load(t.Context(), Request{Root: check.Value(source.OpenRoot(dir))(t), Dir: dir})
		if !isRefused {
			check.NoError(t, err)
			check.Equal(t, "the absent file", loaded.Absent[0].Name, name)
			err = loaded.Absent[0].Why
		}
		check.Error(t, err, name+" is a Git LFS pointer")
	}
}
