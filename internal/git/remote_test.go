package git

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// eachTransport runs a test over every way to reach a repository.
func eachTransport(t *testing.T, test func(t *testing.T, repo *gitserver.Repo, url string, opts Options)) {
	t.Parallel()
	for _, name := range []string{"https", "ssh", "old http", "old ssh", "file"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, repo := served(t, gitserver.Options{TLS: name == "https", OldProtocol: strings.HasPrefix(name, "old")})
			address, opts := repo.URL, withEnv(server.Env())
			if strings.HasSuffix(name, "ssh") {
				address, opts.Scratch = repo.SSHURL, t.TempDir()
			} else if name == "file" {
				address = "file://" + repo.Dir
			}
			opts.Trusted = []string{address}
			test(t, repo, address, opts)
		})
	}
}

func TestEightPushersAllLand(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gitserver.Repo, url string, opts Options) {
		var pushers sync.WaitGroup
		for i := range 8 {
			d, err := OpenRemote(t.Context(), opts, url, "", Commit)
			check.NoError(t, err)
			check.Equal(t, "the default branch", d.Branch(), "main")
			pushers.Go(func() {
				if err := tryPromote(t.Context(), d, writes(files{fmt.Sprintf("stages/%d/a.yaml", i): fmt.Sprint(i)})); err != nil {
					t.Error(err)
				}
			})
		}
		pushers.Wait()
		check.Equal(t, "commits", git(t, repo.Dir, "rev-list", "--count", "main"), "9")
		check.Equal(t, "stages", git(t, repo.Dir, "ls-tree", "--name-only", "main:stages"), "0\n1\n2\n3\n4\n5\n6\n7")
		gitserver.Fsck(t, repo.Dir)
	})
}

func TestFetchTakesEveryKindOfRef(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gitserver.Repo, url string, opts Options) {
		ids := []string{repo.Commit(t, "main", "0", files{"n": "0"}), repo.Commit(t, "main", "1", files{"n": "1"}), repo.Commit(t, "main", "2", files{"n": "2"})}
		ids = append(ids, repo.Commit(t, "release/x", "3", files{"n": "3"}))
		git(t, repo.Dir, "tag", "--annotate", "--message=v1", "v1", ids[1])
		git(t, repo.Dir, "update-ref", "refs/pull/1/head", ids[1])
		for ref, n := range map[string]int{"": 2, "main": 2, "release/x": 3, "v1": 1, "refs/pull/1/head": 1, ids[0]: 0, ids[0][:8]: 0} {
			fetched := check.Value(Fetch(t.Context(), opts, url, ref))(t)
			check.Equal(t, "the commit and file of "+ref, []string{fetched.ID(), inCommit(t, fetched, "n")}, []string{ids[n], fmt.Sprint(n)})
		}
		for _, ref := range []string{"nope", "abcdef12", strings.Repeat("1", 40), "a b"} {
			_, err := Fetch(t.Context(), opts, url, ref)
			check.Error(t, err, ref)
		}
	})
}

func TestAnEmptyRemoteGetsItsFirstCommit(t *testing.T) {
	eachTransport(t, func(t *testing.T, repo *gitserver.Repo, url string, opts Options) {
		git(t, repo.Dir, "update-ref", "-d", "refs/heads/main")
		d, err := OpenRemote(t.Context(), opts, url, "main", Push)
		check.NoError(t, err)
		check.Equal(t, "the tip", promote(t, d, promotion()), repo.Tip(t, "main"))
		_, err = OpenRemote(t.Context(), opts, url+"x", "main", Push)
		check.Error(t, err, "cannot read "+url+"x")
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := Fetch(cancelled, opts, url, ""); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled fetch gave %v", err)
		}
	})
}

func TestARejectionKeepsTheServersWords(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{})
	repo.Hook(t, "pre-receive", `printf 'main needs a \033[2Jpull request\n' >&2; exit 1`)
	for _, address := range []string{repo.AuthURL, repo.SSHURL} {
		dir := gitserver.Clone(t, repo.Dir)
		git(t, dir, "remote", "set-url", "origin", address)
		before := snapshot(t, dir)
		d, err := find(t, dir, withEnv(server.Env())).OpenCurrent(t.Context(), Push)
		check.NoError(t, err)
		check.Equal(t, "the error", tryPromote(t.Context(), d, promotion()), error(&RejectedError{URL: StripCredentials(address), Branch: "main", Reason: "pre-receive hook declined\nmain needs a [2Jpull request"}))
		check.Equal(t, "the checkout", snapshot(t, dir), before)
	}
}

func basic(user, password string) string {
	return base64.StdEncoding.EncodeToString([]byte(user + ":" + password))
}

func TestHTTPCredentials(t *testing.T) {
	t.Parallel()
	const token = gitserver.Token
	server, repo := served(t, gitserver.Options{})
	host := strings.TrimSuffix(repo.URL, "/repo.git")
	header := func(password string) string {
		return fmt.Sprintf("[http %q]\nextraheader = AUTHORIZATION: Basic %s\n", host+"/", basic("header", password))
	}
	rewrite := func(password string) string {
		return fmt.Sprintf("[url %q]\ninsteadOf = %s\n", strings.Replace(host, "//", "//gitlab-ci-token:"+password+"@", 1), host)
	}
	runner := gitserver.TempDir(t)
	gitserver.Write(t, runner, files{"credentials.config": header(token)})
	for name, c := range map[string]struct {
		env             files
		origin, config  string
		user, complaint string
	}{
		"token":             {env: files{"RENDERGATE_GIT_TOKEN": token + "\n"}, user: "x-access-token"},
		"password":          {env: files{"RENDERGATE_GIT_USERNAME": "me", "RENDERGATE_GIT_PASSWORD": token}, user: "me"},
		"URL":               {origin: repo.AuthURL, user: gitserver.User},
		"URL's user":        {env: files{"RENDERGATE_GIT_TOKEN": token}, origin: strings.Replace(repo.URL, "//", "//kargo@", 1), user: "kargo"},
		"GitHub":            {env: files{"GITHUB_TOKEN": token, "GITHUB_SERVER_URL": host}, user: "x-access-token"},
		"header":            {env: files{"GITHUB_TOKEN": "other", "GITHUB_SERVER_URL": host}, config: header(token), user: "header"},
		"included header":   {config: "[includeIf \"gitdir:DIR/.git\"]\npath = " + runner + "/credentials.config\n", user: "header"},
		"token over header": {env: files{"RENDERGATE_GIT_TOKEN": token}, config: header("weaker"), user: "x-access-token"},
		"insteadOf":         {origin: "team:repo.git", config: fmt.Sprintf("[url %q]\ninsteadOf = team:\n", host+"/"), env: files{"RENDERGATE_GIT_TOKEN": token}, user: "x-access-token"},
		"insteadOf's login": {config: rewrite(token), user: "gitlab-ci-token"},
		"token over that":   {config: rewrite("job"), env: files{"RENDERGATE_GIT_TOKEN": token}, user: "x-access-token"},
		"password over it":  {config: rewrite("job"), env: files{"RENDERGATE_GIT_USERNAME": "me", "RENDERGATE_GIT_PASSWORD": token}, user: "me"},
		"URL over token":    {config: rewrite("job"), origin: repo.AuthURL, env: files{"RENDERGATE_GIT_TOKEN": "other"}, user: gitserver.User},
		"wrong insteadOf":   {config: rewrite("job"), complaint: "url.insteadOf, or set RENDERGATE_GIT_TOKEN"},
		"none":              {complaint: "set RENDERGATE_GIT_TOKEN"},
		"another GitHub":    {env: files{"GITHUB_TOKEN": token, "GITHUB_SERVER_URL": "https://git.example.com"}, complaint: "no credentials were sent"},
		"another's header":  {config: strings.Replace(header(token), host+"/", host+"/rep", 1), complaint: "no credentials were sent"},
		"wrong token":       {env: files{"RENDERGATE_GIT_TOKEN": token + "x"}, complaint: "check the credentials in RENDERGATE_GIT_TOKEN"},
		"wrong URL":         {origin: strings.Replace(repo.AuthURL, "@", "x@", 1), complaint: "check the credentials in the URL"},
		"malformed URL":     {origin: strings.Replace(repo.AuthURL, "@", "/%zz@", 1), complaint: "percent-encode"},
	} {
		dir := gitserver.Init(t)
		if c.origin == "" {
			c.origin = repo.URL
		}
		gitserver.Write(t, dir, files{".git/config": "[remote \"origin\"]\nurl = " + c.origin + "\n" + strings.Replace(c.config, "DIR", dir, 1)})
		d, err := find(t, dir, withEnv(c.env)).OpenBranch(t.Context(), "prod", Push)
		if c.complaint != "" {
			check.Error(t, err, c.complaint)
			continue
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		promote(t, d, writes(files{"by": name}))
		requests := server.Requests()
		check.Equal(t, name, requests[len(requests)-1].Authorization, "Basic "+basic(c.user, token))
	}
}

func TestTheTokenGoesOnlyToNamedHosts(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{Anonymous: true})
	named := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); strings.Contains(r.URL.Path, "echo") {
			http.Error(w, "no such token: "+password+" in "+r.Header.Get("Authorization"), http.StatusForbidden)
			return
		}
		http.Redirect(w, r, repo.URL+"/info/refs?"+r.URL.RawQuery, http.StatusFound)
	}))
	defer named.Close()
	withUser := strings.Replace(named.URL, "//", "//me:"+gitserver.Token+"@", 1) + "/moved.git"
	dir := gitserver.Init(t)
	git(t, dir, "remote", "add", "origin", withUser)
	git(t, dir, "config", "http.extraheader", "Authorization: Bearer "+gitserver.Token)
	opts := withEnv(server.Env())
	opts.Checkout = find(t, dir, opts)

	_, err := Fetch(t.Context(), opts, repo.URL, "")
	check.NoError(t, err)
	d, err := OpenRemote(t.Context(), opts, withUser, "main", Push)
	check.NoError(t, err)
	check.Equal(t, "a push after a redirect", promote(t, d, promotion()), repo.Tip(t, "main"))
	for _, request := range server.Requests() {
		check.Equal(t, "the credentials of "+request.Path, request.Authorization, "")
	}

	_, err = OpenRemote(t.Context(), opts, named.URL+"/echo.git", "main", Push)
	check.Error(t, err, "no such token: *** in Basic ***")

	start, refused := len(server.Requests()), errors.New("not on the list")
	var asked []string
	opts.Allow = func(address string) error {
		if asked = append(asked, address); address == repo.URL {
			return refused
		}
		return nil
	}
	if _, err = OpenRemote(t.Context(), opts, withUser, "main", Push); !errors.Is(err, refused) {
		t.Errorf("a refused redirect gave %v", err)
	}
	check.Equal(t, "what Allow saw", asked, []string{named.URL + "/moved.git", repo.URL})
	_, err = Fetch(t.Context(), opts, strings.Replace(repo.URL, "/repo", "/allowed/%2e%2e/repo", 1), "")
	check.Error(t, err, `no ".."`)
	check.Equal(t, "requests after the refusals", len(server.Requests()), start)

	parsed, _ := url.Parse(repo.URL)
	_, err = Fetch(t.Context(), withEnv(server.Env(), files{"RENDERGATE_GIT_HOSTS": "git.example.com, " + parsed.Host}), repo.URL, "")
	check.NoError(t, err)
	check.Equal(t, "the credentials for a listed host", server.Requests()[start].Authorization, "Basic "+basic("x-access-token", gitserver.Token))
}

func TestCertificatesAreChecked(t *testing.T) {
	t.Parallel()
	server, repo := served(t, gitserver.Options{TLS: true})
	_, err := OpenRemote(t.Context(), Options{}, repo.AuthURL, "main", ReadOnly)
	check.Error(t, err, "certificate", "GIT_SSL_CAINFO")
	_, err = OpenRemote(t.Context(), withEnv(files{"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.sslCAInfo", "GIT_CONFIG_VALUE_0": server.CAFile}), repo.AuthURL, "main", ReadOnly)
	check.NoError(t, err)
	_, err = OpenRemote(t.Context(), withEnv(files{"RENDERGATE_CA_CERT": server.CAFile}), repo.AuthURL, "main", ReadOnly)
	check.NoError(t, err)
}

func serveAgent(t *testing.T, key string) string {
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "agent")
	check.NoError(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	check.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close(); _ = os.RemoveAll(dir) })
	private, err := ssh.ParseRawPrivateKey([]byte(key))
	check.NoError(t, err)
	keyring := agent.NewKeyring()
	check.NoError(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(keyring, client); _ = client.Close() }()
		}
	}()
	return listener.Addr().String()
}

func TestSSHCredentials(t *testing.T) {
	t.Parallel()
	const key, hosts = "RENDERGATE_SSH_KEY", "RENDERGATE_SSH_KNOWN_HOSTS"
	server, repo := served(t, gitserver.Options{})
	stranger, strangersKey := gitserver.NewKey(t)
	address, _ := url.Parse(repo.SSHURL)
	home := t.TempDir()
	gitserver.Write(t, home, files{
		".ssh/id_ed25519": server.SSHKey, ".ssh/known_hosts": server.KnownHosts,
		".ssh/config": "Match user nobody\n  Port 1\nHost localhost\n  HostName 127.0.0.1\n  Port " + address.Port() + "\n",
	})
	command := func(text string) files {
		return files{key: "", hosts: "", "RUNNER_TEMP": home + "/.ssh", "GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.sshCommand", "GIT_CONFIG_VALUE_0": text}
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for name, c := range map[string]struct {
		env            files
		url, complaint string
	}{
		"base64":           {env: files{key: encode(server.SSHKey), hosts: encode(server.KnownHosts)}},
		"agent":            {env: files{key: "", "SSH_AUTH_SOCK": serveAgent(t, server.SSHKey)}},
		"files, alias":     {env: files{key: "", hosts: "", "HOME": home}, url: "git@localhost:repo.git"},
		"actions/checkout": {env: command(`"/usr/bin/ssh" -i "$RUNNER_TEMP/id_ed25519" -o StrictHostKeyChecking=yes -o CheckHostIP=no -o "UserKnownHostsFile=$RUNNER_TEMP/known_hosts"`)},
		"joined flags":     {env: command(`ssh -oidentityfile=${RUNNER_TEMP}/id_ed25519 -o "UserKnownHostsFile $RUNNER_TEMP/none $RUNNER_TEMP/known_hosts"`)},
		"GIT_SSH_COMMAND":  {env: files{key: "", "GIT_SSH_COMMAND": "ssh -i" + home + "/.ssh/id_ed25519"}},
		"no checking":      {env: command(`ssh -i $RUNNER_TEMP/id_ed25519 -o StrictHostKeyChecking=no`), complaint: "is unknown"},
		"broken command":   {env: command(`ssh -i "$RUNNER_TEMP/id_ed25519`), complaint: "there is no SSH key"},
		"no key":           {env: files{key: ""}, complaint: "set RENDERGATE_SSH_KEY"},
		"wrong key":        {env: files{key: strangersKey}, complaint: "accepted no key"},
		"not a key":        {env: files{key: gitserver.Token}, complaint: "must hold a private key"},
		"unknown host":     {env: files{hosts: "git.example.com " + string(ssh.MarshalAuthorizedKey(stranger.PublicKey()))}, complaint: "is unknown"},
		"changed host":     {env: files{hosts: strings.Fields(server.KnownHosts)[0] + " " + string(ssh.MarshalAuthorizedKey(stranger.PublicKey()))}, complaint: "not the known one"},
		"missing":          {url: repo.SSHURL + "x", complaint: "does not appear to be a git repository"},
	} {
		if c.url == "" {
			c.url = repo.SSHURL
		}
		d, err := OpenRemote(t.Context(), withEnv(server.Env(), c.env), c.url, "main", Push)
		if c.complaint != "" {
			check.Error(t, err, c.complaint)
			continue
		}
		check.NoError(t, err)
		check.Equal(t, name, promote(t, d, writes(files{"by": name})), repo.Tip(t, "main"))
	}
}
