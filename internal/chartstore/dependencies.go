package chartstore

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/rendergate/rendergate/internal/source"
)

const (
	// maxAdded bounds the dependencies that are added to one chart, at all levels.
	maxAdded    = 500
	pullsAtOnce = 4
)

// A part is a chart folder or archive, with the dependencies that it lacked.
type part struct {
	*bundle
	metadata *chart.Metadata
	pulled   *Resolved
	added    []*part
	warnings []string
}

func (p *part) all() []*part {
	parts := []*part{p}
	for _, added := range p.added {
		parts = append(parts, added.all()...)
	}
	return parts
}

func (p *part) parse(with *parser) (parsed, error) {
	results, errs := make([]parsed, 1+len(p.added)), make([]error, 1+len(p.added))
	inParallel(len(results), func(i int) {
		if i == 0 {
			results[i], errs[i] = with.parse(p.where, p.files, 0)
		} else {
			results[i], errs[i] = p.added[i-1].parse(with)
		}
	})
	return joined(results, errs)
}

// A gathering finds the parts for one request.
type gathering struct {
	store   *Store
	request Request
	count   atomic.Int64
}

func (g *gathering) home() helmHome { return helmHome{g.request.Root, g.request.ConfigHome} }

// pull fills in all that a part takes from its repository, except the files.
func (g *gathering) pull(ctx context.Context, into *part, asked wantedChart) (*release, error) {
	pulled, err := g.store.puller.pull(ctx, g.home(), asked, g.request.Pins)
	if err != nil {
		return nil, err
	}
	into.pulled = &Resolved{Name: asked.name, Repo: pulled.Repo, Constraint: asked.written(), Version: pulled.Version, Digest: pulled.Digest}
	if isDigest(pulled.Version) {
		into.pulled.Version = pulled.ChartVersion
	}
	into.warnings = slices.Concat(pulled.warnings, g.home().warnings())
	return pulled, nil
}

// complete adds what `helm dependency build` would, for each dependency that is
// not under charts/. The trail holds the charts that depend on this one.
func (g *gathering) complete(ctx context.Context, p *part, trail []string) error {
	if slices.Contains(trail, p.where) {
		return fmt.Errorf("charts depend on each other in a circle: %s -> %s; break it", strings.Join(trail, " -> "), p.where)
	}
	own, err := p.outline()
	if err != nil {
		return err
	}
	p.metadata, p.warnings = own.metadata, append(p.warnings, staleSubcharts(p.where, own)...)
	wanted, err := g.wanted(ctx, p.where, own)
	if err != nil {
		return err
	}
	if g.count.Add(int64(len(wanted))) > maxAdded {
		return fmt.Errorf("%s: more than %d dependencies would be added; keep them under charts/", p.where, maxAdded)
	}
	trail = append(slices.Clone(trail), p.where)
	added, errs := make([]*part, len(wanted)), make([]error, len(wanted))
	var group errgroup.Group
	group.SetLimit(pullsAtOnce)
	for i, dependency := range wanted {
		group.Go(func() error {
			if added[i], errs[i] = g.dependency(ctx, p, dependency, trail); errs[i] != nil {
				errs[i] = fmt.Errorf("%s: dependency %s: %w", p.where, dependency.Name, errs[i])
			}
			return nil
		})
	}
	_ = group.Wait()
	if err := firstError(errs); err != nil {
		return err
	}
	p.added = added
	return nil
}

func (g *gathering) dependency(ctx context.Context, parent *part, wanted *chart.Dependency, trail []string) (*part, error) {
	result := new(part)
	var err error
	switch dir, isOnDisk := strings.CutPrefix(wanted.Repository, "file://"); {
	case wanted.Repository == "":
		err = fmt.Errorf("it is not under charts/ and names no repository; add either")
	case isOnDisk && parent.dir == "":
		err = fmt.Errorf("the archive lacks it, and %s means nothing outside the chart's source; package the chart with its dependencies", wanted.Repository)
	case isOnDisk:
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(parent.dir, dir)
		}
		result.bundle, err = g.store.folder(ctx, g.request.Root, dir)
	default:
		var pulled *release
		if pulled, err = g.pull(ctx, result, wantedChart{repo: wanted.Repository, name: wanted.Name, constraint: wanted.Version}); err == nil {
			result.bundle, err = g.store.unpack(ctx, pulled, false)
		}
	}
	if err == nil {
		err = g.complete(ctx, result, trail)
	}
	switch {
	case err != nil:
		return nil, err
	case result.metadata.Name != wanted.Name:
		return nil, fmt.Errorf("%s holds the chart %s; correct the name", result.where, result.metadata.Name)
	case result.dir != "" && wanted.Version != "" && !Satisfies(result.metadata.Version, wanted.Version):
		return nil, fmt.Errorf("%s has version %s, not %s; correct %s and run `helm dependency update`", result.where, result.metadata.Version, wanted.Version, chartFile)
	}
	return result, nil
}

// wanted gives the missing dependencies, as the chart's lock file has them if
// there is one. A chart that is listed under several aliases comes once.
func (g *gathering) wanted(ctx context.Context, where string, own *outline) ([]*chart.Dependency, error) {
	missing := own.missing()
	listed := missing
	if len(missing) > 0 && own.lock != nil {
		if !g.isLockCurrent(ctx, own) {
			return nil, fmt.Errorf("%s/%s is out of step with the chart's dependencies; run `helm dependency update`", where, own.lockFile)
		}
		listed = own.lock.Dependencies
	}
	var wanted []*chart.Dependency
	for _, absent := range missing {
		isListed := false
		for _, each := range listed {
			if each == nil || each.Name != absent.Name {
				continue
			}
			isListed = true
			if !slices.ContainsFunc(wanted, func(other *chart.Dependency) bool {
				return other.Name == each.Name && other.Version == each.Version && other.Repository == each.Repository
			}) {
				wanted = append(wanted, each)
			}
		}
		if !isListed {
			return nil, fmt.Errorf("%s/%s does not list %s; run `helm dependency update`", where, own.lockFile, absent.Name)
		}
	}
	return wanted, nil
}

// isLockCurrent repeats Helm's check, which is not exported.
func (g *gathering) isLockCurrent(ctx context.Context, own *outline) bool {
	matches := func(value any) bool {
		encoded, err := json.Marshal(value)
		return err == nil && source.Digest(encoded) == own.lock.Digest
	}
	declared, locked := own.metadata.Dependencies, own.lock.Dependencies
	// Helm hashes an alias as its URL. Where the alias is not defined, as in a
	// container, the lock has that URL.
	expanded := make([]*chart.Dependency, len(declared))
	for i, dependency := range declared {
		expanded[i] = new(*dependency)
		if alias, isAlias := cutAlias(dependency.Repository); isAlias {
			if address, err := g.store.puller.expandAlias(ctx, g.home(), alias); err == nil {
				expanded[i].Repository = address
			} else if i < len(locked) && locked[i] != nil {
				expanded[i].Repository = locked[i].Repository
			}
		}
	}
	byHelm2 := map[string][]*chart.Dependency{"dependencies": declared}
	return matches([][]*chart.Dependency{expanded, locked}) || own.metadata.APIVersion == chart.APIVersionV1 && matches(byHelm2)
}

// staleSubcharts warns where Helm renders an outdated subchart in silence.
func staleSubcharts(where string, own *outline) (warnings []string) {
	for _, wanted := range own.metadata.Dependencies {
		var versions []string
		for _, sub := range own.vendored {
			if sub.Name == wanted.Name {
				versions = append(versions, sub.Version)
			}
		}
		fits := func(version string) bool { return chartutil.IsCompatibleRange(wanted.Version, version) }
		if wanted.Version != "" && len(versions) > 0 && !slices.ContainsFunc(versions, fits) {
			warnings = append(warnings, fmt.Sprintf("%s asks for %s %s, but charts/ holds %s, which is used; run `helm dependency update`",
				where, wanted.Name, wanted.Version, strings.Join(versions, ", ")))
		}
	}
	return warnings
}
