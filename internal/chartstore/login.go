package chartstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/rendergate/rendergate/internal/transfer"
)

const (
	hostVariable        = "RENDERGATE_CHART_HOST"
	usernameVariable    = "RENDERGATE_CHART_USERNAME"
	passwordVariable    = "RENDERGATE_CHART_PASSWORD"
	credentialsVariable = "RENDERGATE_CHART_CREDENTIALS"

	dockerHub     = "docker.io"
	helperTimeout = 30 * time.Second
)

// A login with no origin is anonymous.
type login struct {
	auth.Credential
	origin string
	// notes tell of helpers that gave no answer.
	notes []string
}

func passwordLogin(username, password, origin string) login {
	return login{Credential: auth.Credential{Username: username, Password: password}, origin: origin}
}

type hostLogin struct {
	// host is as the user wrote it: a host, or a URL.
	host string
	login
}

// serves is false over plain HTTP for a host that is written with https://.
func serves(written string, address *url.URL) bool {
	scheme, rest, hasScheme := strings.Cut(strings.ToLower(strings.TrimSpace(written)), "://")
	if !hasScheme {
		scheme, rest = "", scheme
	}
	host, _, _ := strings.Cut(rest, "/")
	host = transfer.Host(&url.URL{Scheme: address.Scheme, Host: host})
	return registryName(host) == registryName(transfer.Host(address)) && (scheme != "https" || address.Scheme == "https")
}

func registryName(host string) string {
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return dockerHub
	}
	return host
}

func loginFor(logins []hostLogin, address *url.URL) (login, bool) {
	for _, each := range logins {
		if serves(each.host, address) {
			return each.login, true
		}
	}
	return login{}, false
}

func environmentLogins(getenv func(string) string) (logins []hostLogin, err error) {
	// A value from a file or a Secret often ends in a newline.
	username, password := strings.TrimRight(getenv(usernameVariable), "\r\n"), strings.TrimRight(getenv(passwordVariable), "\r\n")
	switch {
	case username == "" && password == "":
	case getenv(hostVariable) == "":
		return nil, fmt.Errorf("%s and %s need %s, the one host that they may be sent to; set it", usernameVariable, passwordVariable, hostVariable)
	case username == "" || password == "":
		return nil, fmt.Errorf("only one of %s and %s is set; set both", usernameVariable, passwordVariable)
	default:
		logins = append(logins, hostLogin{getenv(hostVariable), passwordLogin(username, password, usernameVariable+" and "+passwordVariable)})
	}
	text := []byte(strings.TrimSpace(getenv(credentialsVariable)))
	if len(text) == 0 {
		return logins, nil
	}
	if decoded, err := base64.StdEncoding.DecodeString(string(text)); err == nil {
		text = decoded
	}
	config, err := parseDockerConfig(text, credentialsVariable)
	if err != nil || len(config.logins) == 0 {
		return nil, fmt.Errorf(`%s must hold a Docker config.json with logins, plain or in base64: {"auths": {"HOST": {"username": "...", "password": "..."}}}`, credentialsVariable)
	}
	return append(logins, config.logins...), nil
}

// explicit gives the login in a repository's URL, else the environment's.
func (s *settings) explicit(repository, target *url.URL) (login, bool) {
	if repository.User != nil && transfer.SameOrigin(repository, target) {
		password, _ := repository.User.Password()
		return passwordLogin(repository.User.Username(), password, "the repository's URL"), true
	}
	return loginFor(s.environment, target)
}

// forRepository gives the login for one request on an HTTP repository's behalf.
func (s *settings) forRepository(repository *url.URL, request *http.Request) login {
	if found, isFound := s.explicit(repository, request.URL); isFound {
		return found
	}
	isRedirect := request.Response != nil
	for _, entry := range s.entriesFor(repository) {
		if entry.Username != "" && entry.Password != "" && (transfer.SameOrigin(repository, request.URL) || entry.PassCredentialsAll && !isRedirect) {
			return passwordLogin(entry.Username, entry.Password, entry.file)
		}
	}
	return login{}
}

func (s *settings) forRegistry(ctx context.Context, address *url.URL) login {
	if found, isFound := s.explicit(address, address); isFound {
		return found
	}
	var notes []string
	for _, config := range s.configs {
		if helper := config.helperFor(address); helper != "" {
			found, err := login{}, errors.New("a configHome may not run programs")
			if config.mayRunHelpers {
				found, err = askHelper(ctx, s.getenv("PATH"), helper, address.Host)
			}
			if err == nil {
				return found
			}
			notes = append(notes, fmt.Sprintf("%s names the credential helper %q, but %v", config.origin, helper, err))
		}
		if found, isFound := loginFor(config.logins, address); isFound {
			return found
		}
	}
	return login{notes: notes}
}

func (s *settings) explainRefusal(sent login, files []string) string {
	if sent.origin != "" {
		return "it refused the credentials from " + sent.origin + "; check that they are current and may read this chart"
	}
	variables := hostVariable + " (with " + usernameVariable + " and " + passwordVariable + ")"
	if s.getenv(hostVariable) != "" {
		variables = hostVariable + " (which names another host, port or scheme)"
	}
	places := append([]string{variables, credentialsVariable}, files...)
	return strings.Join(append([]string{"found no credentials for that host in " + strings.Join(places, ", ")}, sent.notes...), "; ") + "; add them to one of these"
}

// A dockerConfig is Docker's config.json, or Helm's file of the same format.
type dockerConfig struct {
	origin        string
	logins        []hostLogin
	store         string
	helpers       map[string]string
	mayRunHelpers bool
}

func parseDockerConfig(text []byte, origin string) (*dockerConfig, error) {
	var parsed struct {
		Auths map[string]struct {
			Auth                                             string
			Username, Password, IdentityToken, RegistryToken string
		}
		CredsStore  string
		CredHelpers map[string]string
	}
	if err := json.Unmarshal(text, &parsed); err != nil && len(bytes.TrimSpace(text)) > 0 {
		return nil, err
	}
	config := &dockerConfig{origin: origin, store: parsed.CredsStore, helpers: parsed.CredHelpers}
	for _, host := range slices.Sorted(maps.Keys(parsed.Auths)) {
		entry := parsed.Auths[host]
		if pair, err := base64.StdEncoding.DecodeString(entry.Auth); err == nil && len(pair) > 0 {
			entry.Username, entry.Password, _ = strings.Cut(string(pair), ":")
		}
		found := passwordLogin(entry.Username, entry.Password, origin)
		found.RefreshToken, found.AccessToken = entry.IdentityToken, entry.RegistryToken
		if found.Credential != auth.EmptyCredential {
			config.logins = append(config.logins, hostLogin{host, found})
		}
	}
	return config, nil
}

func (c *dockerConfig) helperFor(address *url.URL) string {
	return cmp.Or(c.helpers[helperKey(address.Host)], c.helpers[address.Host], c.store)
}

// helperKey is the name under which `docker login` files a registry.
func helperKey(host string) string {
	if registryName(host) == dockerHub {
		return "https://index.docker.io/v1/"
	}
	return host
}

// askHelper speaks Docker's credential helper protocol. The registry library's
// version would read this process's PATH and write to its stderr.
func askHelper(ctx context.Context, searchPath, helper, host string) (login, error) {
	name := "docker-credential-" + helper
	for _, dir := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(dir) || filepath.Base(name) != name {
			continue
		}
		program, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		return runHelper(ctx, program, host)
	}
	return login{}, errors.New("it is not on PATH")
}

func runHelper(ctx context.Context, program, host string) (login, error) {
	ctx, cancel := context.WithTimeout(ctx, helperTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "get")
	command.Stdin, command.WaitDelay = strings.NewReader(helperKey(host)), time.Second
	output, err := command.Output()
	var answer struct{ Username, Secret string }
	if err != nil || json.Unmarshal(output, &answer) != nil || answer.Secret == "" {
		return login{}, errors.New("it gave none for this host")
	}
	if answer.Username == "<token>" {
		return login{Credential: auth.Credential{RefreshToken: answer.Secret}, origin: filepath.Base(program)}, nil
	}
	return passwordLogin(answer.Username, answer.Secret, filepath.Base(program)), nil
}
