package server

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
)

// grants are the places that a caller may reach. The server checks a request
// against them, and the job checks each URL that it meets on the way.
type grants struct {
	Sources      []string      `yaml:"sources"`
	Destinations []destination `yaml:"destinations"`
	Hosts        []string      `yaml:"hosts"`
}

type destination struct {
	Repo     string   `yaml:"repo"`
	Branches []string `yaml:"branches"`
}

const askForGrant = "the server's operator can add it"

func (g grants) check() error {
	for i, pattern := range g.Sources {
		if _, err := parseRepoPattern(pattern); err != nil {
			return fmt.Errorf("sources[%d] %w", i, err)
		}
	}
	for i, entry := range g.Destinations {
		if _, err := parseRepoPattern(entry.Repo); err != nil {
			return fmt.Errorf("destinations[%d].repo %w", i, err)
		}
		isBad := func(pattern string) bool { return pattern == "" || !doublestar.ValidatePattern(pattern) }
		if len(entry.Branches) == 0 || slices.ContainsFunc(entry.Branches, isBad) {
			return fmt.Errorf(`destinations[%d].branches must list names or patterns, such as "stage/*", or "**" for all`, i)
		}
	}
	for i, pattern := range g.Hosts {
		if _, err := parseHostPattern(pattern, "https"); err != nil {
			return fmt.Errorf("hosts[%d] %w", i, err)
		}
	}
	return nil
}

func (g grants) allowSource(url string) error {
	repo, err := parseRepo(url)
	if err != nil {
		return fmt.Errorf("a source repository %w", err)
	}
	if !slices.ContainsFunc(g.Sources, func(pattern string) bool { return matchRepo(pattern, repo) }) {
		return fmt.Errorf("repository %s is not among this caller's sources; %s", repo, askForGrant)
	}
	return nil
}

// allowDestination needs each branch to be granted for this very repository.
func (g grants) allowDestination(url string, branches ...string) error {
	repo, err := parseRepo(url)
	if err != nil {
		return fmt.Errorf("a destination repository %w", err)
	}
	var patterns []string
	for _, entry := range g.Destinations {
		if matchRepo(entry.Repo, repo) {
			patterns = append(patterns, entry.Branches...)
		}
	}
	if len(patterns) == 0 {
		return fmt.Errorf("repository %s is not among this caller's destinations; %s", repo, askForGrant)
	}
	for _, branch := range branches {
		if !slices.ContainsFunc(patterns, func(pattern string) bool { return matchGlob(pattern, branch) }) {
			return fmt.Errorf("branch %q of %s is not among this caller's destinations; %s", branch, repo, askForGrant)
		}
	}
	return nil
}

func (g grants) allowHost(url string) error {
	target, _, err := parseHost(url)
	if err != nil {
		return fmt.Errorf("on a server, a chart repository or remote base %w", err)
	}
	if !slices.ContainsFunc(g.Hosts, func(pattern string) bool { return matchHost(pattern, target) }) {
		return fmt.Errorf("host %s is not among this caller's hosts; %s", target.hostAndPort(), askForGrant)
	}
	return nil
}

// secretsPolicy bounds what a caller, and the repository that it controls, may
// do with secret material.
type secretsPolicy struct {
	// Policy applies where the request names none.
	Policy     string   `yaml:"policy"`
	Weakest    string   `yaml:"weakest"`
	Recipients []string `yaml:"recipients"`
	// Certificate is a path. Each job reads it, so a renewed one needs no restart.
	Certificate string `yaml:"certificate"`
}

func (p *secretsPolicy) complete(dir string) error {
	p.Policy = cmp.Or(p.Policy, settings.Refuse)
	p.Weakest = cmp.Or(p.Weakest, p.Policy)
	recipients, err := sops.ParseRecipients(p.Recipients)
	if err != nil {
		return fmt.Errorf("secrets.recipients: %w", err)
	}
	p.Recipients = recipients.Strings()
	switch usual := settings.Strength(p.Policy); {
	case usual < 0, settings.Strength(p.Weakest) < 0:
		return errors.New("secrets.policy and secrets.weakest must be refuse, sealed, sops or plain")
	case usual < settings.Strength(p.Weakest):
		return errors.New("secrets.policy is weaker than secrets.weakest; change one of them")
	case settings.Encrypts(p.Weakest) && len(p.Recipients) == 0:
		return fmt.Errorf("%s needs secrets.recipients, or a caller could encrypt the cluster's secrets for its own key", p.Weakest)
	case p.Certificate == "" && p.Weakest != settings.Plain && (p.Policy == settings.Sealed || p.Weakest == settings.Sealed):
		return errors.New("sealed needs secrets.certificate, or a caller could seal the cluster's secrets for its own key")
	case p.Certificate == "":
		return nil
	}
	resolve(dir, &p.Certificate)
	text, err := os.ReadFile(p.Certificate)
	if err != nil {
		return fmt.Errorf("secrets.certificate cannot be read: %w; %s", err, sealed.FetchAgain)
	}
	if _, err := sealed.ParseCertificate(string(text)); err != nil {
		return fmt.Errorf("secrets.certificate %w", err)
	}
	return nil
}

// allow checks what a request asks for. Either may be empty.
func (p *secretsPolicy) allow(policy string, recipients []string) error {
	if policy != "" && settings.Strength(policy) < settings.Strength(p.Weakest) {
		return fmt.Errorf("secrets: %s is weaker than %s, the weakest policy that this caller may use; leave it out", policy, p.Weakest)
	}
	// A caller that may commit secrets in clear gains nothing by choosing the key.
	if len(recipients) == 0 || p.Weakest == settings.Plain && len(p.Recipients) == 0 {
		return nil
	}
	if asked, err := sops.ParseRecipients(recipients); err != nil || !slices.Equal(asked.Strings(), p.Recipients) {
		return errors.New("ageRecipient: the server's file chooses this caller's recipients; leave it out")
	}
	return nil
}
