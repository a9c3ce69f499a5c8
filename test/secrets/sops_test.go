package secrets_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/tool"
)

const dbFile = out + "/shop-secret-db.yaml"

func twoSecrets() files {
	return files{"db.yaml": readBack, "mail.yaml": secret("mail", "token: "+password)}
}

func (a *app) sops(args ...string) string {
	a.T.Helper()
	command := exec.Command(tool.Path(a.T, "sops"), args...)
	command.Dir, command.Env = a.Dir, []string{"SOPS_AGE_KEY=" + a.identity.String(), "HOME=" + a.T.TempDir()}
	output, err := command.CombinedOutput()
	if err != nil {
		a.T.Fatalf("sops %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestNoGitObjectHoldsASecretUnderSops(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, with(twoSecrets(), files{"tls.yaml": quickCertificates + tlsSecret("web")}))
	var all []string
	for _, flags := range [][]string{nil, {"--regenerate", "all"}} {
		a.promote(0, flags...)
		all = append(all, a.value("db/password"), a.value("mail/token"), a.value("web/tls.key"))
	}
	a.apply()
	a.edit(files{"more.yaml": configMap("more", "a: b")})
	a.promote(0)
	a.gitLacks(all...)
	if strings.Contains(a.Git("log", "-p"), "PRIVATE KEY") {
		t.Error("a private key is in git")
	}
	if decrypted := a.sops("-d", dbFile); !strings.Contains(decrypted, b64(a.value("db/password"))) {
		t.Errorf("sops read:\n%s", decrypted)
	}
}

func TestAFileThatSopsWroteVerifies(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, twoSecrets())
	a.promote(0)
	before := a.data()
	a.sops("-d", "-i", dbFile)
	a.Commit("In clear", nil)
	a.verify(1).Says("committed in clear").Lacks(spellings(before["db/password"])...)
	a.sops("-e", "-i", "--age", a.identity.Recipient().String(), "--encrypted-regex", "^(data|stringData)$", dbFile)
	a.Commit("By sops", nil)
	a.verify(0)
	a.promote(0)
	a.changed(before)
}

func TestCiphertextChangesOnlyWithThePlainTextOrTheRecipients(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, twoSecrets())
	a.promote(0)
	before, file, sealed := a.data(), a.Read(dbFile), sealedIn(a.Read(lockFile))
	a.promote(0, "--regenerate", "web:token")
	if now := sealedIn(a.Read(lockFile)); a.Read(dbFile) != file || now[0] != sealed[0] || now[1] == sealed[1] {
		t.Fatalf("the wrong ciphertext changed:\n%s", a.Git("show"))
	}
	next := newIdentity(t)
	a.edit(files{settings: sopsFor(next)})
	a.verify(1).Says("encrypted for other recipients")
	old := a.identity
	// The old identity reads the commit, and the new one reads the new commit back.
	a.Env[len(a.Env)-1] += "\n" + next.String()
	a.promote(0)
	a.use(next)
	a.changed(before, "mail/token")
	a.isAtRest()
	a.use(old)
	a.verify(2).Says("wrong age identity")
}

func sealedIn(lock string) []string {
	return regexp.MustCompile(`(?s)-----BEGIN AGE.*?-----END AGE`).FindAllString(lock, -1)
}

func TestMovingFromPlainToSopsKeepsTheValues(t *testing.T) {
	t.Parallel()
	a := newPlainApp(t, twoSecrets())
	a.promote(0)
	before := a.data()
	a.use(newIdentity(t))
	a.edit(files{settings: sopsFor(a.identity)})
	a.verify(1).Says("committed in clear")
	a.promote(0).Says("git history still holds")
	a.changed(before)
	for _, spelling := range spellings(before["db/password"], before["mail/token"]) {
		if found, err := gitserver.Try(a.Dir, "grep", "-F", "-e", spelling, "HEAD"); err == nil {
			t.Errorf("still in clear: %s", found)
		}
	}
}

func TestLeavingOutTheSopsFlagDoesNotDecrypt(t *testing.T) {
	t.Parallel()
	a := newApp(t, twoSecrets())
	a.use(newIdentity(t))
	a.promote(0, "--secrets", "sops", "--age-recipient", a.identity.Recipient().String())
	a.refuses().Says(refusing)
	a.edit(files{"db.yaml": removed, "mail.yaml": configMap("mail", "a: b")})
	a.promote(0, offered(a.refuses().Says("the lock would hold", "--regenerate"))[0], "all")
}

func TestTheIdentityComesFromAnyOfItsPlaces(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, twoSecrets())
	a.promote(0)
	identity, home := a.identity, t.TempDir()
	gitserver.Write(t, home, files{"sops/age/keys.txt": identity.String() + "\n"})
	a.use(nil)
	without := a.Env
	for _, variable := range []string{"SOPS_AGE_KEY_FILE=" + filepath.Join(home, "sops/age/keys.txt"), "XDG_CONFIG_HOME=" + home} {
		a.Env = slices.Concat(without, []string{variable})
		a.verify(0)
	}
	a.Env = without
	a.verify(2).Says("no age identity")
	a.refuses("--regenerate", "all").Says("no age identity")
	a.use(newIdentity(t))
	a.verify(2).Says("wrong age identity").Lacks(a.identity.String())
	a.refuses("--adopt").Says("wrong age identity")
	a.loseLock()
	a.refuses("--adopt").Says("wrong age identity")
}

func TestAFirstPromotionWithoutTheIdentityLeavesNothing(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, twoSecrets())
	a.use(nil)
	a.refuses().Says("no age identity")
}

func TestTamperedCiphertextIsAnError(t *testing.T) {
	t.Parallel()
	a := newSopsApp(t, twoSecrets())
	a.promote(0)
	file, lock := a.Read(dbFile), a.Read(lockFile)
	flip := func(text string, at int) string {
		if text[at] == 'A' {
			return text[:at] + "B" + text[at+1:]
		}
		return text[:at] + "A" + text[at+1:]
	}
	sealed := sealedIn(lock)
	for _, tampered := range []files{
		{dbFile: flip(file, strings.Index(file, "GCM,data:")+12)},
		{lockFile: strings.Replace(lock, sealed[0], flip(sealed[0], strings.LastIndex(sealed[0][:len(sealed[0])-100], "\n")-5), 1)},
		{lockFile: strings.NewReplacer(sealed[0], sealed[1], sealed[1], sealed[0]).Replace(lock)},
	} {
		a.Commit("Tamper", with(files{dbFile: file, lockFile: lock}, tampered))
		a.verify(2).Says("tampered")
		a.refuses().Says("tampered")
	}
}
