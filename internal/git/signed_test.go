package git

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestTheRealGitAcceptsEachKindOfSignature(t *testing.T) {
	for name, c := range map[string]struct{ kind, passphrase, committer string }{
		"SSH":                       {gitserver.SSH, "", "rendergate@localhost"},
		"SSH, RSA with passphrase":  {gitserver.SSHRSA, "open sesame", "rendergate@localhost"},
		"OpenPGP":                   {gitserver.OpenPGP, "", "deployer@example.com"},
		"OpenPGP with a passphrase": {gitserver.OpenPGP, "open sesame", "deployer@example.com"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			key, dir := gitserver.NewSigningKey(t, c.kind, c.passphrase), seeded(t)
			options := withEnv(map[string]string{"RENDERGATE_SIGNING_KEY": key.Private, "RENDERGATE_SIGNING_PASSPHRASE": c.passphrase})
			d := check.Value(find(t, dir, options).OpenCurrent(t.Context(), Commit))(t)
			key.Verify(t, dir, promote(t, d, promotion()))
			check.Equal(t, "the committer", git(t, dir, "log", "-1", "--format=%ce"), c.committer)
			sound(t, dir)
		})
	}
}

func TestGitsOwnSSHKeySigns(t *testing.T) {
	key, dir := gitserver.NewSigningKey(t, gitserver.SSH, ""), seeded(t)
	for name, value := range map[string]string{"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key.File + ".pub"} {
		git(t, dir, "config", name, value)
	}
	key.Verify(t, dir, promote(t, current(t, dir, Commit), promotion()))
}
