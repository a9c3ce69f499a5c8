package chartstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/transfer"
)

// Limits on what is downloaded, in bytes.
const (
	maxArchive = 100 << 20
	maxIndex   = 256 << 20
)

// A repository is an HTTP chart repository or a path in an OCI registry.
type repository interface {
	// isExact reports whether a version can stand for one release only.
	isExact(version string) bool
	// newest picks the version for a range.
	newest(ctx context.Context, name, constraint string) (string, error)
	// locate says what the repository holds under a version now. A registry also takes a digest.
	locate(ctx context.Context, name, version string) (offer, error)
}

// A wantedChart is what to pull. With a manifest's digest, the constraint is empty or a tag.
type wantedChart struct{ repo, name, constraint, manifest string }

// written joins the constraint and the digest as a user does.
func (w wantedChart) written() string { return strings.Trim(w.constraint+"@"+w.manifest, "@") }

// An offer has a digest or a manifest if the repository gives one.
type offer struct {
	version, digest, manifest string
	download                  func() ([]byte, error)
}

// A release is one version of a chart, with its archive.
type release struct {
	record
	archive  []byte
	warnings []string
}

func (r *release) where() string { return r.Repo + "/" + r.Name + "-" + r.Version + ".tgz" }

// A puller asks the network each question once.
type puller struct {
	Options
	cache        *cache
	settings     memo.Table[helmHome, *settings]
	repositories memo.Table[repositoryKey, repository]
	indexes      memo.Table[*indexRepository, *index]
	versions     memo.Table[releaseKey, string]
	releases     memo.Table[releaseKey, *release]
}

type repositoryKey struct {
	home    helmHome
	address string
}

type releaseKey struct {
	repository              repository
	name, version, manifest string
}

func newPuller(options Options) *puller {
	p := &puller{Options: options, cache: newCache(options.CacheDir, options.Getenv)}
	p.indexes.Limit, p.indexes.Weigh = maxIndex/2, func(i *index) int64 { return int64(len(i.text)) }
	p.releases.Limit, p.releases.Weigh = keptBytes, func(r *release) int64 { return int64(len(r.archive)) }
	return p
}

func (p *puller) pull(ctx context.Context, home helmHome, wanted wantedChart, pins []Resolved) (*release, error) {
	if wanted.manifest != "" && !strings.HasPrefix(wanted.repo, "oci://") {
		return nil, errors.New("a digest pins a chart in an OCI registry, and this one comes from elsewhere; give the entry an oci:// repo, or remove the digest")
	}
	address, err := p.parseAddress(ctx, home, wanted.repo)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", wanted.name, err)
	}
	pulled, err := p.pullFrom(ctx, home, address, wanted, pins)
	if err != nil {
		// A request that is broken off can end in any error, such as that of half an answer.
		err = cmp.Or(ctx.Err(), err)
		return nil, fmt.Errorf("chart %s from %s: %w", strings.TrimSpace(wanted.name+" "+wanted.written()), transfer.Public(address), err)
	}
	return pulled, nil
}

func (p *puller) pullFrom(ctx context.Context, home helmHome, address *url.URL, wanted wantedChart, pins []Resolved) (*release, error) {
	name, constraint := wanted.name, wanted.constraint
	if _, err := semver.NewConstraint(constraint); err != nil && constraint != "" {
		return nil, errors.New("that is neither a version nor a range; write one like 1.2.3, ~1.2 or \">=1.0.0 <2.0.0\"")
	}
	if p.Allow != nil {
		if err := p.Allow(transfer.Public(p.overHTTP(address))); err != nil {
			return nil, err
		}
	}
	if home.dir == "" {
		home = helmHome{}
	}
	from, err := p.repositories.Do(ctx, repositoryKey{home.shared(), address.String()}, func() (repository, error) {
		if address.Scheme == "oci" {
			return newRegistry(p, home, address), nil
		}
		return &indexRepository{server: newServer(p, home, address)}, nil
	})
	if err != nil {
		return nil, err
	}
	repo, version := transfer.Public(address), cmp.Or(constraint, wanted.manifest)
	if wanted.manifest == "" && !from.isExact(constraint) {
		if version = pinned(pins, repo, name, constraint); version == "" {
			version, err = p.versions.Do(ctx, releaseKey{from, name, constraint, ""}, func() (string, error) { return from.newest(ctx, name, constraint) })
		}
		if err != nil {
			return nil, err
		}
	}
	key := releaseKey{from, name, version, wanted.manifest}
	return p.releases.Do(ctx, key, func() (*release, error) { return p.release(ctx, repo, key) })
}

func pinned(pins []Resolved, repo, name, constraint string) string {
	for _, pin := range pins {
		if strings.TrimRight(pin.Repo, "/") == repo && pin.Name == name && pin.Constraint == constraint && Satisfies(pin.Version, constraint) {
			return pin.Version
		}
	}
	return ""
}

func (p *puller) release(ctx context.Context, repo string, key releaseKey) (*release, error) {
	name, version := key.name, key.version
	isAsPinned := func(manifest string) bool { return key.manifest == "" || manifest == key.manifest }
	cached := p.cache.read(repo, name, version)
	if cached != nil && !p.CheckDigests && isAsPinned(cached.Manifest) {
		return cached, nil
	}
	offered, err := key.repository.locate(ctx, name, version)
	if err != nil {
		return nil, err
	}
	if !isAsPinned(offered.manifest) {
		return nil, fmt.Errorf("the tag %s now leads to %s; find out why it moved, then pin that digest, or give the old one without the version", version, offered.manifest)
	}
	if cached != nil && cached.Version == offered.version && (cached.Digest == offered.digest || offered.manifest != "" && cached.Manifest == offered.manifest) {
		return cached, nil
	}
	result := &release{record: record{Repo: repo, Name: name, Version: offered.version, Manifest: offered.manifest}}
	// A damaged archive gets a second chance; the transport has retried the rest.
	for range 2 {
		if result.archive, err = offered.download(); err != nil {
			return nil, err
		}
		if err = result.inspect(offered.digest); err == nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	if err := p.cache.write(result, version, offered.version); err != nil {
		result.warnings = []string{fmt.Sprintf("cannot write to the chart cache: %v; name a writable folder with --cache-dir", err)}
	}
	return result, nil
}

// inspect checks a downloaded archive and completes its record.
func (r *release) inspect(promised string) error {
	if r.Digest = source.Digest(r.archive); promised != "" && r.Digest != promised {
		return fmt.Errorf("the archive has digest %s, but the index promises %s; have the repository's index rebuilt, or keep the chart in chartHome", r.Digest, promised)
	}
	files, _, err := unpack(r.where(), r.archive, "")
	if err != nil {
		return err
	}
	own, err := readOutline(r.where(), files)
	if err != nil {
		return err
	}
	r.ChartName, r.ChartVersion = own.metadata.Name, own.metadata.Version
	if files, err = asFolder(r.where(), files); err == nil {
		own, err = readOutline(r.where(), files)
	}
	r.IsWhole = err == nil && len(own.missing()) == 0
	return nil
}

func cutAlias(repo string) (string, bool) {
	if alias, isAlias := strings.CutPrefix(repo, "@"); isAlias {
		return alias, true
	}
	return strings.CutPrefix(repo, "alias:")
}

func (p *puller) parseAddress(ctx context.Context, home helmHome, repo string) (*url.URL, error) {
	if repo == "" {
		return nil, errors.New("it is not on disk and no repo is named; add repo, or put the chart in chartHome")
	}
	if alias, isAlias := cutAlias(repo); isAlias {
		var err error
		if repo, err = p.expandAlias(ctx, home, alias); err != nil {
			return nil, err
		}
	}
	address, err := url.Parse(repo)
	if err != nil || address.Host == "" || address.Scheme != "oci" && address.Scheme != "https" && address.Scheme != "http" {
		shown := transfer.Scrub("://" + repo[strings.LastIndex(repo, "@")+1:])[len("://"):]
		return nil, fmt.Errorf("the repository %q is not a valid https://, http:// or oci:// URL; correct it, or put the chart in chartHome", shown)
	}
	address.Path, address.RawPath = strings.TrimRight(address.Path, "/"), strings.TrimRight(address.RawPath, "/")
	return address, nil
}

// overHTTP gives an oci:// address the scheme that its requests will have.
func (p *puller) overHTTP(address *url.URL) *url.URL {
	spoken := *address
	if spoken.Scheme == "oci" {
		spoken.Scheme = "https"
		if p.PlainHTTP {
			spoken.Scheme = "http"
		}
	}
	return &spoken
}

// A server is the way to one repository. It reads no settings until a request
// has to go out.
type server struct {
	puller  *puller
	home    helmHome
	address *url.URL
	pool    memo.Table[struct{}, *http.Transport]
}

func newServer(p *puller, home helmHome, address *url.URL) *server {
	return &server{puller: p, home: home, address: p.overHTTP(address)}
}

// transport gives the transport for one download, whose progress bears label.
func (s *server) transport(ctx context.Context, label string, limit int64) (*transfer.Transport, *settings, error) {
	known, err := s.puller.settingsFor(ctx, s.home)
	if err != nil {
		return nil, nil, err
	}
	base, err := s.pool.Do(ctx, struct{}{}, func() (*http.Transport, error) {
		extra, err := known.tls(ctx, s.address)
		if err != nil {
			return nil, err
		}
		return transfer.NewBase(s.puller.Getenv, extra)
	})
	if err != nil {
		return nil, nil, err
	}
	result := &transfer.Transport{Base: base, Allow: s.puller.Allow, Limit: limit, PlainHTTP: s.address.Scheme == "http" || s.puller.PlainHTTP}
	if s.puller.Progress != nil {
		result.Progress = func(done, total int64) { s.puller.Progress(label, done, total) }
	}
	return result, known, nil
}

func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}
