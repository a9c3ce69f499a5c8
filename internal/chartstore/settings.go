package chartstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/transfer"
)

// A helmHome is a Helm configuration folder that the source names. The source is
// not trusted: it reads nothing outside the root, and runs nothing. With no dir,
// it stands for the user's own files.
type helmHome struct {
	root source.Root
	dir  string
}

// shared is the same for all stages, and during is for one stage's reads.
func (h helmHome) shared() helmHome { return helmHome{h.root.Shared(), h.dir} }
func (h helmHome) during(ctx context.Context) helmHome {
	return helmHome{h.root.Shared().During(ctx), h.dir}
}

func (h helmHome) read(path string) ([]byte, error) {
	if h.dir == "" {
		return os.ReadFile(path)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.dir, path)
	}
	return h.root.ReadFile(path, source.MaxConfig)
}

func (h helmHome) warnings() []string {
	if h.dir == "" {
		return nil
	}
	_, err := h.root.Resolve(h.dir)
	if _, isOutside := errors.AsType[*source.OutsideError](err); isOutside {
		return []string{"helmGlobals.configHome is not read: " + err.Error()}
	}
	return nil
}

// settings are the logins and repositories that are known, strongest first.
type settings struct {
	getenv      func(string) string
	environment []hostLogin
	entries     []repositoryEntry
	configs     []*dockerConfig
	// repositoryFiles and registryFiles say where was looked, and what was amiss.
	repositoryFiles, registryFiles []string
}

type repositoryEntry struct {
	*knownRepository
	home helmHome
	file string
}

func (p *puller) settingsFor(ctx context.Context, home helmHome) (*settings, error) {
	return p.settings.Do(ctx, home.shared(), func() (*settings, error) {
		home := home.during(ctx)
		read, err := readSettings(p.Getenv, home)
		return read, cmp.Or(home.root.Failure(), err)
	})
}

func readSettings(getenv func(string) string, home helmHome) (*settings, error) {
	s := &settings{getenv: getenv}
	var err error
	if s.environment, err = environmentLogins(getenv); err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	s.addRepositories(home, below(home.dir, "repositories.yaml"))
	s.addRegistries(home, below(home.dir, "registry", "config.json"))

	own := cmp.Or(getenv("HELM_CONFIG_HOME"), below(userFolder(getenv, "XDG_CONFIG_HOME", ".config", "Preferences", "APPDATA"), "helm"))
	s.addRepositories(helmHome{}, cmp.Or(getenv("HELM_REPOSITORY_CONFIG"), below(own, "repositories.yaml")))
	s.addRegistries(helmHome{}, cmp.Or(getenv("HELM_REGISTRY_CONFIG"), below(own, "registry", "config.json")))
	docker := cmp.Or(getenv("DOCKER_CONFIG"), below(cmp.Or(getenv("HOME"), getenv("USERPROFILE")), ".docker"))
	s.addRegistries(helmHome{}, below(docker, "config.json"))
	return s, nil
}

// below joins a path, unless its start is unknown.
func below(dir string, names ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.Join(names...))
}

// userFolder gives a per-user folder by each system's custom, or "".
func userFolder(getenv func(string) string, variable, onUnix, onMac, windowsVariable string) string {
	switch {
	case getenv(variable) != "":
		return getenv(variable)
	case runtime.GOOS == "windows":
		return getenv(windowsVariable)
	case runtime.GOOS == "darwin":
		return below(getenv("HOME"), "Library", onMac)
	}
	return below(getenv("HOME"), onUnix)
}

// readSettingsFile says how it went, for a message. A broken file must not stop
// a pull that needs no login, and a parser's error could quote a password.
func readSettingsFile(home helmHome, path string, parse func([]byte) error) string {
	data, err := home.read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path + " (no such file)"
	case err != nil:
		return fmt.Sprintf("%s (%v)", path, cause(err))
	}
	if data, err = source.Text(path, data); err != nil || parse(data) != nil {
		return path + " (malformed)"
	}
	return path
}

func (s *settings) addRepositories(home helmHome, path string) {
	if path == "" {
		return
	}
	s.repositoryFiles = append(s.repositoryFiles, readSettingsFile(home, path, func(data []byte) error {
		var parsed struct{ Repositories []knownRepository }
		if err := yaml.Unmarshal(data, &parsed); err != nil {
			return err
		}
		for _, entry := range parsed.Repositories {
			s.entries = append(s.entries, repositoryEntry{&entry, home, path})
		}
		return nil
	}))
}

func (s *settings) addRegistries(home helmHome, path string) {
	if path == "" {
		return
	}
	s.registryFiles = append(s.registryFiles, readSettingsFile(home, path, func(data []byte) error {
		config, err := parseDockerConfig(data, path)
		if err == nil {
			config.mayRunHelpers = home.dir == ""
			s.configs = append(s.configs, config)
		}
		return err
	}))
}

// entriesFor gives the entries of repositories.yaml for one repository.
func (s *settings) entriesFor(address *url.URL) (found []repositoryEntry) {
	for _, entry := range s.entries {
		if listed, err := url.Parse(entry.URL); err == nil && transfer.SameOrigin(listed, address) && strings.TrimRight(listed.Path, "/") == address.Path {
			found = append(found, entry)
		}
	}
	return found
}

func (s *settings) tls(ctx context.Context, address *url.URL) (result transfer.TLS, err error) {
	for _, entry := range s.entriesFor(address) {
		read := func(field, path string) (data []byte) {
			if path != "" && err == nil {
				if data, err = entry.home.during(ctx).read(path); err != nil {
					err = fault.Errorf(fault.Options, "%s: cannot read the %s of %s: %w", entry.file, field, entry.Name, err)
				}
			}
			return data
		}
		if entry.CAFile != "" || entry.CertFile != "" || entry.InsecureSkipTLSVerify {
			result = transfer.TLS{
				CA: read("caFile", entry.CAFile), Certificate: read("certFile", entry.CertFile), Key: read("keyFile", entry.KeyFile),
				Insecure: entry.InsecureSkipTLSVerify,
			}
			break
		}
	}
	return result, err
}

func (p *puller) expandAlias(ctx context.Context, home helmHome, alias string) (string, error) {
	known, err := p.settingsFor(ctx, home)
	if err != nil {
		return "", err
	}
	for _, entry := range known.entries {
		if entry.Name == alias {
			return entry.URL, nil
		}
	}
	return "", fmt.Errorf("no repository is named %q in %s; write its URL instead, or run `helm repo add`",
		alias, cmp.Or(strings.Join(known.repositoryFiles, ", "), "Helm's repositories.yaml (there is no home folder)"))
}
