// Package config reads git's configuration as git does: the user's, the
// repository's, the files that they include, and the environment's.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/repopath"
)

// Setting is one line of git's configuration. Section and key are in lower case.
type Setting struct{ Section, Subsection, Key, Value string }

// Config is git's configuration, weakest setting first.
type Config struct {
	Settings []Setting
	Home     string
	// xdg is git's folder under XDG_CONFIG_HOME, or "".
	xdg string
	git *Repository
}

// Repository is what the configuration needs to know of one.
type Repository struct {
	// Own has HEAD; Common has the rest. They differ in a linked worktree.
	Own, Common string
	// Branch gives the short name of the current branch.
	Branch func() string
}

// Load reads the user's configuration, and the repository's if git is not nil.
func Load(getenv func(string) string, git *Repository) (*Config, error) {
	c := &Config{Home: getenv("HOME"), git: git}
	if c.Home == "" {
		c.Home = getenv("USERPROFILE")
	}
	var files []string
	if getenv("GIT_CONFIG_NOSYSTEM") == "" {
		files = append(files, getenv("GIT_CONFIG_SYSTEM"))
	}
	if base := getenv("XDG_CONFIG_HOME"); base != "" {
		c.xdg = filepath.Join(base, "git")
	} else {
		c.xdg = disk.Under(c.Home, ".config/git")
	}
	if global := getenv("GIT_CONFIG_GLOBAL"); global != "" {
		files = append(files, global)
	} else {
		files = append(files, disk.Under(c.xdg, "config"), disk.Under(c.Home, ".gitconfig"))
	}
	if git != nil {
		own := &Config{Home: c.Home, git: git}
		local := filepath.Join(git.Common, "config")
		if err := own.read(local, 0); err != nil {
			return nil, err
		}
		files = append(files, disk.Under(own.KargoHome(), ".gitconfig"), local)
		if own.IsTrue("extensions", "", "worktreeconfig") {
			files = append(files, filepath.Join(git.Own, "config.worktree"))
		}
	}
	for _, file := range files {
		if err := c.read(file, 0); err != nil {
			return nil, err
		}
	}
	c.readEnvironment(getenv)
	return c, nil
}

// IsBare reports whether the repository in a folder has no work tree of its own.
func IsBare(common string) bool {
	// A sparse worktree moves core.bare into the main one's own file.
	main := &Config{}
	_ = main.read(filepath.Join(common, "config"), 0)
	_ = main.read(filepath.Join(common, "config.worktree"), 0)
	return main.IsTrue("core", "", "bare")
}

// KargoHome is the HOME that Kargo gives git for this clone.
func (c *Config) KargoHome() string { return c.Get("kargo", "", "repohomedir") }

func (c *Config) readEnvironment(getenv func(string) string) {
	count, _ := strconv.Atoi(getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, 1000) {
		name := getenv("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		first, last := strings.Index(name, "."), strings.LastIndex(name, ".")
		if first < 0 {
			continue
		}
		c.Settings = append(c.Settings, Setting{
			strings.ToLower(name[:first]), name[min(first+1, last):last], strings.ToLower(name[last+1:]),
			getenv("GIT_CONFIG_VALUE_" + strconv.Itoa(i)),
		})
	}
}

func (c *Config) read(file string, depth int) error {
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
	settings, err := Parse(data)
	if err != nil {
		return fmt.Errorf("cannot read git's configuration %s: %w; correct it", file, err)
	}
	for _, s := range settings {
		c.Settings = append(c.Settings, s)
		if s.Key == "path" && (s.Section == "include" || s.Section == "includeif" && c.holds(s.Subsection, file)) {
			included := c.Expand(s.Value)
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
func (c *Config) holds(condition, file string) bool {
	if c.git == nil {
		return false
	}
	kind, glob, _ := strings.Cut(condition, ":")
	if strings.HasSuffix(glob, "/") {
		glob += "**"
	}
	switch kind {
	case "onbranch":
		return repopath.Match(glob, c.git.Branch())
	case "gitdir", "gitdir/i":
		if rest, ok := strings.CutPrefix(glob, "./"); ok {
			glob = filepath.Join(disk.Resolved(filepath.Dir(file)), rest)
		} else if rest, ok := strings.CutPrefix(glob, "~/"); ok {
			glob = disk.Under(disk.Resolved(c.Home), rest)
		} else if !filepath.IsAbs(glob) {
			glob = "**/" + glob
		}
		glob, dir := filepath.ToSlash(glob), filepath.ToSlash(c.git.Own)
		if kind == "gitdir/i" {
			glob, dir = strings.ToLower(glob), strings.ToLower(dir)
		}
		return repopath.Match(glob, dir)
	}
	return false
}

// Expand replaces a leading "~/" with the user's home.
func (c *Config) Expand(file string) string {
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		return disk.Under(c.Home, rest)
	}
	return file
}

// All gives every value of a key, weakest first. Section and key are in lower case.
func (c *Config) All(section, subsection, key string) []string {
	var values []string
	for _, s := range c.Settings {
		if s.Section == section && s.Subsection == subsection && s.Key == key {
			values = append(values, s.Value)
		}
	}
	return values
}

// Get gives the strongest value of a key, or "".
func (c *Config) Get(section, subsection, key string) string {
	if values := c.All(section, subsection, key); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// IsTrue gives false for a key that is not set.
func (c *Config) IsTrue(section, subsection, key string) bool {
	switch strings.ToLower(c.Get(section, subsection, key)) {
	case "true", "yes", "on", "1":
		return true
	}
	return false
}

// UserFile gives the file that core.KEY names, or git's default for it.
func (c *Config) UserFile(key, name string) string {
	if file := c.Get("core", "", key); file != "" {
		return c.Expand(file)
	}
	return disk.Under(c.xdg, name)
}
