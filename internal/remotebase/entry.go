package remotebase

import (
	"cmp"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A gitEntry is an entry read as Kustomize reads a repository's URL. Its parser
// is not exported.
type gitEntry struct {
	// repo may hold credentials.
	repo, subpath, ref string
	// timeout is 0 unless the entry sets one.
	timeout    time.Duration
	submodules bool
}

// IsRemote reports whether Kustomize would fetch an entry that is not on disk.
func IsRemote(entry string) bool {
	_, isGit := parseGit(entry)
	return isGit || isWeb(entry)
}

func isWeb(entry string) bool {
	address, err := url.Parse(entry)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https")
}

var entryStart = regexp.MustCompile(`^(?i:git::)?((?i:ssh|https|http|file)://)?([a-zA-Z][a-zA-Z0-9-]*@)?((?i:github\.com)[/:])?`)

func parseGit(entry string) (result gitEntry, isGit bool) {
	address, query, _ := strings.Cut(entry, "?")
	host, rest := cutHost(address)
	if host == "" {
		return gitEntry{}, false
	}
	repoPath, subpath := cutRepository(rest, host == "file://")
	if cleaned := path.Clean(strings.TrimPrefix(subpath, "/")); repoPath == "" || cleaned == ".." || strings.HasPrefix(cleaned, "../") {
		return gitEntry{}, false
	}
	result = gitEntry{repo: host + repoPath, subpath: path.Clean("/" + subpath)[1:], submodules: true}
	settings, err := url.ParseQuery(query)
	if err != nil {
		return result, true
	}
	result.ref = cmp.Or(settings.Get("ref"), settings.Get("version"))
	if wanted, err := strconv.ParseBool(settings.Get("submodules")); err == nil {
		result.submodules = wanted
	}
	for _, unit := range []string{"", "s"} {
		if timeout, err := time.ParseDuration(settings.Get("timeout") + unit); err == nil && timeout > 0 {
			result.timeout = timeout
			break
		}
	}
	return result, true
}

// cutHost gives all that comes before the repository's path, separator
// included, or "" if the address is not one for git.
func cutHost(address string) (host, rest string) {
	start := entryStart.FindStringSubmatch(address)
	scheme, user, github := strings.ToLower(start[1]), start[2], start[3]
	rest = address[len(start[0])-len(github):]
	separators := "/"
	switch {
	case filepath.IsAbs(address), scheme == "" && user == "" && github == "":
		return "", ""
	case scheme == "file://":
		return scheme, user + rest
	case scheme == "":
		separators = "/:"
	}
	end := strings.IndexAny(rest, separators) + 1
	host, rest = rest[:end], rest[end:]
	switch {
	case end == 0:
		return "", ""
	case github == "":
		return scheme + user + host, rest
	case scheme == "ssh://" || user != "":
		return user + "github.com:", rest
	}
	return "https://github.com/", rest
}

// cutRepository splits at the first marker that applies, else after owner/name.
func cutRepository(whole string, isLocal bool) (repoPath, subpath string) {
	if before, after, isAzure := strings.Cut(whole, "_git/"); isAzure {
		name, subpath, _ := strings.Cut(after, "/")
		return before + "_git/" + name, subpath
	}
	if before, after, isMarked := strings.Cut(whole, "//"); isMarked {
		return before, after
	}
	if before, after, isMarked := strings.Cut(whole, ".git"); isMarked {
		return before + ".git", after
	}
	if isLocal {
		return whole, ""
	}
	segments := strings.Split(whole, "/")
	if len(segments) < 2 {
		return "", ""
	}
	return strings.Join(segments[:2], "/"), strings.Join(segments[2:], "/")
}

// originPath is the subpath in an origin annotation. For a repository's root,
// Kustomize's placeholder for the clone's folder shows there.
func (e gitEntry) originPath() string { return cmp.Or(e.subpath, "notCloned") }

var userInfo = regexp.MustCompile(`^((?i:git::)?)(?:((?i:https?)://)[^/]*@|((?i:ssh)://[^/:@]*):[^/]*(@))`)

// Redact gives an entry as Base.URL has it: with no password, no user name for
// HTTP, and only those query parameters that are known not to be tokens.
func Redact(entry string) string {
	address, query, _ := strings.Cut(userInfo.ReplaceAllString(entry, "$1$2$3$4"), "?")
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme && strings.Contains(entry, "@") {
		// A password with an unescaped slash or question mark reads as a host and port.
		host, _, _ := strings.Cut(rest, "/")
		if _, err := url.Parse("//" + host); err != nil {
			return address[:len(address)-len(rest)] + "..."
		}
	}
	kept := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "=")
		return !slices.Contains([]string{"ref", "version", "timeout", "submodules"}, name)
	})
	if len(kept) == 0 {
		return address
	}
	return address + "?" + strings.Join(kept, "&")
}
