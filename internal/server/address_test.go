package server

import (
	"strings"
	"testing"
)

func TestRepositoryPatterns(t *testing.T) {
	const shop = "https://git.example.com/shop/*"
	for _, c := range []struct {
		pattern, url string
		want         bool
	}{
		{shop, "https://git.example.com/shop/web", true},
		{shop, "https://git.example.com/shop/web.git/", true},
		{shop, "HTTPS://GIT.Example.com:443/shop/web.git", true},
		{shop, "https://git.example.com/shop/my%20web", true},
		{shop, "https://git.example.com/Shop/web", false},
		{shop, "http://git.example.com/shop/web", false},
		{shop, "http://git.example.com:443/shop/web", false},
		{shop, "https://git.example.com:8443/shop/web", false},
		{shop, "https://git.example.com.other.invalid/shop/web", false},
		{shop, "https://git.example.com@other.invalid/shop/web", false},
		{shop, "https://user@git.example.com/shop/web", false},
		{shop, "https://other.invalid/git.example.com/shop/web", false},
		{shop, `https://other.invalid\@git.example.com/shop/web`, false},
		{shop, "https://other.invalid#@git.example.com/shop/web", false},
		{shop, "https://git.example.com/shop", false},
		{shop, "https://git.example.com/shop/", false},
		{shop, "https://git.example.com/shop/.git", false},
		{shop, "https://git.example.com/shopping/web", false},
		{shop, "https://git.example.com/shop/team/web", false},
		{shop, "https://git.example.com/shop/*", false},
		{shop, "https://git.example.com/shop/web?x=1", false},
		{shop, "https://git.example.com/shop/web#main", false},
		{shop + "*", "https://git.example.com/shop/team/web", true},
		{shop + "*", "https://git.example.com/shop/../bank/web", false},
		{shop + "*", "https://git.example.com/shop/%2e%2e/bank/web", false},
		{shop + "*", "https://git.example.com/shop/%252e%252e/bank/web", false},
		{shop + "*", "https://git.example.com/shop/..;/bank/web", false},
		{shop + "*", "https://git.example.com/shop/x%2Fy", false},
		{shop + "*", "https://git.example.com/shop/..%5cbank", false},
		{shop + "*", "https://git.example.com/shop//web", false},
		{"https://git.example.com/shop/web.git", "https://git.example.com/shop/web", true},
		{"https://git.example.com/shop/web", "https://git.example.com/shop/web2", false},
		{"https://*.example.com/shop/*", "https://git.example.com/shop/web", true},
		{"https://*.example.com/shop/*", "https://a.b.example.com/shop/web", false},
		{"https://*.example.com/shop/*", "https://other.invalid/.example.com/shop/web", false},
		{"https://k.example.com/*", "https://\u212a.example.com/web", false},
		{"https://*.0.0.1/*", "https://127.0.0.1/web", false},
		{"http://[::1]:8080/*", "http://[::1]:8080/web", true},
		{"git@git.example.com:shop/*", "git@git.example.com:shop/web.git", true},
		{"git@git.example.com:shop/*", "ssh://git@git.example.com/shop/web.git", true},
		{"git@git.example.com:shop/*", "root@git.example.com:shop/web.git", false},
		{"git@git.example.com:shop/**", "git@git.example.com:shop/../bank", false},
		{"git@git.example.com:shop/*", "ssh://git:word@git.example.com/shop/web", false},
		{shop, "file:///shop/web", false},
		{shop, "/shop/web", false},
	} {
		g := grants{Sources: []string{c.pattern}}
		if err := g.check(); err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		if err := g.allowSource(c.url); (err == nil) != c.want {
			t.Errorf("%s against %s: allowed should be %v, got %v", c.url, c.pattern, c.want, err)
		}
	}
}

func TestHostPatterns(t *testing.T) {
	g := grants{Hosts: []string{"charts.example.com", "*.cdn.example.com", "registry.example.com:5000"}}
	for url, want := range map[string]bool{
		"https://charts.example.com/index.yaml":          true,
		"http://Charts.Example.com:80/a/../b":            true,
		"git@charts.example.com:bases/web":               true,
		"https://eu.cdn.example.com/blob":                true,
		"https://registry.example.com:5000/v2/":          true,
		"https://registry.example.com/v2/":               false,
		"https://charts.example.com:8443/":               false,
		"https://cdn.example.com/":                       false,
		"https://a.b.cdn.example.com/":                   false,
		"https://charts.example.com:word@other.invalid/": false,
		"file://charts.example.com/etc":                  false,
		"../charts.example.com":                          false,
	} {
		err := g.allowHost(url)
		if (err == nil) != want || err != nil && strings.Contains(err.Error(), "word") {
			t.Errorf("%s: allowed should be %v, got %v", url, want, err)
		}
	}
}

func TestBranchesBelongToTheirRepository(t *testing.T) {
	g := grants{Destinations: []destination{
		{"https://git.example.com/web", []string{"stage/*"}},
		{"https://git.example.com/docs", []string{"main"}},
	}}
	for branch, want := range map[string]bool{"stage/prod": true, "main": false, "stage/a/b": false, "stage/..": false, "stage": false} {
		if err := g.allowDestination("https://git.example.com/web", branch); (err == nil) != want {
			t.Errorf("%s: allowed should be %v, got %v", branch, want, err)
		}
	}
}
