package stored

// These tests start from a released lock, so they can rely only on what it recorded.

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func (s sample) changeValue(from, to string) {
	s.T.Helper()
	const file = "stages/prod/values.yaml"
	check.Contains(s.T, s.Read(file), from)
	s.Commit("Change a value", map[string]string{file: strings.Replace(s.Read(file), from, to, 1)})
}

// secret gives one value of a committed Secret, which the real sops opens if it is encrypted.
func (s sample) secret(file, key string) string {
	s.T.Helper()
	text := []byte(s.Read(file))
	if strings.HasSuffix(s.name, "-sops") {
		decrypt := exec.Command(tool.Path(s.T, "sops"), "decrypt", file)
		decrypt.Dir, decrypt.Stderr = s.Dir, os.Stderr
		decrypt.Env = append([]string{"HOME=" + s.T.TempDir()}, s.Env...)
		text = check.Value(decrypt.Output())(s.T)
	}
	var secret core.Secret
	check.NoError(s.T, yaml.Unmarshal(text, &secret))
	if len(secret.Data[key]) == 0 {
		s.T.Fatalf("%s has no %s", file, key)
	}
	return string(secret.Data[key])
}

func TestMovedTemplatesKeepEveryValue(t *testing.T) {
	forSamples(t, everySample, func(t *testing.T, s sample) {
		const templates = "base/charts/shop/templates/"
		moved := map[string]string{}
		for _, path := range check.Value(filepath.Glob(filepath.Join(s.Dir, templates, "*.yaml")))(t) {
			name := filepath.Base(path)
			moved[templates+"moved/"+name] = strings.ReplaceAll(s.Read(templates+name), `BasePath "/`, `BasePath "/moved/`)
			check.NoError(t, os.Remove(path))
		}
		s.Commit("Move the templates", moved)
		s.promoteChanging()
	})
}

func TestAnIdlePasswordComesBack(t *testing.T) {
	forSamples(t, withPasswords, func(t *testing.T, s sample) {
		const file = "shop-secret-metrics.yaml"
		s.changeValue("metrics: false", "metrics: true")
		s.promoteChanging("out/" + file)
		check.Equal(t, "the password", s.secret("out/"+file, "password"), s.secret("earlier/"+file, "password"))
	})
}

func TestAnotherCutLengthStopsThePromotion(t *testing.T) {
	forSamples(t, withPasswords, func(t *testing.T, s sample) {
		password := s.secret("out/shop-secret-passwords.yaml", "cut")
		s.changeValue("length: 16", "length: 32")
		before := s.Head()
		s.Run(2, promote...).Says("passwords", "cut", "--regenerate").Lacks(password)
		check.Equal(t, "the commit", s.Head(), before)
		check.Equal(t, "the work tree's changes", s.Git("status", "--porcelain"), "")
	})
}

func TestANewFirstItemLeavesTheOthersTheirPasswords(t *testing.T) {
	forSamples(t, withPasswords, func(t *testing.T, s sample) {
		const file = "out/shop-secret-users.yaml"
		type user struct{ Username, Password string }
		var before, after []user
		check.NoError(t, json.Unmarshal([]byte(s.secret(file, "users.json")), &before))

		s.changeValue("[ann, bob]", "[zoe, ann, bob]")
		s.promoteChanging(file)
		check.NoError(t, json.Unmarshal([]byte(s.secret(file, "users.json")), &after))
		check.Equal(t, "the earlier users", after[1:], before)
		for _, earlier := range before {
			if after[0].Password == earlier.Password {
				t.Errorf("zoe has the password of %s", earlier.Username)
			}
		}
	})
}

func TestAPasswordAlreadyInClearStaysWithAWarning(t *testing.T) {
	forSamples(t, underRefuse, func(t *testing.T, s sample) {
		const file = "out/shop-deployment-worker.yaml"
		released := s.Read(file)
		for range 2 {
			s.touch()
			warnings := s.JSON(0, promote...).Stages[0].Warnings
			check.Equal(t, "the Deployment", s.Read(file), released)
			check.Contains(t, strings.Join(warnings, "\n"), "Deployment shop/worker")
		}
	})
}
