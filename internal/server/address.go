package server

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// address is a URL taken apart, so that no part of a pattern can match text
// from another part of the URL. Its errors never quote the URL.
type address struct {
	scheme string
	// user is the SSH account.
	user string
	// host is in lower case, and port is the scheme's own if the URL has none.
	host, port string
	// path is decoded, and has no outer slashes and no .git.
	path string
}

var (
	scpLike  = regexp.MustCompile(`^([\w.-]+@)?([\w.*-]+|\[[0-9a-fA-F:]+\]):/?([^/].*)$`)
	hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*$`)

	errNotRemote   = errors.New("must be an https://, http:// or ssh:// URL, or of the form git@host:path")
	errCredentials = errors.New("must hold no user name or password; the server's file supplies credentials")
	errOddPath     = errors.New("must have a plain path, with no query, no empty, . or .. part, and no encoded separator")
)

func defaultPort(scheme string) string {
	return map[string]string{"https": "443", "http": "80", "ssh": "22"}[scheme]
}

// parseHost reads all of a URL but its path.
func parseHost(text string) (address, *url.URL, error) {
	if parts := scpLike.FindStringSubmatch(text); parts != nil && !strings.Contains(text, "://") {
		if strings.Contains(parts[3], "@") {
			return address{}, nil, errCredentials
		}
		text = "ssh://" + parts[1] + parts[2] + "/" + parts[3]
	}
	parsed, err := url.Parse(text)
	if err != nil || defaultPort(parsed.Scheme) == "" {
		return address{}, nil, errNotRemote
	}
	host := parsed.Hostname()
	// Lowering comes after this check, because it turns the Kelvin sign into k.
	isASCII := !strings.ContainsFunc(host, func(r rune) bool { return r > unicode.MaxASCII })
	host = strings.ToLower(host)
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), defaultPort(parsed.Scheme)), 10, 16)
	if err != nil || !isASCII || !hostName.MatchString(host) && net.ParseIP(host) == nil {
		return address{}, nil, errNotRemote
	}
	return address{scheme: parsed.Scheme, host: host, port: strconv.FormatUint(port, 10)}, parsed, nil
}

// parseRepoPattern reads a repository's URL, which may hold wildcards. It
// refuses every path that a git server could read differently than we do.
func parseRepoPattern(text string) (address, error) {
	repo, parsed, err := parseHost(text)
	if err != nil {
		return address{}, err
	}
	if _, hasPassword := parsed.User.Password(); hasPassword || parsed.User != nil && repo.scheme != "ssh" {
		return address{}, errCredentials
	}
	repo.user = parsed.User.Username()
	if strings.ContainsAny(text, "?#") || strings.Contains(strings.ToLower(text), "%2f") {
		return address{}, errOddPath
	}
	whole := strings.TrimSuffix(strings.TrimPrefix(parsed.Path, "/"), "/")
	repo.path = strings.TrimSuffix(whole, ".git")
	for part := range strings.SplitSeq(repo.path, "/") {
		if strings.Trim(part, ". ") == "" || strings.ContainsAny(part, `\%;?#'"[]{}`) || strings.ContainsFunc(part, unicode.IsControl) {
			return address{}, errOddPath
		}
	}
	return repo, nil
}

func parseRepo(text string) (address, error) {
	if strings.Contains(text, "*") {
		return address{}, errors.New("must name one repository, without *")
	}
	return parseRepoPattern(text)
}

// String is the same for all spellings of one repository.
func (a address) String() string {
	return a.scheme + "://" + a.hostAndPort() + "/" + a.path
}

func (a address) hostAndPort() string {
	return strings.TrimSuffix(net.JoinHostPort(a.host, a.port), ":"+defaultPort(a.scheme))
}

func matchRepo(pattern string, repo address) bool {
	want, err := parseRepoPattern(pattern)
	return err == nil && want.scheme == repo.scheme && want.user == repo.user && want.port == repo.port &&
		matchHostName(want.host, repo.host) && matchGlob(want.path, repo.path)
}

// matchHost compares with HOST or HOST:PORT. Without a port, the pattern takes
// only the scheme's own.
func matchHost(pattern string, target address) bool {
	want, err := parseHostPattern(pattern, target.scheme)
	return err == nil && want.port == target.port && matchHostName(want.host, target.host)
}

func parseHostPattern(pattern, scheme string) (address, error) {
	host, _, err := parseHost(scheme + "://" + pattern)
	if err != nil || strings.ContainsAny(pattern, "/@?#") {
		return address{}, errors.New("must be HOST, *.DOMAIN or either with :PORT, and have no scheme or path")
	}
	return host, nil
}

// matchHostName lets a leading * stand for exactly one label of a name.
func matchHostName(pattern, host string) bool {
	domain, isWild := strings.CutPrefix(pattern, "*.")
	if !isWild {
		return pattern == host
	}
	label, rest, _ := strings.Cut(host, ".")
	return rest == domain && label != "*" && net.ParseIP(host) == nil
}

// matchGlob lets * match within one part of a path, and ** any number of parts.
func matchGlob(pattern, name string) bool {
	return path.Clean(name) == name && doublestar.MatchUnvalidated(pattern, name)
}
