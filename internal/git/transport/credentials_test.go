package transport

import (
	"net/url"
	"testing"

	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestWhichSitesAreTrusted(t *testing.T) {
	t.Parallel()
	c := credentials{opts: Options{Getenv: gitserver.Getenv(map[string]string{"RENDERGATE_GIT_HOSTS": "listed.example"})}, config: &config.Config{}}
	c.opts.Trusted = []string{"https://Named.example/a.git", "git@ssh.example:a.git"}
	for address, want := range map[string]bool{
		"https://named.example:443/b": true, "https://ssh.example/b": true, "https://listed.example/b": true,
		"http://named.example/a.git": false, "https://named.example:8443/a.git": false, "https://sub.named.example/": false, "http://listed.example/": false,
	} {
		parsed, _ := url.Parse(address)
		check.Equal(t, address, c.trusts(parsed), want)
	}
}

func TestStripCredentials(t *testing.T) {
	t.Parallel()
	for address, want := range map[string]string{
		"https://me:secret@host/a.git":    "https://host/a.git",
		"https://secret@host:8443/a@b":    "https://host:8443/a@b",
		"https://me:secret@host/a@b":      "https://host/a@b",
		"https://me:se@cret@host/a.git":   "https://host/a.git",
		"https://me:se/cr#et@host/a.git":  "https://host/a.git",
		"https://me:/secret@host/a.git":   "https://host/a.git",
		"https://host/a.git?token=secret": "https://host/a.git",
		"https://host/a@b":                "https://host/a@b",
		"ssh://git:secret@host/a.git":     "ssh://git@host/a.git",
		"me:secret@host:a.git":            "host:a.git",
		"git@host:a@b.git":                "git@host:a@b.git",
		"/srv/a:b@c.git":                  "/srv/a:b@c.git",
	} {
		check.Equal(t, address, StripCredentials(address), want)
	}
}
