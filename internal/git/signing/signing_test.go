package signing

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func find(t *testing.T, gitConfig string, variables map[string]string) (Key, error) {
	t.Helper()
	settings := check.Value(config.Parse([]byte(gitConfig)))(t)
	return Find(gitserver.Getenv(variables), &config.Config{Settings: settings}, t.TempDir())
}

func withSSH(signingKey string) string {
	return "[commit]\ngpgsign = true\n[gpg]\nformat = ssh\n[user]\nsigningkey = " + signingKey + "\n"
}

func TestAKeyThatCannotSignIsAnError(t *testing.T) {
	ssh, pgp := gitserver.NewSigningKey(t, gitserver.SSH, check.Token), gitserver.NewSigningKey(t, gitserver.OpenPGP, check.Token)
	for name, c := range map[string]struct{ key, passphrase, gitConfig, want string }{
		"SSH with no passphrase":         {ssh.Private, "", "", "set RENDERGATE_SIGNING_PASSPHRASE"},
		"SSH with a wrong one":           {ssh.Private, "wrong" + check.Token, "", "correct the passphrase"},
		"SSH's public half":              {ssh.Public, "", "", "holds a public key"},
		"SSH cut short":                  {ssh.Private[:200], check.Token, "", "whole content"},
		"OpenPGP with no passphrase":     {pgp.Private, "", "", "set RENDERGATE_SIGNING_PASSPHRASE"},
		"OpenPGP with a wrong one":       {pgp.Private, "wrong" + check.Token, "", "correct the passphrase"},
		"OpenPGP's public half":          {pgp.Public, "", "", "holds a public key"},
		"OpenPGP cut short":              {pgp.Private[:200], check.Token, "", "export it again"},
		"a passphrase and no key":        {"", check.Token, "", "RENDERGATE_SIGNING_KEY is empty"},
		"git's key is missing":           {"", "", withSSH("gone"), "cannot be read"},
		"git's key is locked":            {"", "", withSSH(ssh.File + ".pub"), "set RENDERGATE_SIGNING_PASSPHRASE"},
		"git's key is in no known agent": {"", "", withSSH("key::" + ssh.Public), "ssh-add"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := find(t, c.gitConfig, map[string]string{keyVariable: c.key, passphraseVariable: c.passphrase})
			check.Kind(t, err, fault.Options, c.want)
			check.Lacks(t, err.Error(), "BEGIN")
		})
	}
	for _, key := range []string{ssh.Private, pgp.Private} {
		savedOnWindows := strings.ReplaceAll(key, "\n", "\r\n")
		found := check.Value(find(t, "", map[string]string{keyVariable: savedOnWindows, passphraseVariable: check.Token}))(t)
		check.Contains(t, check.Value(found.Sign([]byte("tree")))(t), "SIGNATURE-----")
	}
}

func TestOtherSigningOfGitsOnlyWarns(t *testing.T) {
	key := check.Value(find(t, "[commit]\ngpgsign = true\n[user]\nsigningkey = 0123ABCD\n", nil))(t)
	check.Equal(t, "whether it signs", key.Sign != nil, false)
	check.Contains(t, key.Warning, "not signed")
	check.Equal(t, "the warning where git does not sign", check.Value(find(t, "[gpg]\nformat = ssh\n[user]\nsigningkey = gone\n", nil))(t).Warning, "")
}

func TestTheAgentSignsForAPublicKey(t *testing.T) {
	key, keyring := gitserver.NewSigningKey(t, gitserver.SSH, ""), agent.NewKeyring()
	check.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: check.Value(ssh.ParseRawPrivateKey([]byte(key.Private)))(t)}))
	check.NoError(t, os.Remove(key.File))
	socket := filepath.Join(t.TempDir(), "s")
	listener := check.Value(new(net.ListenConfig).Listen(t.Context(), "unix", socket))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, connection)
		}
	}()
	for _, configured := range []string{key.File + ".pub", "key::" + key.Public} {
		found := check.Value(find(t, withSSH(configured), map[string]string{"SSH_AUTH_SOCK": socket}))(t)
		check.Contains(t, check.Value(found.Sign([]byte("tree")))(t), "-----BEGIN SSH SIGNATURE-----")
	}
}
