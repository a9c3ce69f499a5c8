package chartstore

import (
	"net/url"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// Helm 4's package for repositories would link its plugins' WebAssembly runtime,
// so the little that is needed of it stands here. Tests hold it to Helm's.

// A listedChart is one version of a chart in an index.yaml.
type listedChart struct {
	*chart.Metadata
	URLs   []string `json:"urls"`
	Digest string   `json:"digest"`
}

// A knownRepository is an entry of Helm's repositories.yaml.
type knownRepository struct {
	Name, URL, Username, Password string
	CertFile, KeyFile, CAFile     string
	InsecureSkipTLSVerify         bool `json:"insecure_skip_tls_verify"`
	PassCredentialsAll            bool `json:"pass_credentials_all"`
}

// sortNewestFirst puts what is no version last.
func sortNewestFirst(entries []indexEntry) {
	parsed := make(map[string]*semver.Version, len(entries))
	for _, entry := range entries {
		parsed[entry.version], _ = semver.NewVersion(entry.version)
	}
	slices.SortStableFunc(entries, func(one, other indexEntry) int {
		switch a, b := parsed[one.version], parsed[other.version]; {
		case a != nil && b != nil:
			return b.Compare(a)
		case a != nil:
			return -1
		case b != nil:
			return 1
		}
		return 0
	})
}

// resolveReference gives the address of a file that an index names. A relative
// one keeps the repository's query, which may hold a token.
func resolveReference(repository url.URL, reference string) (string, error) {
	parsed, err := url.Parse(reference)
	if err != nil || parsed.IsAbs() {
		return reference, err
	}
	repository.User = nil
	repository.Path, repository.RawPath = strings.TrimSuffix(repository.Path, "/")+"/", strings.TrimSuffix(repository.RawPath, "/")+"/"
	resolved := repository.ResolveReference(parsed)
	resolved.RawQuery = repository.RawQuery
	return resolved.String(), nil
}
