package gate

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/stage"
)

// RecordCluster gives what a lock must say of the cluster, for a later proof and for causes.
func RecordCluster(ctx context.Context, loaded *stage.Stage, traced *pipeline.Traced) (lock.Cluster, error) {
	recorded := lock.Cluster{Mode: stage.ModeOf(traced.Render), Resolved: stage.ResolvedNames(traced.Render)}
	c := traced.Cluster
	if c == nil {
		return recorded, nil
	}
	var err error
	if recorded.Identity, err = loaded.ClusterIdentity(ctx, traced.Render); err != nil {
		return recorded, err
	}
	capabilities, err := c.Capabilities(ctx)
	if err != nil {
		return recorded, err
	}
	recorded.Capabilities = recordCapabilities(capabilities, traced.Read, traced.Kinds)
	files, err := loaded.Encryption(traced.Render, traced.Secrets.List()).FilesInClear(loaded.Layout, traced.Objects)
	if err != nil {
		return recorded, err
	}
	own := newOwnFiles(files)
	for _, asked := range traced.Asked {
		if traced.Secrets.Questions[asked.Query] {
			recorded.Incomplete = true
		} else {
			recorded.Lookups = append(recorded.Lookups, recordLookup(asked, own, c.Mode()))
		}
	}
	slices.SortFunc(recorded.Lookups, lock.Lookup.Compare)
	recorded.Lookups = slices.CompactFunc(recorded.Lookups, func(a, b lock.Lookup) bool { return a.Compare(b) == 0 })
	recorded.Unforeseeable = !pipeline.IgnoresBookkeeping(ctx, traced.Render)
	return recorded, nil
}

// ownFiles are the stage's own objects, and the file that each is in.
type ownFiles struct {
	pipeline.Manifests
	objects []*object.Object
	fileOf  map[*object.Object]string
}

func newOwnFiles(files []output.File) ownFiles {
	own := ownFiles{fileOf: map[*object.Object]string{}}
	for _, file := range files {
		for _, o := range file.Objects {
			own.objects, own.fileOf[o] = append(own.objects, o), file.Name
		}
	}
	own.Manifests = pipeline.NewManifests(own.objects)
	return own
}

func recordLookup(asked cluster.Asked, files ownFiles, mode cluster.Mode) lock.Lookup {
	recorded := lock.Lookup{
		APIVersion: asked.APIVersion, Kind: asked.Kind, Namespace: asked.Namespace, Name: asked.Name,
		Hashed: asked.Hashed, Release: asked.Release, Template: asked.Template,
	}
	if asked.Hashed {
		if len(asked.Names) > 0 {
			recorded.Answer.Digest = digestOf(asked.Names)
		}
		return recorded
	}
	own := files.Answering(asked.Query)
	for _, o := range own {
		recorded.OwnFiles = append(recorded.OwnFiles, files.fileOf[o])
	}
	recorded.OwnFiles = slices.Compact(recorded.OwnFiles)
	manifests := pipeline.NewManifests(own)
	var ours, others []map[string]any
	for _, live := range asked.Objects() {
		if manifests.Of(live) != nil {
			ours = append(ours, live)
		} else {
			others = append(others, live)
		}
	}
	recorded.Answer, recorded.Own = fingerprint(others, mode), fingerprint(ours, mode)
	recorded.Expected = expectedDigest(own, ours)
	recorded.NoSuchKind = asked.Name == "" && asked.Answer == nil && mode != cluster.ModeOffline
	if recorded.NoSuchKind {
		recorded.OwnKind = addsKind(files.objects, asked.Query)
	}
	return recorded
}

func addsKind(objects []*object.Object, query cluster.Query) bool {
	group, _, _ := strings.Cut(query.APIVersion, "/")
	return slices.ContainsFunc(objects, func(o *object.Object) bool {
		return o.IsCRD() && strings.HasSuffix(o.Name, "."+group) && slices.Contains(cluster.KindOf(o.Fields()).APIVersions(), query.APIVersion+"/"+query.Kind)
	})
}

// expectedDigest gives "" if a Secret has more than its manifest, since no digest may cover that.
func expectedDigest(own []*object.Object, live []map[string]any) string {
	manifests, under := pipeline.NewManifests(own), map[*object.Object]map[string]any{}
	for _, fields := range slices.Backward(live) {
		under[manifests.Of(fields)] = fields
	}
	var parts []string
	for _, manifest := range own {
		switch seen := pipeline.Expected(under[manifest], manifest); {
		case !manifest.IsSecret():
			parts = append(parts, digestOf(seen))
		case diff.Equal(seen, pipeline.Expected(nil, manifest)):
			parts = append(parts, manifest.ID.String())
		default:
			return ""
		}
	}
	if parts == nil {
		return ""
	}
	slices.Sort(parts)
	return digestOf(parts)
}

func fingerprint(objects []map[string]any, mode cluster.Mode) lock.Fingerprint {
	var all lock.Fingerprint
	var contents, versions []string
	for _, live := range objects {
		id := object.IDOf(live)
		all = lock.Fingerprint{ResourceVersion: object.Text(live, "metadata", "resourceVersion")}
		if id.IsSecret() {
			all.UID, all.Opaque = object.Text(live, "metadata", "uid"), mode != cluster.ModeLive
			contents = append(contents, id.String()+all.UID+"/"+all.ResourceVersion)
		} else {
			all.Digest = digestOf(cluster.Stable(live))
			contents = append(contents, all.Digest)
			if whole := digestOf(live); mode != cluster.ModeLive && whole != all.Digest {
				all.Whole = whole
			}
		}
		versions = append(versions, all.ResourceVersion+all.Whole)
	}
	if len(objects) > 1 {
		return lock.Fingerprint{Digest: digestOf(contents), ResourceVersion: digestOf(versions), Opaque: all.Opaque}
	}
	return all
}

func digestOf(value any) string {
	text, _ := json.Marshal(value) // Only decoded JSON gets here.
	return source.Digest(text)
}
