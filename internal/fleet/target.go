package fleet

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/source"
)

// Options say which stages a run takes, and where each one goes. Out, Branch,
// StartFrom, Repo and Cluster may hold placeholders.
type Options struct {
	// Stages is empty for a drift check of folders alone.
	Stages []string
	Root   string
	// Files holds the root. It is the disk, except on a server.
	Files  source.Files
	Out    []string
	Branch string
	// StartFrom is where a missing Branch starts, and Repo is empty for the source's repository.
	StartFrom, Repo string
	Cluster         ClusterChoice
	Shard           Shard
	LineEnds        source.LineEnds
	LargeFiles      source.LargeFiles
}

// ClusterChoice holds the cluster options that can differ between stages.
type ClusterChoice struct{ Kubeconfig, Context, Snapshot string }

// Target is one stage of a run and its destination. In a drift check it may be a
// destination alone, with no Names.
type Target struct {
	// Argument is the stage as the user wrote it.
	Argument string
	Root     source.Root
	Names    Names

	Place
	// OnBranch is true if Out is a path in a branch's tree, not a folder on disk.
	OnBranch bool

	// written is Place with its placeholders.
	written Place
	cluster ClusterChoice
}

// Place is where manifests go.
type Place struct{ Out, Branch, StartFrom, Repo string }

func (o Options) placeFor(out string) Place {
	return Place{Out: out, Branch: o.Branch, StartFrom: o.StartFrom, Repo: o.Repo}
}

// Dir is the stage's folder on disk.
func (t Target) Dir() string { return filepath.Join(t.Root.Dir(), filepath.FromSlash(t.Names.Path)) }

// Name is what results call the target.
func (t Target) Name() string { return cmp.Or(t.Names.Path, t.Out, ".") }

// HasDestination is false where the manifests are only printed or previewed.
func (t Target) HasDestination() bool { return t.Out != "" }

// Destination is how messages name where the stage goes.
func (t Target) Destination() string {
	switch {
	case t.Branch == "":
		return t.Out
	case t.Out == ".":
		return "branch " + t.Branch
	default:
		return t.Out + " on branch " + t.Branch
	}
}

// Cluster gives the cluster options with this stage's names filled in.
func (t Target) Cluster() (ClusterChoice, error) {
	kubeconfig, kubeconfigErr := t.Names.Expand("--kubeconfig", t.cluster.Kubeconfig)
	context, contextErr := t.Names.Expand("--context", t.cluster.Context)
	snapshot, snapshotErr := t.Names.Expand("--snapshot", t.cluster.Snapshot)
	return ClusterChoice{Kubeconfig: kubeconfig, Context: context, Snapshot: snapshot}, cmp.Or(kubeconfigErr, contextErr, snapshotErr)
}

// Targets gives the shard's targets in a stable order, and a digest of those of
// all shards. Destinations are checked across all shards too.
func Targets(options Options) (targets []Target, digest string, err error) {
	all, err := listTargets(options)
	if err != nil {
		return nil, "", err
	}
	var names []string
	taken := map[string]Target{}
	for _, listed := range all {
		listed.cluster = options.Cluster
		target, err := listed.at(options.placeFor(listed.Out))
		if err != nil {
			return nil, "", err
		}
		if other, clash := taken[target.DestinationKey()]; clash && target.HasDestination() {
			return nil, "", fmt.Errorf("%s and %s have one destination, %s; put {path} in --out or --branch", other.Name(), target.Name(), target.Destination())
		}
		taken[target.DestinationKey()] = target
		names = append(names, target.Name())
		if options.Shard.Takes(target.Name()) {
			targets = append(targets, target)
		}
	}
	return targets, digestOf(names), nil
}

func digestOf(names []string) string { return source.Digest([]byte(strings.Join(names, "\n"))) }

func listTargets(options Options) ([]Target, error) {
	outs := slices.Compact(slices.Sorted(slices.Values(options.Out)))
	if len(outs) == 0 {
		outs = []string{""}
	}
	var all []Target
	if len(options.Stages) == 0 {
		for _, out := range outs {
			all = append(all, Target{Place: Place{Out: out}})
		}
		return all, nil
	}
	for _, argument := range options.Stages {
		target, err := Locate(options, argument)
		if err != nil {
			return nil, err
		}
		target.Out = outs[0]
		all = append(all, target)
	}
	slices.SortStableFunc(all, func(a, b Target) int {
		return cmp.Or(strings.Compare(a.Names.Path, b.Names.Path), strings.Compare(a.Root.Dir(), b.Root.Dir()))
	})
	return slices.CompactFunc(all, func(a, b Target) bool { return a.Dir() == b.Dir() }), nil
}

// Locate finds a folder's root and names. The folder need not exist: it may be in another revision only.
func Locate(options Options, argument string) (Target, error) {
	dir := options.Files.Absolute(argument)
	root, err := options.Files.OpenRoot(cmp.Or(options.Root, source.EnclosingCheckout(dir), "."))
	if err = cmp.Or(options.Files.Failure(), err); err != nil {
		return Target{}, err
	}
	if !root.Contains(dir) {
		return Target{}, &source.OutsideError{Path: argument, Root: root.Dir()}
	}
	return Target{Argument: argument, Root: root.WithLineEnds(options.LineEnds).WithLargeFiles(options.LargeFiles), Names: NamesOf(root.Rel(dir))}, nil
}

// at gives the target with its names filled into a place.
func (t Target) at(written Place) (Target, error) {
	t.written, t.OnBranch = written, written.Branch != "" || written.Repo != ""
	var outErr, branchErr, startErr, repoErr error
	t.Out, outErr = t.Names.Expand("--out", written.Out)
	t.Branch, branchErr = t.Names.Expand("--branch", written.Branch)
	t.StartFrom, startErr = t.Names.Expand("--start-from", written.StartFrom)
	// Other braces in a URL may be part of a password, which no error may quote.
	t.Repo = knownPlaceholder.ReplaceAllStringFunc(written.Repo, func(name string) string {
		value, err := t.Names.Expand("--repo", name)
		repoErr = cmp.Or(repoErr, err)
		return value
	})
	if err := cmp.Or(outErr, branchErr, startErr, repoErr); err != nil {
		return t, err
	}
	if t.OnBranch {
		t.Out = path.Clean(filepath.ToSlash(t.Out))
		if !filepath.IsLocal(t.Out) {
			return t, fmt.Errorf("--out %s leaves the branch's tree; with --branch or --repo it is a path from the top of that tree", t.Out)
		}
	}
	if t.Names.Path == "" {
		return t, nil // Drift learns the stage, and so the cluster, from the lock.
	}
	_, err := t.Cluster()
	return t, err
}

// DestinationKey is equal for targets that would write to one place.
func (t Target) DestinationKey() string {
	if t.OnBranch {
		return t.Repo + "\n" + t.Branch + "\n" + t.Out
	}
	return source.Absolute(t.Out)
}

// OtherStageError is for a destination whose lock is that of the stage at lockedPath, and not the target's.
func (t Target) OtherStageError(lockedPath string) error {
	return fault.Errorf(fault.Options, "%s holds stage %s, not %s; check --out and --root", t.Destination(), lockedPath, t.Names.Path)
}
