package property_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/harness"
)

// This file puts a world on disk, and reads back what a promotion made of it.

const (
	plain     = "plain"
	encrypted = "sops"
	refuse    = "refuse"

	out = "rendered"
)

// checkout is a real git checkout with one stage, and a snapshot as its cluster.
type checkout struct {
	t      *testing.T
	dir    string
	config step.Config
}

func newCheckout(t *testing.T, policy string) *checkout {
	dir := gitserver.Init(t)
	gitserver.Write(t, dir, harness.App(namespace, nil))
	config := step.Config{
		Stages: []string{filepath.Join(dir, harness.Stage)}, Out: []string{filepath.Join(dir, out)}, Root: dir,
		Snapshot: t.TempDir(), CacheDir: t.TempDir(), Secrets: policy, Getenv: gitserver.Getenv(nil),
	}
	if policy == encrypted {
		identity, err := age.GenerateX25519Identity()
		check.NoError(t, err)
		config.AgeRecipient = []string{identity.Recipient().String()}
		config.Getenv = gitserver.Getenv(map[string]string{"SOPS_AGE_KEY": identity.String()})
	}
	return &checkout{t: t, dir: dir, config: config}
}

// write commits the chart, and fills the snapshot.
func (c *checkout) write(w world) {
	check.NoError(c.t, os.RemoveAll(filepath.Join(c.dir, harness.ChartDir, "templates")))
	gitserver.Commit(c.t, c.dir, "Edit", w.files())

	keys := map[string]string{}
	for at, text := range w.live {
		keys[at.object] += fmt.Sprintf("  %s: %s\n", at.key, base64.StdEncoding.EncodeToString([]byte(text)))
	}
	objects := "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + namespace + "}\n"
	for name, data := range keys {
		objects += header("Secret", name) + "data:\n" + data
	}
	gitserver.Write(c.t, c.config.Snapshot, map[string]string{"objects.yaml": objects})
}

func (c *checkout) git(args ...string) string { return gitserver.Git(c.t, c.dir, args...) }

// state changes with any write to the branch, the objects, the index or the work tree.
func (c *checkout) state() string {
	return c.git("count-objects", "-v") + c.git("status", "--porcelain=2", "--branch", "--ignored")
}

// objects are the output folder's, decrypted.
func (c *checkout) objects() []*object.Object {
	names, err := filepath.Glob(filepath.Join(c.dir, out, "*.yaml"))
	check.NoError(c.t, err)
	keyring := sops.NewKeyring(c.config.Getenv)
	var all []*object.Object
	for _, name := range names {
		text, err := os.ReadFile(name)
		check.NoError(c.t, err)
		objects, err := object.Parse(name, text)
		check.NoError(c.t, err)
		for _, o := range objects {
			if sops.IsEncrypted(o) {
				o, err = keyring.Decrypt(o)
				check.NoError(c.t, err)
			}
			all = append(all, o)
		}
	}
	return all
}
