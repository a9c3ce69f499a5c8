package server

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/test/check"
)

const (
	shopToken = "shop-token-0123456789"
	bankToken = "bank-token-0123456789"
)

func testEnv(name string) string {
	return map[string]string{
		"SHOP_TOKEN": shopToken, "BANK_TOKEN": bankToken,
		"SHOP_GIT": "shop-git-word", "BANK_GIT": "bank-git-word",
		"HTTPS_PROXY": "http://proxy.invalid", "PLUGIN_REGION": "north",
	}[name]
}

func writeFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func newRecipient(t *testing.T) string {
	t.Helper()
	identity, err := age.GenerateX25519Identity()
	check.NoError(t, err)
	return identity.Recipient().String()
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	const shop = "callers:\n- name: shop\n  tokenEnv: SHOP_TOKEN\n"
	for text, want := range map[string]string{
		"":                            "does not start without a token",
		"callers: [{name: a}]":        "does not start without a token",
		"callers: [null]":             "empty entry",
		shop + "---\n" + shop:         "2 YAML documents",
		shop + "  tokenFile: x":       "either tokenEnv or tokenFile",
		shop + "  token: hunter2":     `server.yaml:4: unknown field "token"`,
		shop + "  sources: hunter2":   "server.yaml:4",
		shop + "  clusters: [prod]":   `no cluster "prod"`,
		shop + "  sources: [/srv/*]":  "sources[0] must be an https://",
		shop + "limits: {workers: 0}": "1 or more",
		shop + "limits: {memory: 1m}": "64Mi or more",
		shop + "limits: {timeout: 5}": "server.yaml:4",

		"callers: [{name: a, tokenEnv: UNSET}]":                    "UNSET is not set",
		"callers: [{name: a, tokenEnv: hunter2}]":                  "variable is not set",
		"callers: [{name: a, tokenFile: hunter2}]":                 "no such file",
		"callers: [{name: ../a, tokenEnv: SHOP_TOKEN}]":            "name must be",
		shop + "- {name: bank, tokenEnv: SHOP_TOKEN}":              "same token",
		shop + "- {name: shop, tokenEnv: BANK_TOKEN}":              "two callers",
		shop + "  sources: ['https://a:hunter2@b.invalid/c']":      "no user name or password",
		shop + "  sources: ['https://git.example.com*/a']":         "sources[0] must be",
		shop + "  hosts: ['https://charts.example.com']":           "hosts[0] must be HOST",
		shop + "  hosts: ['*']":                                    "hosts[0] must be HOST",
		shop + "  destinations: [{repo: 'https://a.invalid/b'}]":   "branches must list",
		shop + "  credentials: {gitTokn: {env: SHOP_GIT}}":         `unknown credential "gitTokn"`,
		shop + "  credentials: {gitToken: hunter2}":                "server.yaml:4",
		shop + "  credentials: {gitToken: {env: UNSET}}":           "credentials.gitToken: the variable UNSET",
		shop + "  credentials: {gitToken: {env: A, file: b}}":      "exactly one of env, file and value",
		shop + "  secrets: {policy: sops}":                         "needs secrets.recipients",
		shop + "  secrets: {policy: plain, weakest: refuse}":       "weaker than",
		shop + "secrets: {policy: clear}":                          "refuse, sealed, sops or plain",
		shop + "clusters: [{name: a}]":                             "exactly one of",
		shop + "clusters: [{name: a, kubeconfig: gone.yaml}]":      "gone.yaml",
		shop + "clusters: [{name: a, kubeconfig: '{stage}.yaml'}]": "placeholder",
	} {
		_, err := loadConfig(writeFile(t, t.TempDir(), "server.yaml", text), testEnv)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: want an error with %q and no secret, got %v", text, want, err)
		}
	}
}

func TestFilesAreFoundBesideTheServersAndCredentialsAreReread(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "token", shopToken+"\n")
	writeFile(t, dir, "git", "first")
	file, err := loadConfig(writeFile(t, dir, "server.yaml", "callers: [{name: shop, tokenFile: token, credentials: {gitToken: {file: git}}}]"), testEnv)
	check.NoError(t, err)
	shop := file.authenticate("bearer " + shopToken)
	if shop == nil {
		t.Fatal("the token from the file was refused")
	}
	writeFile(t, dir, "git", "second")
	if got, err := shop.readCredentials(testEnv); err != nil || got["gitToken"] != "second" {
		t.Errorf("got %v, %v after the file changed", got, err)
	}
}

func TestSecretsPolicyBoundsTheRequest(t *testing.T) {
	ours, theirs := []string{newRecipient(t)}, []string{newRecipient(t)}
	for _, c := range []struct {
		server     secretsPolicy
		policy     string
		recipients []string
		want       bool
	}{
		{secretsPolicy{}, "refuse", nil, true},
		{secretsPolicy{}, "sops", nil, false},
		{secretsPolicy{}, "", theirs, false},
		{secretsPolicy{Policy: "sops", Recipients: ours}, "refuse", nil, true},
		{secretsPolicy{Policy: "sops", Recipients: ours}, "plain", nil, false},
		{secretsPolicy{Policy: "sops", Recipients: ours}, "sops", ours, true},
		{secretsPolicy{Policy: "sops", Recipients: ours}, "sops", theirs, false},
		{secretsPolicy{Policy: "sops", Recipients: ours}, "sops", append(theirs, ours...), false},
		{secretsPolicy{Weakest: "plain"}, "sops", theirs, true},
	} {
		check.NoError(t, c.server.complete(""))
		if err := c.server.allow(c.policy, c.recipients); (err == nil) != c.want {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAServerThatSealsNeedsACertificate(t *testing.T) {
	for certificate, want := range map[string]string{"": "sealed needs secrets.certificate", "gone.crt": "cannot be read", "ecdsa.crt": "only RSA"} {
		policy := secretsPolicy{Policy: "sealed", Recipients: []string{newRecipient(t)}, Certificate: certificate}
		check.Error(t, policy.complete("../sealed/testdata"), want)
	}
}

func TestOnlyAnAbandonedWorkFolderIsRemoved(t *testing.T) {
	parent := t.TempDir()
	claim := func() *workDir {
		dir, err := newWorkDir(parent)
		check.NoError(t, err)
		t.Cleanup(func() { _ = dir.remove() })
		return dir
	}
	live, killed := claim(), claim()
	foreign := filepath.Join(parent, workDirPrefix+"notes")
	check.NoError(t, os.Mkdir(foreign, 0o700))
	check.NoError(t, killed.lock.Unlock())
	claim()
	for path, want := range map[string]bool{live.path: true, foreign: true, killed.path: false} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: exists should be %v, got %v", path, want, err)
		}
	}
}

func TestTheExampleFileLoads(t *testing.T) {
	text, err := os.ReadFile("../../examples/server/base/server.yaml")
	check.NoError(t, err)
	dir := t.TempDir()
	writeFile(t, dir, "shop-token", shopToken)
	writeFile(t, dir, "shop-git-token", "word")
	if _, err := loadConfig(writeFile(t, dir, "server.yaml", strings.ReplaceAll(string(text), "/etc/rendergate/secrets/", "")), testEnv); err != nil {
		t.Error(err)
	}
}
