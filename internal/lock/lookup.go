package lock

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/build"
	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/layout"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settle"
)

// Lookup is a question and a fingerprint of its answer. The stage's own objects
// are kept apart from the rest, because their arrival is no change.
type Lookup struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Namespace  string `yaml:"namespace,omitempty"`
	Name       string `yaml:"name,omitempty"`
	Hashed     bool   `yaml:"hashed,omitempty"`
	Release    string `yaml:"release,omitempty"`
	Template   string `yaml:"template"`

	Answer   Fingerprint `yaml:"answer,omitempty"`
	Own      Fingerprint `yaml:"own,omitempty"`
	OwnFiles []string    `yaml:"ownFiles,omitempty"`
	// Foreseen is a digest of the own objects as the render expected them after the apply.
	Foreseen string `yaml:"foreseen,omitempty"`
	// NoSuchKind tells a list of a kind that is not served from an empty one.
	// OwnKind is then true if the stage's own CRDs add that kind.
	NoSuchKind bool `yaml:"noSuchKind,omitempty"`
	OwnKind    bool `yaml:"ownKind,omitempty"`
}

// Query gives the question.
func (l Lookup) Query() cluster.Query {
	return cluster.Query{APIVersion: l.APIVersion, Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}
}

// Compare orders lookups by question, then by who asked.
func (l Lookup) Compare(other Lookup) int {
	key := func(l Lookup) string {
		return strings.Join([]string{l.Kind, l.Namespace, l.Name, l.APIVersion, l.Release, l.Template, fmt.Sprint(l.Hashed)}, "\x00")
	}
	return strings.Compare(key(l), key(other))
}

// Fingerprint is zero where nothing was found. It never depends on a Secret's
// data, which could be guessed from a digest.
type Fingerprint struct {
	Digest          string `yaml:"digest,omitempty"`
	UID             string `yaml:"uid,omitempty"`
	ResourceVersion string `yaml:"resourceVersion,omitempty"`
	// Whole stands in for ResourceVersion in a snapshot, where that need not move
	// when something changes that Digest leaves out.
	Whole string `yaml:"whole,omitempty"`
	// Opaque marks Secrets in a snapshot, whose data can change while all else stays.
	Opaque bool `yaml:"opaque,omitempty"`
}

// SameContent ignores a write that changed nothing that the digest covers.
func (f Fingerprint) SameContent(other Fingerprint) bool {
	if f.Digest != "" && other.Digest != "" {
		return f.Digest == other.Digest
	}
	return f == other
}

// NewLookup records a question. files are the stage's own.
func NewLookup(asked settle.Asked, files []layout.File, mode cluster.Mode) Lookup {
	recorded := Lookup{
		APIVersion: asked.APIVersion, Kind: asked.Kind, Namespace: asked.Namespace, Name: asked.Name,
		Hashed: asked.Hashed, Release: asked.Release, Template: asked.Template,
	}
	if asked.Hashed {
		if len(asked.Names) > 0 {
			recorded.Answer.Digest = digestOf(asked.Names)
		}
		return recorded
	}
	var own []*object.Object
	for _, file := range files {
		if matching := settle.Answering(asked.Query, file.Objects); len(matching) > 0 {
			own, recorded.OwnFiles = append(own, matching...), append(recorded.OwnFiles, file.Name)
		}
	}
	var ours, others []map[string]any
	for _, live := range asked.Objects() {
		if settle.OwnAmong(own, live) != nil {
			ours = append(ours, live)
		} else {
			others = append(others, live)
		}
	}
	recorded.Answer, recorded.Own = fingerprint(others, mode), fingerprint(ours, mode)
	recorded.Foreseen = foresee(own, ours)
	if recorded.NoSuchKind = asked.Name == "" && asked.Answer == nil && mode != cluster.ModeOffline; recorded.NoSuchKind {
		recorded.OwnKind = slices.ContainsFunc(files, func(file layout.File) bool { return addsKind(file.Objects, asked.Query) })
	}
	return recorded
}

func addsKind(objects []*object.Object, query cluster.Query) bool {
	group, _, _ := strings.Cut(query.APIVersion, "/")
	return slices.ContainsFunc(objects, func(o *object.Object) bool {
		return o.IsCRD() && strings.HasSuffix(o.Name, "."+group) && slices.Contains(build.KindOf(o.Fields()).APIVersions(), query.APIVersion+"/"+query.Kind)
	})
}

// foresee gives "" if a Secret has more than its manifest, since no digest may cover that.
func foresee(own []*object.Object, live []map[string]any) string {
	var parts []string
	for _, manifest := range own {
		var under map[string]any
		if at := slices.IndexFunc(live, func(fields map[string]any) bool { return settle.OwnAmong(own, fields) == manifest }); at >= 0 {
			under = live[at]
		}
		switch seen := settle.Foreseen(under, manifest); {
		case !manifest.IsSecret():
			parts = append(parts, digestOf(seen))
		case diff.Equal(seen, settle.Foreseen(nil, manifest)):
			parts = append(parts, manifest.ID.String())
		default:
			return ""
		}
	}
	if slices.Sort(parts); parts == nil {
		return ""
	}
	return digestOf(parts)
}

func fingerprint(objects []map[string]any, mode cluster.Mode) Fingerprint {
	var all Fingerprint
	var contents, versions []string
	for _, live := range objects {
		id := object.IDOf(live)
		all = Fingerprint{ResourceVersion: object.Text(live, "metadata", "resourceVersion")}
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
		return Fingerprint{Digest: digestOf(contents), ResourceVersion: digestOf(versions), Opaque: all.Opaque}
	}
	return all
}
