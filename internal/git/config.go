package git

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// setting is one line of git's configuration. Section and key are in lower case.
type setting struct{ section, subsection, key, value string }

// config is git's configuration, weakest setting first.
type config struct {
	settings []setting
	home     string
	// xdg is git's folder under XDG_CONFIG_HOME, or "".
	xdg string
	git *gitDir
}

// loadConfig reads the user's configuration, and the repository's if git is not nil.
func loadConfig(opts Options, git *gitDir) (*config, error) {
	c := &config{home: opts.env("HOME"), git: git}
	if c.home == "" {
		c.home = opts.env("USERPROFILE")
	}
	var files []string
	if opts.env("GIT_CONFIG_NOSYSTEM") == "" {
		files = append(files, opts.env("GIT_CONFIG_SYSTEM"))
	}
	if base := opts.env("XDG_CONFIG_HOME"); base != "" {
		c.xdg = filepath.Join(base, "git")
	} else {
		c.xdg = under(c.home, ".config/git")
	}
	if global := opts.env("GIT_CONFIG_GLOBAL"); global != "" {
		files = append(files, global)
	} else {
		files = append(files, under(c.xdg, "config"), under(c.home, ".gitconfig"))
	}
	if git != nil {
		own := &config{home: c.home, git: git}
		local := filepath.Join(git.common, "config")
		if err := own.read(local, 0); err != nil {
			return nil, err
		}
		files = append(files, under(own.kargoHome(), ".gitconfig"), local)
		if own.isTrue("extensions", "", "worktreeconfig") {
			files = append(files, filepath.Join(git.own, "config.worktree"))
		}
	}
	for _, file := range files {
		if err := c.read(file, 0); err != nil {
			return nil, err
		}
	}
	c.readEnvironment(opts)
	return c, nil
}

// under gives "" for no folder, so that an unset HOME never means the current one.
func under(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}

// kargoHome is the HOME that Kargo gives git for this clone.
func (c *config) kargoHome() string { return c.get("kargo", "", "repohomedir") }

func (c *config) readEnvironment(opts Options) {
	count, _ := strconv.Atoi(opts.env("GIT_CONFIG_COUNT"))
	for i := range min(count, 1000) {
		name := opts.env("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		first, last := strings.Index(name, "."), strings.LastIndex(name, ".")
		if first < 0 {
			continue
		}
		c.settings = append(c.settings, setting{
			strings.ToLower(name[:first]), name[min(first+1, last):last], strings.ToLower(name[last+1:]),
			opts.env("GIT_CONFIG_VALUE_" + strconv.Itoa(i)),
		})
	}
}

func (c *config) read(file string, depth int) error {
	data, err := os.ReadFile(file)
	// A container's user often has a HOME that it cannot enter.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot read git's configuration: %w", err)
	}
	if depth > 10 {
		return fmt.Errorf("git's configuration %s includes itself; remove that include", file)
	}
	settings, err := parseConfig(data)
	if err != nil {
		return fmt.Errorf("cannot read git's configuration %s: %w; correct it", file, err)
	}
	for _, s := range settings {
		c.settings = append(c.settings, s)
		if s.key == "path" && (s.section == "include" || s.section == "includeif" && c.holds(s.subsection, file)) {
			included := c.expand(s.value)
			if included != "" && !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(file), included)
			}
			if err := c.read(included, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// holds evaluates the condition of an includeIf in file.
func (c *config) holds(condition, file string) bool {
	if c.git == nil {
		return false
	}
	kind, glob, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	switch kind {
	case "onbranch":
		ref, _, _ := c.git.head()
		return matchGlob(glob, strings.TrimPrefix(ref, branchPrefix))
	case "gitdir", "gitdir/i":
		if rest, ok := strings.CutPrefix(glob, "./"); ok {
			glob = filepath.Join(resolved(filepath.Dir(file)), rest)
		} else if rest, ok := strings.CutPrefix(glob, "~/"); ok {
			glob = under(resolved(c.home), rest)
		} else if !filepath.IsAbs(glob) {
			glob = "**/" + glob
		}
		glob, dir := filepath.ToSlash(glob), filepath.ToSlash(c.git.own)
		if kind == "gitdir/i" {
			glob, dir = strings.ToLower(glob), strings.ToLower(dir)
		}
		return matchGlob(glob, dir)
	}
	return false
}

// resolved follows links where it can.
func resolved(dir string) string {
	if target, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		return target
	}
	return dir
}

func (c *config) expand(file string) string {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return under(c.home, rest)
	}
	return file
}

func (c *config) all(section, subsection, key string) []string {
	var values []string
	for _, s := range c.settings {
		if s.section == section && s.subsection == subsection && s.key == key {
			values = append(values, s.value)
		}
	}
	return values
}

func (c *config) get(section, subsection, key string) string {
	if values := c.all(section, subsection, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

func (c *config) isTrue(section, subsection, key string) bool {
	switch strings.ToLower(c.get(section, subsection, key)) {
	case "true", "yes", "on", "1":
		return true
	}
	return false
}

// userFile gives the file that core.KEY names, or git's default for it.
func (c *config) userFile(key, name string) string {
	if file := c.get("core", "", key); file != "" {
		return c.expand(file)
	}
	return under(c.xdg, name)
}

// origin is the address as configured, credentials included.
func (c *config) origin() string {
	if urls := c.all("remote", "origin", "url"); len(urls) > 0 {
		return urls[0]
	}
	return ""
}

// rewrite applies the longest matching url.BASE.KEY, where key is insteadof or pushinsteadof.
func (c *config) rewrite(address, key string) string {
	result, longest := address, 0
	for _, s := range c.settings {
		if s.section == "url" && s.key == key && len(s.value) > longest && strings.HasPrefix(address, s.value) {
			result, longest = s.subsection+address[len(s.value):], len(s.value)
		}
	}
	return result
}

// http gives the most specific http.KEY for an address.
func (c *config) http(address *url.URL, key string) string {
	value, longest := "", 0
	for _, s := range c.settings {
		if s.section == "http" && s.key == key && len(s.subsection) >= longest && (s.subsection == "" || inScope(s.subsection, address)) {
			value, longest = s.value, len(s.subsection)
		}
	}
	return value
}

// inScope reports whether the URL of an http.URL.KEY setting covers address.
func inScope(scope string, address *url.URL) bool {
	parsed, err := url.Parse(scope)
	if err != nil {
		return false
	}
	// As in git, a "*" stands for one label of the host's name.
	labels := func(u *url.URL) string { return strings.ReplaceAll(site(u), ".", "/") }
	matches, _ := path.Match(labels(parsed), labels(address))
	return (matches || site(parsed) == site(address)) && strings.HasPrefix(address.Path+"/", strings.TrimSuffix(parsed.Path, "/")+"/")
}
