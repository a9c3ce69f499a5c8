package transport

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git/config"
)

// credentials decides what each HTTP request of one repository carries.
type credentials struct {
	opts    Options
	config  *config.Config
	address *url.URL
	// isRewritten says that the login in address comes from git's insteadOf, not from the user's URL.
	isRewritten bool
}

// trusts reports whether the user named target's host.
func (c credentials) trusts(target *url.URL) bool {
	named := c.opts.Trusted
	if !c.opts.DistrustOrigin {
		named = slices.Concat(named, []string{c.config.Origin(), c.config.Get("remote", "origin", "pushurl")})
	}
	for _, address := range named {
		parsed, err := ParseAddress(c.config.Rewrite(address, "insteadof"), "")
		if err != nil {
			continue
		}
		if parsed.Scheme == "ssh" {
			parsed = &url.URL{Scheme: "https", Host: parsed.Hostname()}
		}
		if config.Site(parsed) == config.Site(target) {
			return true
		}
	}
	for _, host := range strings.Fields(strings.ReplaceAll(c.opts.env("RENDERGATE_GIT_HOSTS"), ",", " ")) {
		if !strings.Contains(host, "://") {
			// Unless the entry says so, a token never crosses a network in clear.
			scheme := "https"
			if target.Hostname() == "localhost" || net.ParseIP(target.Hostname()).IsLoopback() {
				scheme = target.Scheme
			}
			host = scheme + "://" + host
		}
		if sameSite(host, target) {
			return true
		}
	}
	return false
}

func sameSite(address string, target *url.URL) bool {
	parsed, err := url.Parse(address)
	return err == nil && config.Site(parsed) == config.Site(target)
}

// header gives the headers for target, and says where their credential came from.
func (c credentials) header(target *url.URL) (header http.Header, from string) {
	trusted := c.trusts(target)
	header = http.Header{}
	for _, s := range c.config.Settings {
		if s.Section != "http" || s.Key != "extraheader" {
			continue
		}
		if applies := s.Subsection == "" && trusted || config.InScope(s.Subsection, target); !applies {
			continue
		}
		if name, value, ok := strings.Cut(s.Value, ":"); ok {
			header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		} else if s.Value == "" {
			clear(header)
		}
	}
	var inURL *url.Userinfo
	if config.Site(target) == config.Site(c.address) {
		inURL = c.address.User
	}
	token, password := strings.TrimSpace(c.opts.env("RENDERGATE_GIT_TOKEN")), c.opts.env("RENDERGATE_GIT_PASSWORD")
	github := c.opts.env("GITHUB_TOKEN")
	urlPassword, _ := inURL.Password()
	hasOwnLogin := trusted && (token != "" || password != "")
	if hasOwnLogin && c.isRewritten && urlPassword != "" {
		// GitLab's runner puts its job token there, which may not push.
		inURL, urlPassword = nil, ""
	}
	const tokenUser = "x-access-token"
	user := cmp.Or(c.opts.env("RENDERGATE_GIT_USERNAME"), inURL.Username(), tokenUser)
	switch {
	case urlPassword != "" && c.isRewritten:
		user, password, from = inURL.Username(), urlPassword, "git's url.insteadOf, or set RENDERGATE_GIT_TOKEN"
	case urlPassword != "":
		user, password, from = inURL.Username(), urlPassword, "the URL"
	case trusted && token != "":
		password, from = token, "RENDERGATE_GIT_TOKEN"
	case trusted && password != "":
		from = "RENDERGATE_GIT_USERNAME and RENDERGATE_GIT_PASSWORD"
	case header.Get("Authorization") != "":
		return header, "git's http.extraheader"
	case github != "" && sameSite(c.opts.env("GITHUB_SERVER_URL"), target):
		user, password, from = tokenUser, github, "GITHUB_TOKEN"
	case inURL.Username() != "":
		user, password, from = inURL.Username(), "", "the URL"
	default:
		return header, ""
	}
	header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
	return header, from
}

// secretsIn lists what a server that echoes the header could give away.
func secretsIn(header http.Header) []string {
	var secrets []string
	for _, values := range header {
		value := values[0][strings.LastIndex(values[0], " ")+1:]
		secrets = append(secrets, value)
		if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
			user, password, _ := strings.Cut(string(decoded), ":")
			if password == "" || password == "x-oauth-basic" {
				password = user
			}
			secrets = append(secrets, password)
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < 4 })
}
