package output

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func folderWith(t *testing.T, changes files, removed ...string) *Folder {
	dir := t.TempDir()
	promoted(t, dir, changes)
	for _, name := range removed {
		check.NoError(t, os.Remove(filepath.Join(dir, name)))
	}
	return check.Value(FromDisk(dir, "out"))(t)
}

func TestWhoMayWriteToAFolder(t *testing.T) {
	stray := files{"stray.yaml": web}
	for name, c := range map[string]struct {
		folder *Folder
		// refusal is empty for a folder that is the stage's. Only the user can mend one that is not adoptable.
		refusal   string
		adoptable bool
	}{
		"its own":          {folderWith(t, files{"README.md": "Shop"}), "", true},
		"an empty one":     {folderWith(t, nil, "web.yaml", lock.FileName), "", true},
		"no lock":          {folderWith(t, nil, lock.FileName), ErrNoLock.Error(), true},
		"a stray manifest": {folderWith(t, stray), ErrUnlisted.Error(), true},
		"another stage's":  {folderWith(t, files{lock.FileName: lockOf(t, "dev", web)}), "belongs to stage dev", true},
		"a chart":          {folderWith(t, files{"Chart.yaml": "name: web"}), "give --out a folder of its own", false},
		"a kustomization that builds": {
			folderWith(t, files{"kustomization.yaml": "resources: [../base]\nnamePrefix: a-\n"}), "give --out a folder of its own", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.folder.Claim(Claimant{Stage: "prod"})
			if c.refusal == "" {
				check.NoError(t, err)
			} else {
				check.Kind(t, err, fault.Refused, c.refusal)
			}
			_, err = c.folder.Claim(Claimant{Stage: "prod", Adopt: true})
			check.Equal(t, "--adopt takes it", err == nil, c.adoptable)
		})
	}
	check.Value(folderWith(t, stray).Claim(Claimant{Stage: "prod", Leaving: []string{"stray.yaml"}}))(t)
}

func TestAPlanDeletesOnlyManifestsThatWereListedOrAdopted(t *testing.T) {
	const name = "configmap-web.yaml"
	objects := check.Value(object.Parse("render", []byte(web)))(t)
	written := string(check.Value(Files(Kargo, objects))(t)[0].Data)
	listing := func(names ...string) string {
		l := &lock.Lock{Format: lock.Format, Stage: "prod", Secrets: lock.Secrets{Policy: "plain"}, Files: files{}}
		for _, name := range names {
			l.Files[name] = Digest([]byte(written))
		}
		return string(check.Value(l.Marshal())(t))
	}
	for title, c := range map[string]struct {
		files     files
		changed   bool
		deletions []string
	}{
		"as promoted":     {files{lock.FileName: listing(name), name: written, "README.md": "Shop"}, false, nil},
		"an edited file":  {files{lock.FileName: listing(name), name: written + "# Mine.\n"}, true, nil},
		"a missing file":  {files{lock.FileName: listing(name)}, true, nil},
		"an object left":  {files{lock.FileName: listing(name, "old.yaml"), name: written, "old.yaml": written}, true, []string{"old.yaml"}},
		"an adopted file": {files{"theirs.yaml": written}, true, []string{"theirs.yaml"}},
		"a lock that reaches too far": {
			files{lock.FileName: listing(name, "README.md", "../source.yaml"), name: written, "README.md": "Shop", "../source.yaml": written}, true, nil,
		},
	} {
		t.Run(title, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "out")
			gitserver.Write(t, dir, c.files)
			folder := check.Value(FromDisk(dir, "out"))(t)
			claim := check.Value(folder.Claim(Claimant{Stage: "prod", Adopt: true}))(t)
			plan := check.Value(folder.Plan(claim, Kargo, objects))(t)
			check.Equal(t, "changed", plan.Changed, c.changed)
			check.Equal(t, "deletions", plan.Deletions, c.deletions)

			check.NoError(t, Write(dir, plan.Deletions, []byte(listing(name)), plan.Files))
			folder = check.Value(FromDisk(dir, "out"))(t)
			claim = check.Value(folder.Claim(Claimant{Stage: "prod"}))(t)
			check.Equal(t, "changed once written", check.Value(folder.Plan(claim, Kargo, objects))(t).Changed, false)
		})
	}
}

func TestWritingReplacesALinkAndLeavesItsTarget(t *testing.T) {
	dir := t.TempDir()
	promoted(t, dir, files{"web.yaml": linkTo + "source.txt", "source.txt": "Mine"})
	check.NoError(t, Write(dir, nil, []byte(lockOf(t, "prod", web)), []File{{Name: "web.yaml", Data: []byte(web)}}))
	check.Equal(t, "the target", string(check.Value(os.ReadFile(filepath.Join(dir, "source.txt")))(t)), "Mine")
	check.Equal(t, "the file", string(check.Value(os.ReadFile(filepath.Join(dir, "web.yaml")))(t)), web)
}
