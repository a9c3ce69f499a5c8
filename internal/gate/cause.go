package gate

import (
	"context"
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
)

// Cause is one reason for a difference. It converts to step.Cause field for field.
type Cause struct {
	Kind     string
	Subject  string
	Template string
	Message  string
}

// The kinds of cause.
const (
	causeCluster        = "cluster"
	causeSource         = "source"
	causeHandEdit       = "hand edit"
	causeRepublished    = "chart republished"
	causeRenderer       = "renderer changed"
	causeServerAssigned = "server assigned"
	causeCarried        = "carried"
	causeGenerated      = "generated"
	causeUnknown        = "unknown"
)

// explainer gives the causes of differences, by holding a fresh render's inputs against the lock.
type explainer struct {
	loaded *stage.Stage
	fresh  *pipeline.Render
	folder *output.Folder
	lock   *lock.Lock
	// files are the folder's as they are stored, and inClear the same with what we encrypted opened.
	files   []*output.File
	inClear []output.File
	// unrecorded are the objects that hold a generated value that the lock lacks.
	unrecorded map[object.ID]bool

	fileOf      map[object.ID]*output.File
	freshFileOf map[object.ID]output.File
	edited      map[string]bool

	// sources are the source files that changed.
	sources             []string
	general, capability []Cause
	answers             []answer
}

func findCauses(ctx context.Context, loaded *stage.Stage, committed *output.Reader, traced *pipeline.Traced) (*explainer, error) {
	x := &explainer{
		loaded: loaded, fresh: traced.Render, folder: committed.Folder, lock: committed.Folder.Lock, unrecorded: map[object.ID]bool{},
		fileOf: map[object.ID]*output.File{}, freshFileOf: map[object.ID]output.File{}, edited: map[string]bool{},
	}
	for _, landing := range traced.Evidence.Landings {
		for _, part := range landing.From {
			if traced.Evidence.Uses[part.ID].State != generated.Recorded {
				x.unrecorded[landing.Field.Object] = true
			}
		}
	}
	if err := x.indexFiles(committed); err != nil || x.lock == nil {
		return x, err
	}
	x.compareSource()
	x.compareRenderer()
	return x, x.compareCluster(ctx)
}

func (x *explainer) indexFiles(committed *output.Reader) error {
	var err error
	if x.files, err = committed.Files(x.fresh.Objects); err != nil || x.lock == nil {
		return err
	}
	inClear, err := committed.InClear(x.fresh.Objects)
	if err != nil {
		return err
	}
	for i, file := range inClear {
		x.inClear = append(x.inClear, *file)
		for _, o := range file.Objects {
			// Of two copies, the one in a file that we did not write is the stray.
			if x.fileOf[o.ID] == nil || !x.folder.Lists(file.Name) {
				x.fileOf[o.ID] = x.files[i]
			}
		}
	}
	freshFiles, err := x.loaded.Encryption(x.fresh, x.lock.Secrets.Fields).FilesInClear(x.lock.Layout, x.fresh.Objects)
	for _, file := range freshFiles {
		for _, o := range file.Objects {
			x.freshFileOf[o.ID] = file
		}
	}
	return err
}

// ofFile tells of a committed file that is not simply a file of manifests.
func (x *explainer) ofFile(file *output.File) Difference {
	change, how := diff.Removed, "added"
	if x.folder.Lists(file.Name) {
		change, how = diff.Changed, "edited"
	}
	return Difference{
		Change: secrets.Change{Kind: "File", Name: x.folder.Name(file.Name), Change: string(change), Note: "it " + file.Problem},
		Causes: []Cause{x.blameEdit(file.Name, how)},
	}
}

// of gives at least one cause.
func (x *explainer) of(change diff.Change) []Cause {
	if x.lock == nil && len(x.files) == 0 {
		return []Cause{{Kind: causeUnknown, Subject: x.folder.Path, Message: "nothing is committed in " + x.folder.Path}}
	}
	if x.lock == nil {
		return []Cause{{Kind: causeUnknown, Subject: x.folder.Path, Message: "of something that cannot be told: " + x.folder.Path + " has no lock"}}
	}
	causes := x.handEdit(change)
	if fresh, rendered := x.freshFileOf[change.ID]; causes != nil && rendered && output.Digest(fresh.Data) == x.lock.Files[fresh.Name] {
		return causes // The render is what it was, so nothing else is to blame.
	}
	origin := x.fresh.Origins[change.ID]
	fromInputs := slices.Concat(x.sourceCauses(origin), x.general)
	fromCluster := x.clusterCauses(change, origin, len(causes)+len(fromInputs) == 0)
	causes = slices.Concat(causes, fromCluster, fromInputs)
	if x.unrecorded[change.ID] {
		causes = append(causes, Cause{Kind: causeGenerated, Message: "it needs a generated value that the lock does not have"})
	}
	if len(causes) == 0 {
		causes = x.secretFileCauses()
	}
	if len(causes) == 0 {
		if x.lock.Edited {
			return []Cause{x.blameEdit(lock.FileName, "edited")}
		}
		causes = []Cause{{Kind: causeUnknown, Message: "of something that the lock does not record"}}
	}
	return causes
}

// blameEdit blames a committed file, which was "edited", "added" or "removed".
func (x *explainer) blameEdit(name, how string) Cause {
	return Cause{Kind: causeHandEdit, Subject: x.folder.Name(name), Message: x.folder.Name(name) + " was " + how + " by hand"}
}

func (x *explainer) handEdit(change diff.Change) []Cause {
	file := x.fileOf[change.ID]
	if change.Kind == diff.Added {
		// The object is not committed, so look at the file where it would be.
		name := x.freshFileOf[change.ID].Name
		at := slices.IndexFunc(x.files, func(file *output.File) bool { return file.Name == name })
		switch {
		case !x.folder.Lists(name):
			return nil
		case at < 0:
			return []Cause{x.blameEdit(name, "removed")}
		}
		file = x.files[at]
	}
	if _, known := x.edited[file.Name]; !known {
		x.edited[file.Name] = x.folder.WasEdited(file)
	}
	switch {
	case !x.folder.Lists(file.Name) && (x.edited[file.Name] || change.Kind == diff.Removed):
		return []Cause{x.blameEdit(file.Name, "added")}
	case x.edited[file.Name]:
		return []Cause{x.blameEdit(file.Name, "edited")}
	}
	return nil
}
