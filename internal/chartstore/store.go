package chartstore

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/memo"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/version"
)

// keptBytes bounds each table of charts. The tables mostly hold the same bytes.
const keptBytes = 64 << 20

// Store loads the charts of one run. It is safe for concurrent use.
type Store struct {
	*shared
	folders memo.Table[folderKey, *bundle]
}

// shared is what a Store has in common with those that Fresh makes of it.
type shared struct {
	puller *puller
	lastID atomic.Int64
	// lastRead lets a folder that is read again keep its digests and parsed form.
	lastRead memo.Table[folderKey, *bundle]
	unpacked memo.Table[unpackedKey, *bundle]
	charts   memo.Table[string, *Chart]
}

type folderKey struct {
	root source.Root
	dir  string
}

type unpackedKey struct {
	where, digest string
	isTop         bool
}

// New does no I/O.
func New(options Options) *Store {
	if options.Getenv == nil {
		options.Getenv = func(string) string { return "" }
	}
	common := &shared{puller: newPuller(options)}
	common.lastRead.Limit, common.lastRead.Weigh = keptBytes, (*bundle).weight
	common.unpacked.Limit, common.unpacked.Weigh = keptBytes, (*bundle).weight
	common.charts.Limit, common.charts.Weigh = keptBytes, func(c *Chart) int64 { return c.weight }
	return (&Store{shared: common}).Fresh()
}

func (b *bundle) weight() int64 { return b.size + 512*int64(len(b.files)) }

// Fresh gives a Store that shares what s got from the network, but reads charts
// on disk again. A chart whose bytes are unchanged is not parsed again.
func (s *Store) Fresh() *Store {
	fresh := &Store{shared: s.shared}
	fresh.folders.Limit, fresh.folders.Weigh = keptBytes, (*bundle).weight
	return fresh
}

// Load gives a chart with its dependencies. Requests that come to the same chart
// get the same pointer, as long as it is among those most recently used.
// An error is of the kind fault.Source, unless it is about the network or a login.
func (s *Store) Load(ctx context.Context, request Request) (*Chart, error) {
	chart, err := s.load(ctx, request, true)
	return chart, fault.Mark(fault.Source, err)
}

// Fingerprint is Load without the parsing of values and subcharts: Helm and
// DefaultValues are nil, and it may accept a chart that Load refuses.
func (s *Store) Fingerprint(ctx context.Context, request Request) (*Chart, error) {
	chart, err := s.load(ctx, request, false)
	return chart, fault.Mark(fault.Source, err)
}

func (s *Store) load(ctx context.Context, request Request, isFull bool) (*Chart, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	gather := &gathering{store: s, request: request}
	top := new(part)
	var err error
	if request.Dir != "" {
		top.bundle, err = s.folder(ctx, request.Root, request.Dir)
	} else {
		var pulled *release
		if pulled, err = gather.pull(ctx, top, request.wanted()); err != nil {
			return nil, err
		}
		if !isFull && pulled.IsWhole {
			return &Chart{
				Name: pulled.ChartName, Version: pulled.ChartVersion, Digest: pulled.Digest, ExactDigest: pulled.Digest,
				Files: map[string]string{}, Pulled: []Resolved{*top.pulled}, Warnings: top.warnings,
			}, nil
		}
		top.bundle, err = s.unpack(ctx, pulled, true)
	}
	if err == nil {
		err = gather.complete(ctx, top, nil)
	}
	if err != nil {
		return nil, err
	}
	var key strings.Builder
	for _, each := range top.all() {
		fmt.Fprintln(&key, isFull, request.Helm.String(), each.id, len(each.added), each.pulled, each.warnings)
	}
	return s.charts.Do(ctx, key.String(), func() (*Chart, error) { return finish(top, request.Helm, isFull) })
}

func (r Request) wanted() wantedChart {
	wanted := wantedChart{repo: r.Repo, name: r.Name, constraint: r.Version, manifest: r.Manifest}
	if r.Version == "" && r.Manifest == "" && r.Devel {
		wanted.constraint = anyVersion
	}
	return wanted
}

func (s *Store) folder(ctx context.Context, root source.Root, dir string) (*bundle, error) {
	resolved, err := root.Resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the chart folder %s: %w", root.Rel(dir), cause(err))
	}
	key := folderKey{root.Shared(), resolved}
	return s.folders.Do(ctx, key, func() (*bundle, error) {
		read, err := readFolder(root, resolved, s.lastRead.Peek(key))
		if err = cmp.Or(root.Failure(), err); err != nil {
			return nil, err
		}
		if read.id == 0 {
			s.enrol(read)
		}
		s.lastRead.Put(key, read)
		return read, nil
	})
}

func (s *Store) unpack(ctx context.Context, pulled *release, isTop bool) (*bundle, error) {
	return s.unpacked.Do(ctx, unpackedKey{pulled.where(), pulled.Digest, isTop}, func() (*bundle, error) {
		result := &bundle{where: pulled.where(), digest: pulled.Digest}
		var err error
		result.files, result.size, err = unpack(result.where, pulled.archive, "")
		if err == nil && isTop {
			result.files, err = asFolder(result.where, result.files)
		}
		s.enrol(result)
		return result, err
	})
}

func (s *Store) enrol(made *bundle) {
	made.id = s.lastID.Add(1)
	made.outline = sync.OnceValues(func() (*outline, error) { return readOutline(made.where, made.files) })
}

// finish hashes and parses side by side.
func finish(top *part, helm version.Helm, isFull bool) (*Chart, error) {
	result := &Chart{Name: top.metadata.Name, Version: top.metadata.Version, Files: map[string]string{}}
	if !isFull {
		describe(result, top)
		return result, nil
	}
	if top.metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which Helm does not render; name a chart that depends on it", top.where)
	}
	format := top.metadata.APIVersion
	isKnownFormat := format == chart.APIVersionV1 || format == chart.APIVersionV2
	if !isKnownFormat && helm == version.Helm4 {
		return nil, fmt.Errorf("%s has apiVersion %s, which Helm 4 does not render; write v2 there, or set helm: 3 in rendergate.yaml",
			source.Place(top.where+"/"+chartFile, find(top.files, chartFile).data(), "apiVersion"), format)
	}
	var hashing sync.WaitGroup
	hashing.Go(func() { describe(result, top) })
	with := parser{helm: helm}
	whole, err := top.parse(&with)
	hashing.Wait()
	result.weight += with.unpacked.Load()
	if err != nil {
		return nil, err
	}
	result.Helm, result.Warnings = whole.chart, append(result.Warnings, whole.warnings...)
	if !isKnownFormat {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s/%s has apiVersion %s, which Helm 3 reads as v2 and Helm 4 does not render; write v2 there", top.where, chartFile, format))
	}
	if top.metadata.Deprecated {
		result.Warnings = append(result.Warnings, fmt.Sprintf("chart %s %s is deprecated", result.Name, result.Version))
	}
	if values := find(top.files, valuesFile); values != nil {
		result.DefaultValues = values.data()
	}
	return result, nil
}

func describe(result *Chart, top *part) {
	foldedSum, exactSum := sha256.New(), sha256.New()
	for _, each := range top.all() {
		folded, exact := each.digests()
		_, _ = fmt.Fprintln(foldedSum, folded, len(each.added))
		_, _ = fmt.Fprintln(exactSum, exact, len(each.added))
		for path, read := range each.onDisk {
			result.Files[path], _ = read.digests()
		}
		for _, file := range each.files {
			if file.absent != nil {
				result.Absent = append(result.Absent, AbsentFile{Name: file.name, Why: file.absent})
			}
		}
		result.Dirs = appendNew(result.Dirs, each.dirs...)
		result.Warnings = appendNew(result.Warnings, each.warnings...)
		if each.pulled != nil {
			result.Pulled = appendNew(result.Pulled, *each.pulled)
		}
		result.weight += each.weight()
	}
	result.Digest, result.ExactDigest = top.digests()
	if len(top.added) > 0 {
		result.ExactDigest = fmt.Sprintf("sha256:%x", exactSum.Sum(nil))
		if top.dir != "" {
			result.Digest = fmt.Sprintf("sha256:%x", foldedSum.Sum(nil))
		}
	}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
