// Package cause explains differences, by holding a fresh render's inputs against the lock.
package gate

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settle"
)

// Cause converts to step.Cause field for field.
type Cause struct {
	Kind     string
	Subject  string
	Template string
	Message  string
}

// The kinds of cause.
const (
	Cluster        = "cluster"
	Source         = "source"
	HandEdit       = "hand edit"
	Republished    = "chart republished"
	Renderer       = "renderer changed"
	ServerAssigned = "server assigned"
	Carried        = "carried"
	Generated      = "generated"
	Unknown        = "unknown"
)

// Evidence is a commit and a fresh render of it.
type Evidence struct {
	Folder *output.Folder
	// Files are the folder's, and InClear the same with what we encrypted opened.
	Files   []*output.File
	InClear []output.File

	Source       inputs.Source
	Renderer     lock.Renderer
	Fresh        *settle.Result
	FreshFiles   []output.File
	Capabilities cluster.Capabilities
	// Options say what was asked for now that the lock does not have.
	Options []string
	// Unrecorded are the objects that hold a generated value that the lock lacks.
	Unrecorded map[object.ID]bool
}

// Explainer gives the causes of each difference.
type Explainer struct {
	Evidence
	lock                *lock.Lock
	fileOf              map[object.ID]*output.File
	freshFileOf         map[object.ID]output.File
	edited              map[string]bool
	sources             []string
	general, capability []Cause
	answers             []answer
}

// New compares the inputs.
func New(evidence Evidence) *Explainer {
	x := &Explainer{
		Evidence: evidence, lock: evidence.Folder.Lock,
		fileOf: map[object.ID]*output.File{}, freshFileOf: map[object.ID]output.File{}, edited: map[string]bool{},
	}
	for _, file := range x.Files {
		for _, o := range file.Objects {
			// Of two copies, the one in a file that we did not write is the stray.
			if x.fileOf[o.ID] == nil || !x.Folder.Lists(file.Name) {
				x.fileOf[o.ID] = file
			}
		}
	}
	for _, file := range x.FreshFiles {
		for _, o := range file.Objects {
			x.freshFileOf[o.ID] = file
		}
	}
	if x.lock != nil {
		x.compareSource()
		x.compareRenderer()
		x.compareCluster()
	}
	return x
}

// For never gives nothing.
func (x *Explainer) For(change diff.Change) []Cause {
	if x.lock == nil && len(x.Files) == 0 {
		return []Cause{{Kind: Unknown, Subject: x.Folder.Path, Message: "nothing is committed in " + x.Folder.Path}}
	}
	if x.lock == nil {
		return []Cause{{Kind: Unknown, Subject: x.Folder.Path, Message: "of something that cannot be told: " + x.Folder.Path + " has no lock"}}
	}
	causes := x.handEdit(change)
	if fresh, rendered := x.freshFileOf[change.ID]; causes != nil && rendered && output.Digest(fresh.Data) == x.lock.Files[fresh.Name] {
		return causes // The render is what it was, so nothing else is to blame.
	}
	origin := x.Fresh.Origins[change.ID]
	inputs := slices.Concat(x.sourceCauses(origin), x.general)
	fromCluster := x.clusterCauses(change, origin, len(causes)+len(inputs) == 0)
	if causes = slices.Concat(causes, fromCluster, inputs); x.Unrecorded[change.ID] {
		causes = append(causes, Cause{Kind: Generated, Message: "it needs a generated value that the lock does not have"})
	}
	if len(causes) == 0 {
		if x.lock.Edited {
			return []Cause{x.Edit(lock.FileName, "edited")}
		}
		causes = []Cause{{Kind: Unknown, Message: "of something that the lock does not record"}}
	}
	return causes
}

// Edit blames a committed file, which was "edited", "added" or "removed".
func (x *Explainer) Edit(name, how string) Cause {
	return Cause{Kind: HandEdit, Subject: x.Folder.Name(name), Message: x.Folder.Name(name) + " was " + how + " by hand"}
}

func (x *Explainer) handEdit(change diff.Change) []Cause {
	file := x.fileOf[change.ID]
	if change.Kind == diff.Added {
		// The object is not committed, so look at the file where it would be.
		name := x.freshFileOf[change.ID].Name
		at := slices.IndexFunc(x.Files, func(file *output.File) bool { return file.Name == name })
		switch {
		case !x.Folder.Lists(name):
			return nil
		case at < 0:
			return []Cause{x.Edit(name, "removed")}
		}
		file = x.Files[at]
	}
	if _, known := x.edited[file.Name]; !known {
		x.edited[file.Name] = x.Folder.WasEdited(file)
	}
	switch {
	case !x.Folder.Lists(file.Name) && (x.edited[file.Name] || change.Kind == diff.Removed):
		return []Cause{x.Edit(file.Name, "added")}
	case x.edited[file.Name]:
		return []Cause{x.Edit(file.Name, "edited")}
	}
	return nil
}

func (x *Explainer) compareSource() {
	for name, digest := range x.Source.Files {
		if x.lock.Source.Files[name] != digest {
			x.sources = append(x.sources, name)
		}
	}
	for name := range maps.Keys(x.lock.Source.Files) {
		if x.Source.Files[name] == "" {
			x.sources = append(x.sources, name)
		}
	}
	slices.Sort(x.sources)
	for _, option := range x.Options {
		x.general = append(x.general, Cause{Kind: Carried, Subject: option, Message: option + " is not what the promotion had"})
	}
	for _, link := range slices.Sorted(maps.Keys(x.Source.Links)) {
		if target := x.Source.Links[link]; target != x.lock.Source.Links[link] {
			x.general = append(x.general, Cause{Kind: Source, Subject: link, Message: link + " now leads to " + target})
		}
	}
	for _, remote := range x.Source.Remotes {
		for _, was := range x.lock.Source.Remotes {
			if was.URL == remote.URL && was.Revision != remote.Revision {
				x.general = append(x.general, Cause{Kind: Source, Subject: remote.URL, Message: "the remote base " + remote.URL + " changed"})
			}
		}
	}
	for _, chart := range x.Source.Charts {
		// A file's digest leaves out its line ends, and the chart's does not.
		if slices.Contains(x.Source.ChartFolders, chart.Dir) && len(x.sources) == 0 && slices.ContainsFunc(x.lock.Charts, func(was inputs.Chart) bool {
			return was.Release == chart.Release && was.Digest != chart.Digest && slices.Equal(was.Pulled, chart.Pulled)
		}) {
			x.general = append(x.general, Cause{Kind: Source, Subject: chart.Dir, Message: "line ends changed in " + chart.Dir})
		}
		for _, pulled := range chart.Pulled {
			if slices.ContainsFunc(x.lock.Pins(), func(was inputs.Pulled) bool { return IsRepublished(was, pulled) }) {
				name := pulled.Name + " " + pulled.Version
				x.general = append(x.general, Cause{Kind: Republished, Subject: name, Message: fmt.Sprintf("chart %s was republished in %s with other content", name, pulled.Repo)})
			}
		}
	}
}

// IsRepublished reports whether one version of a chart has had two contents.
func IsRepublished(was, now inputs.Pulled) bool {
	return was.Name == now.Name && was.Repo == now.Repo && was.Version == now.Version && was.Digest != now.Digest
}

const mostSources = 5

// sourceCauses leaves out other templates when the object's own has changed.
func (x *Explainer) sourceCauses(origin rendering.Origin) []Cause {
	names := x.sources
	_, inChart, _ := strings.Cut(origin.Template, "/")
	for _, chart := range x.Source.Charts {
		if own := path.Join(chart.Dir, inChart); chart.Release == origin.Release && slices.Contains(names, own) {
			names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
				return name != own && strings.HasPrefix(name, chart.Dir+"/") && strings.Contains(name, "/templates/") && !strings.HasPrefix(path.Base(name), "_")
			})
		}
	}
	var causes []Cause
	for _, name := range names[:min(len(names), mostSources)] {
		how := "changed in the source"
		if x.lock.Source.Files[name] == "" {
			how = "is new in the stage's source"
		} else if x.Source.Files[name] == "" {
			how = "is no longer in the stage's source"
		}
		causes = append(causes, Cause{Kind: Source, Subject: name, Message: name + " " + how})
	}
	if more := len(names) - mostSources; more > 0 {
		causes = append(causes, Cause{Kind: Source, Message: fmt.Sprintf("%d more source files changed", more)})
	}
	return causes
}

func (x *Explainer) compareRenderer() {
	was, now := x.lock.Renderer, x.Renderer
	var parts []string
	for _, part := range [][3]string{{"Helm", was.Helm, now.Helm}, {"Kustomize", was.Kustomize, now.Kustomize}, {"rendergate", was.Rendergate, now.Rendergate}} {
		if part[1] != part[2] {
			parts = append(parts, fmt.Sprintf("%s %s -> %s", part[0], part[1], part[2]))
		}
	}
	if parts != nil {
		x.general = append(x.general, Cause{Kind: Renderer, Message: "the renderer changed (" + strings.Join(parts, ", ") + ")"})
	}
}
