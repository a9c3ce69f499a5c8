package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
)

// destinationChoice is one branch. A checkout with no branch means its current one.
type destinationChoice struct {
	checkout            *git.Checkout
	repo, branch, start string
	access              git.Access
}

// open tries a bad remote once, not once for each stage.
func (w *Workspace) open(ctx context.Context, choice destinationChoice) (*git.Destination, error) {
	return w.destinations.Do(ctx, choice, func() (*git.Destination, error) {
		switch {
		case choice.repo != "":
			options := w.gitOptions()
			options.Checkout = choice.checkout
			return git.OpenRemoteFrom(ctx, options, choice.repo, choice.branch, choice.start, choice.access)
		case choice.branch != "":
			return choice.checkout.OpenBranchFrom(ctx, choice.branch, choice.start, choice.access)
		default:
			return choice.checkout.OpenCurrent(ctx, choice.access)
		}
	})
}

// Location is where a stage is committed.
type Location struct {
	Destination *git.Destination
	// Folder is a path in the repository.
	Folder string
	// shown is how messages name the folder.
	shown string
}

// OpenLocation finds a target's branch and folder. Beside an error it still gives
// the branch, if it got that far.
func (w *Workspace) OpenLocation(ctx context.Context, target fleet.Target, access git.Access) (Location, error) {
	location := Location{Folder: target.Out, shown: filepath.ToSlash(target.Out)}
	if err := w.allowBranch(target.Branch); err != nil {
		return location, err
	}
	if target.StartFrom != "" {
		if err := w.allowBranch(target.StartFrom); err != nil {
			return location, err
		}
	}
	checkout, err := w.destinationCheckout(target)
	if err != nil {
		return location, fault.Mark(fault.Options, err)
	}
	location.Destination, err = w.open(ctx, destinationChoice{checkout: checkout, repo: target.Repo, branch: target.Branch, start: target.StartFrom, access: access})
	if err == nil && !target.OnBranch {
		location.Folder, err = checkout.Rel(target.Out)
	}
	return location, fault.Mark(fault.Options, err)
}

func (w *Workspace) allowBranch(branch string) error {
	if allow := w.Options.Service.AllowBranch; allow != nil {
		return fault.Mark(fault.Refused, allow(branch))
	}
	return nil
}

// ReadsOrigin is true where a target is read from origin's branch, which only a push can change.
func (w *Workspace) ReadsOrigin(target fleet.Target) bool {
	if target.Branch == "" || target.Repo != "" {
		return false
	}
	checkout, err := w.SourceCheckout(target)
	return err == nil && checkout.Origin() != ""
}

func (w *Workspace) destinationCheckout(target fleet.Target) (*git.Checkout, error) {
	switch {
	case target.Repo != "" && w.Options.Served:
		return nil, nil
	case target.Repo != "":
		// Only for its credentials, which actions/checkout leaves there.
		checkout, _ := w.SourceCheckout(target)
		return checkout, nil
	case target.Branch != "":
		checkout, err := w.SourceCheckout(target)
		if errors.Is(err, git.ErrNoCheckout) {
			err = fmt.Errorf("--branch means a branch of the source's repository, but %w; add --repo URL", err)
		}
		return checkout, err
	default:
		checkout, err := w.checkoutOf(target.Out)
		if errors.Is(err, git.ErrNoCheckout) {
			err = fmt.Errorf("--out %w; %s works on commits, so run `git init` there, or use `render --out` for plain files", err, w.Options.Command)
		}
		return checkout, err
	}
}

// LockPath is the path of the folder's lock in the repository.
func (p Location) LockPath() string { return path.Join(p.Folder, lock.FileName) }

// Read gives the folder as a commit has it.
func (p Location) Read(ctx context.Context, revision *git.Revision) (*output.Folder, error) {
	return output.FromRevision(ctx, revision, p.Folder, p.shown)
}

// Committed is a target's folder at the tip of its branch.
type Committed struct {
	Location       Location
	Branch, Commit string
	Folder         *output.Folder
}

// ReadTip writes nothing. Beside an error it still gives what it found out.
func (w *Workspace) ReadTip(ctx context.Context, target fleet.Target) (Committed, error) {
	location, err := w.OpenLocation(ctx, target, git.ReadOnly)
	if err != nil {
		return Committed{}, err
	}
	tip := location.Destination.Tip()
	folder, err := location.Read(ctx, tip)
	return Committed{Location: location, Branch: location.Destination.Branch(), Commit: tip.ID(), Folder: folder}, err
}
