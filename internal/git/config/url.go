package config

import (
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
)

// Origin is the address as configured, credentials included.
func (c *Config) Origin() string {
	if urls := c.All("remote", "origin", "url"); len(urls) > 0 {
		return urls[0]
	}
	return ""
}

// Rewrite applies the longest matching url.BASE.KEY, where key is insteadof or pushinsteadof.
func (c *Config) Rewrite(address, key string) string {
	result, longest := address, 0
	for _, s := range c.Settings {
		if s.Section == "url" && s.Key == key && len(s.Value) > longest && strings.HasPrefix(address, s.Value) {
			result, longest = s.Subsection+address[len(s.Value):], len(s.Value)
		}
	}
	return result
}

// SuppliesLogin reports whether a rewritten address has its login from a url.BASE.
func (c *Config) SuppliesLogin(address string) bool {
	return slices.ContainsFunc(c.Settings, func(s Setting) bool {
		return s.Section == "url" && strings.Contains(s.Subsection, "@") && strings.HasPrefix(address, s.Subsection)
	})
}

// PushAddress applies url.BASE.pushInsteadOf, or else insteadOf.
func (c *Config) PushAddress(address string) string {
	if rewritten := c.Rewrite(address, "pushinsteadof"); rewritten != address {
		return rewritten
	}
	return c.Rewrite(address, "insteadof")
}

// HTTP gives the most specific http.KEY for an address.
func (c *Config) HTTP(address *url.URL, key string) string {
	value, longest := "", 0
	for _, s := range c.Settings {
		if s.Section == "http" && s.Key == key && len(s.Subsection) >= longest && (s.Subsection == "" || InScope(s.Subsection, address)) {
			value, longest = s.Value, len(s.Subsection)
		}
	}
	return value
}

// InScope reports whether the URL of an http.URL.KEY setting covers address.
func InScope(scope string, address *url.URL) bool {
	parsed, err := url.Parse(scope)
	if err != nil {
		return false
	}
	// As in git, a "*" stands for one label of the host's name.
	labels := func(u *url.URL) string { return strings.ReplaceAll(Site(u), ".", "/") }
	matches, _ := path.Match(labels(parsed), labels(address))
	return (matches || Site(parsed) == Site(address)) && strings.HasPrefix(address.Path+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}

// Site is the scheme, host and port, which together decide who gets a credential.
func Site(address *url.URL) string {
	port := address.Port()
	if port == "" {
		port = map[string]string{"http": "80", "https": "443"}[address.Scheme]
	}
	return address.Scheme + "://" + net.JoinHostPort(strings.ToLower(address.Hostname()), port)
}
