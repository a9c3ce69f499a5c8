package transport

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// StripCredentials gives a repository's URL as messages and locks may show it:
// with no password, and for HTTP with no user name or query either, since both
// can be tokens. It takes malformed URLs, scp-like addresses and paths too.
func StripCredentials(address string) string {
	scheme, rest, ok := strings.Cut(address, "://")
	if !ok {
		// "user:password@host:path" is no valid address, but people write it.
		if at := strings.LastIndex(address, "@"); at > 0 && !filepath.IsAbs(address) {
			if user, _, ok := strings.Cut(address[:at], ":"); ok && !strings.ContainsAny(user, "@/") {
				return address[at+1:]
			}
		}
		return address
	}
	authority := rest
	// A password with an unescaped "/", "?" or "#" seems to end the host early.
	if end := strings.IndexAny(rest, "/?#"); end >= 0 && !strings.HasSuffix(rest[:end], ":") {
		if _, err := url.Parse(address); err == nil {
			authority = rest[:end]
		}
	}
	user := ""
	if at := strings.LastIndex(authority, "@"); at >= 0 {
		if strings.Contains(strings.ToLower(scheme), "ssh") {
			name, _, _ := strings.Cut(rest[:at], ":")
			user = name + "@"
		}
		rest = rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + user + rest
}

// ParseAddress reads any of git's forms of address. A relative path starts at base.
func ParseAddress(address, base string) (*url.URL, error) {
	shown := StripCredentials(address)
	if !strings.Contains(address, "://") {
		host, path, scpLike := strings.Cut(address, ":")
		if !scpLike || strings.ContainsAny(host, `/\`) || filepath.VolumeName(address) != "" {
			if !filepath.IsAbs(address) {
				address = filepath.Join(base, address)
			}
			absolute, err := filepath.Abs(address)
			return &url.URL{Scheme: "file", Path: absolute}, err
		}
		if shown != address || strings.HasPrefix(path, ":") {
			return nil, fmt.Errorf("%q is not a repository address; write https://HOST/PATH or USER@HOST:PATH", shown)
		}
		parsed := &url.URL{Scheme: "ssh", Host: host, Path: path}
		if at := strings.LastIndex(host, "@"); at >= 0 {
			parsed.User, parsed.Host = url.User(host[:at]), host[at+1:]
		}
		return parsed, checkPath(parsed, shown)
	}
	parsed, err := url.Parse(address)
	if err != nil { // Its text holds the URL, password and all.
		return nil, fmt.Errorf("%q is not a valid URL; check it, and percent-encode any password in it", shown)
	}
	switch parsed.Scheme {
	case "file":
		return parsed, nil
	case "ssh", "git+ssh", "ssh+git":
		parsed.Scheme = "ssh"
		if strings.HasPrefix(parsed.Path, "/~") {
			parsed.Path = parsed.Path[1:]
		}
	case "http", "https":
	default:
		return nil, fmt.Errorf("cannot reach %s: use an https, http, ssh or file URL", shown)
	}
	return parsed, checkPath(parsed, shown)
}

// checkPath refuses what would reach another repository than Allow was shown,
// or be read as an option by the server's git.
func checkPath(address *url.URL, shown string) error {
	if address.Hostname() == "" || strings.HasPrefix(address.Path, "-") || slices.Contains(strings.Split(address.Path, "/"), "..") {
		return fmt.Errorf(`%q is not a repository address: it needs a host, and a path with no ".." or leading "-"`, shown)
	}
	return nil
}
