package gitserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// The kinds of signing key.
const (
	SSH     = "ed25519"
	SSHRSA  = "rsa"
	OpenPGP = "openpgp"
)

// SigningKey is one that the real ssh-keygen or gpg made.
type SigningKey struct {
	Private, Public string
	// File holds an SSH key's private half, and has the public one beside it.
	File string
	// trust makes git trust the key.
	trust []string
}

// NewSigningKey takes an empty passphrase for none. An OpenPGP key belongs to Deployer <deployer@example.com>.
func NewSigningKey(t testing.TB, kind, passphrase string) SigningKey {
	t.Helper()
	if kind == OpenPGP {
		return newOpenPGPKey(t, passphrase)
	}
	dir, keygen := t.TempDir(), tool.Path(t, "ssh-keygen")
	key := SigningKey{File: filepath.Join(dir, "key")}
	run(t, keygen, "-q", "-t", kind, "-a", "1", "-N", passphrase, "-C", "deployer", "-f", key.File)
	key.Private, key.Public = string(check.Value(os.ReadFile(key.File))(t)), string(check.Value(os.ReadFile(key.File+".pub"))(t))
	Write(t, dir, map[string]string{"allowed": "* " + key.Public})
	key.trust = []string{"-c", "gpg.ssh.program=" + keygen, "-c", "gpg.ssh.allowedSignersFile=" + filepath.Join(dir, "allowed")}
	return key
}

func newOpenPGPKey(t testing.TB, passphrase string) SigningKey {
	t.Helper()
	// The agent's socket is in the home, whose path must be short.
	home := check.Value(os.MkdirTemp("", "gpg"))(t) //nolint:usetesting // As above.
	program := check.Value(filepath.EvalSymlinks(tool.Path(t, "gpg")))(t)
	t.Cleanup(func() {
		run(t, filepath.Join(filepath.Dir(program), "gpgconf"), "--homedir", home, "--kill", "all")
		_ = os.RemoveAll(home)
	})
	Write(t, home, map[string]string{"gpg-agent.conf": "s2k-count 65536\n", "gpg": "#!/bin/sh\nexec '" + program + "' --homedir '" + home + "' \"$@\"\n"})
	wrapper := filepath.Join(home, "gpg")
	check.NoError(t, os.Chmod(wrapper, 0o755))
	gpg := func(args ...string) string {
		return run(t, wrapper, append([]string{"--batch", "--pinentry-mode", "loopback", "--passphrase", passphrase, "--armor"}, args...)...)
	}
	gpg("--quick-generate-key", "Deployer <deployer@example.com>", "ed25519", "sign", "never")
	return SigningKey{Private: gpg("--export-secret-keys"), Public: gpg("--export"), trust: []string{"-c", "gpg.program=" + wrapper}}
}

// Verify fails the test unless the real git finds each commit signed with the key.
func (k SigningKey) Verify(t testing.TB, repository string, commits ...string) {
	t.Helper()
	Git(t, repository, slices.Concat(k.trust, []string{"verify-commit"}, commits)...)
}

func run(t testing.TB, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.Command(program, args...)
	command.Env, command.Stderr = Env(), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return string(output)
}
