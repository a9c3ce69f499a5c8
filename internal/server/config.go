package server

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/rendergate/rendergate/internal/source"
)

// config is the server's file, which docs/server.md describes.
type config struct {
	TLS      *tlsFiles `yaml:"tls"`
	WorkDir  string    `yaml:"workDir"`
	CacheDir string    `yaml:"cacheDir"`
	Limits   limits    `yaml:"limits"`
	// Secrets holds for the callers that have none of their own.
	Secrets  secretsPolicy `yaml:"secrets"`
	Clusters []*cluster    `yaml:"clusters"`
	Callers  []*caller     `yaml:"callers"`
}

type limits struct {
	Workers int `yaml:"workers"`
	// Queue counts for each caller, so that none can fill another's.
	Queue      int           `yaml:"queue"`
	Timeout    time.Duration `yaml:"timeout"`
	Memory     string        `yaml:"memory"`
	Results    int           `yaml:"results"`
	KeepChecks time.Duration `yaml:"keepChecks"`
	Drain      time.Duration `yaml:"drain"`

	memoryBytes int64
}

type cluster struct {
	Name       string  `yaml:"name"`
	Kubeconfig string  `yaml:"kubeconfig"`
	Context    string  `yaml:"context"`
	InCluster  bool    `yaml:"inCluster"`
	Snapshot   string  `yaml:"snapshot"`
	Offline    bool    `yaml:"offline"`
	QPS        float64 `yaml:"qps"`
	// Env names the server's variables that the kubeconfig's credential plugin needs.
	Env []string `yaml:"env"`
}

const minMemoryBytes = 64 << 20

var (
	// Names become folder names and metric labels.
	plainName    = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)
	unknownField = regexp.MustCompile(`line (\d+): field ([\w-]{0,32}).* not found in type`)
)

// loadConfig reads and checks the file, and the tokens that it names. Relative
// paths in it start at its folder.
func loadConfig(name string, getenv func(string) string) (*config, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the server's file: %w; check --server-config", err)
	}
	c, err := parseConfig(name, data)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	if err := c.complete(dir, getenv); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return c, nil
}

func parseConfig(name string, data []byte) (*config, error) {
	text, err := source.Text(name, data)
	if err != nil {
		return nil, err
	}
	documents, err := source.ParseYAML(name, text)
	if err != nil {
		return nil, err
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("%s holds %d YAML documents; join them into one", name, len(documents))
	}
	c := &config{Limits: limits{
		Workers: runtime.GOMAXPROCS(0), Queue: 50, Timeout: 10 * time.Minute, Memory: "1Gi",
		Results: 1000, KeepChecks: 2 * time.Minute, Drain: time.Minute,
	}}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(c); err != nil && !errors.Is(err, io.EOF) {
		if field := unknownField.FindStringSubmatch(err.Error()); field != nil {
			return nil, fmt.Errorf("%s:%s: unknown field %q; docs/server.md lists the fields", name, field[1], field[2])
		}
		return nil, source.YAMLError(name, source.Document{Text: text, Line: 1}, err)
	}
	return c, nil
}

func (c *config) complete(dir string, getenv func(string) string) error {
	if slices.Contains(c.Callers, nil) || slices.Contains(c.Clusters, nil) {
		return errors.New("callers or clusters has an empty entry; remove it")
	}
	if len(c.Callers) == 0 {
		return errors.New("there is no caller, and the server does not start without a token; add one under callers, with tokenEnv or tokenFile")
	}
	resolve(dir, &c.WorkDir, &c.CacheDir)
	if c.TLS != nil {
		resolve(dir, &c.TLS.CertFile, &c.TLS.KeyFile)
	}
	if err := cmp.Or(c.Limits.complete(), c.Secrets.complete(dir)); err != nil {
		return err
	}
	for _, entry := range c.Clusters {
		if err := entry.complete(dir); err != nil {
			return fmt.Errorf("cluster %q: %w", entry.Name, err)
		}
		if c.cluster(entry.Name) != entry {
			return fmt.Errorf("two clusters are called %q; rename one", entry.Name)
		}
	}
	for i, entry := range c.Callers {
		if err := entry.complete(c, dir, getenv); err != nil {
			return fmt.Errorf("caller %q: %w", entry.Name, err)
		}
		for _, earlier := range c.Callers[:i] {
			if earlier.Name == entry.Name {
				return fmt.Errorf("two callers are called %q; rename one", entry.Name)
			}
			if earlier.tokenHash == entry.tokenHash {
				return fmt.Errorf("callers %q and %q have the same token; give each its own", earlier.Name, entry.Name)
			}
		}
	}
	return nil
}

// resolve makes paths absolute, because jobs run in other folders.
func resolve(dir string, paths ...*string) {
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
}

func (c *config) cluster(name string) *cluster {
	for _, entry := range c.Clusters {
		if entry.Name == name {
			return entry
		}
	}
	return nil
}

func (l *limits) complete() error {
	quantity, err := resource.ParseQuantity(l.Memory)
	if l.memoryBytes = quantity.Value(); err != nil || l.memoryBytes < minMemoryBytes {
		return errors.New("limits.memory must be 64Mi or more, written like 512Mi or 2Gi")
	}
	switch {
	case l.Workers < 1, l.Queue < 1, l.Results < 1:
		return errors.New("limits.workers, limits.queue and limits.results must be 1 or more")
	case l.Timeout <= 0, l.KeepChecks <= 0, l.Drain <= 0:
		return errors.New("limits.timeout, limits.keepChecks and limits.drain must be above zero, written like 90s or 5m")
	}
	return nil
}

func checkName(name string) error {
	if !isPlainName(name) {
		return errors.New("name must be up to 63 lower-case letters, digits, dots, dashes and underscores, and start with a letter or digit")
	}
	return nil
}

func (c *cluster) complete(dir string) error {
	if err := checkName(c.Name); err != nil {
		return err
	}
	ways := slices.DeleteFunc([]bool{c.Kubeconfig != "", c.InCluster, c.Snapshot != "", c.Offline}, func(isSet bool) bool { return !isSet })
	switch {
	case len(ways) != 1:
		return errors.New("set exactly one of kubeconfig, inCluster, snapshot and offline")
	case c.Context != "" && c.Kubeconfig == "":
		return errors.New("context needs a kubeconfig")
	case strings.Contains(c.Kubeconfig, "\n"):
		return errors.New("kubeconfig must be a file's path, not its content")
	case strings.Contains(c.Kubeconfig+c.Context+c.Snapshot, "{"):
		return errors.New("a placeholder would let a stage's name choose the cluster; give each cluster an entry of its own")
	case c.QPS < 0:
		return errors.New("qps must be 0 or more")
	}
	resolve(dir, &c.Kubeconfig, &c.Snapshot)
	if path := cmp.Or(c.Kubeconfig, c.Snapshot); path != "" {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("%w; correct the path, or mount it", err)
		}
	}
	return nil
}

// isPlainName counts for itself, because a bounded pattern slows every start of the program.
func isPlainName(name string) bool { return len(name) <= 63 && plainName.MatchString(name) }
