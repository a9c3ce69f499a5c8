package server

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/rendergate/rendergate/internal/options"
)

// caller is one bearer token and what it may do.
type caller struct {
	Name      string `yaml:"name"`
	TokenEnv  string `yaml:"tokenEnv"`
	TokenFile string `yaml:"tokenFile"`

	Grants   grants   `yaml:",inline"`
	Clusters []string `yaml:"clusters"`

	// Credentials are keyed by the options' names, such as gitToken.
	Credentials map[string]secretRef `yaml:"credentials"`
	Secrets     *secretsPolicy       `yaml:"secrets"`
	PlainHTTP   bool                 `yaml:"plainHttp"`

	tokenHash    [sha256.Size]byte
	isTokenShort bool
}

// secretRef says where a value is. Value suits those that are not secret, such
// as a user name.
type secretRef struct {
	Env   string `yaml:"env"`
	File  string `yaml:"file"`
	Value string `yaml:"value"`
}

const shortToken = 16

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

func (c *caller) complete(file *config, dir string, getenv func(string) string) error {
	if err := cmp.Or(checkName(c.Name), c.readToken(dir, getenv), c.Grants.check()); err != nil {
		return err
	}
	for _, name := range c.Clusters {
		if file.cluster(name) == nil {
			return fmt.Errorf("there is no cluster %q; add it under clusters", name)
		}
	}
	var known []string
	for _, option := range options.All() {
		if option.Credential != "" {
			known = append(known, option.Key)
		}
	}
	for key, ref := range c.Credentials {
		if !slices.Contains(known, key) {
			return fmt.Errorf("unknown credential %.32q; the credentials are %s", key, strings.Join(known, ", "))
		}
		resolve(dir, &ref.File)
		c.Credentials[key] = ref
	}
	if _, err := c.readCredentials(getenv); err != nil {
		return err
	}
	if c.Secrets == nil {
		c.Secrets = &file.Secrets
		return nil
	}
	return c.Secrets.complete(dir)
}

func (c *caller) readToken(dir string, getenv func(string) string) error {
	if (c.TokenEnv == "") == (c.TokenFile == "") {
		return errors.New("set either tokenEnv or tokenFile; the server does not start without a token")
	}
	resolve(dir, &c.TokenFile)
	token, err := secretRef{Env: c.TokenEnv, File: c.TokenFile}.read(getenv)
	if err != nil {
		return fmt.Errorf("token: %w", err)
	}
	if token = strings.TrimSpace(token); strings.ContainsFunc(token, unicode.IsSpace) {
		return errors.New("the token holds a blank or a line break; use one word, as from `openssl rand -hex 32`")
	}
	c.tokenHash, c.isTokenShort = sha256.Sum256([]byte(token)), len(token) < shortToken
	return nil
}

// readCredentials runs for each job, so that a rotated file needs no restart.
func (c *caller) readCredentials(getenv func(string) string) (map[string]any, error) {
	credentials := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(c.Credentials)) {
		value, err := c.Credentials[key].read(getenv)
		if err != nil {
			return nil, fmt.Errorf("credentials.%s: %w", key, err)
		}
		credentials[key] = value
	}
	if _, err := options.Decode(credentials, options.Stages, options.Step); err != nil {
		return nil, fmt.Errorf("credentials.%w", err)
	}
	return credentials, nil
}

func (r secretRef) read(getenv func(string) string) (string, error) {
	value, where := r.Value, "value is empty"
	switch all := r.Env + r.File + r.Value; {
	case all == "" || all != cmp.Or(r.Env, r.File, r.Value):
		return "", errors.New("set exactly one of env, file and value")
	case r.Env != "" && variableName.MatchString(r.Env):
		value, where = getenv(r.Env), "the variable "+r.Env+" is not set, or empty"
	case r.Env != "":
		// It may be the secret itself, written where its name belongs.
		value, where = getenv(r.Env), "the variable is not set, or empty"
	case r.File != "":
		data, err := os.ReadFile(r.File)
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("cannot read the file: %w; correct the path, or mount it", pathError.Err)
		}
		value, where = string(data), "the file "+r.File+" is empty"
	}
	if strings.TrimSpace(value) == "" {
		return "", errors.New(where)
	}
	return value, nil
}

// authenticate gives the caller whose token an Authorization header holds, or
// nil. Its time depends neither on which token matches nor on how nearly.
func (c *config) authenticate(header string) *caller {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return nil
	}
	hash := sha256.Sum256([]byte(strings.TrimSpace(token)))
	var found *caller
	for _, entry := range c.Callers {
		if subtle.ConstantTimeCompare(hash[:], entry.tokenHash[:]) == 1 {
			found = entry
		}
	}
	return found
}
