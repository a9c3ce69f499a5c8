package promotion_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/promotion"
	"github.com/rendergate/rendergate/internal/transfer"
	"github.com/rendergate/rendergate/internal/workspace"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/project"
)

// outage is a project that promotes to a git host which can be made to fail.
type outage struct {
	*project.Project
	server *gitserver.Server
	repo   *gitserver.Repo
	url    string
}

func newOutage(t *testing.T, protocol string) outage {
	o := outage{Project: project.New(t, nil), server: gitserver.Start(t, gitserver.Options{})}
	o.repo = o.server.Repo(t, "deploy", nil)
	o.url = map[string]string{"http": o.repo.URL, "ssh": o.repo.SSHURL}[protocol]
	maps.Copy(o.Variables, o.server.Env())
	o.Fleet.Repo, o.Fleet.Branch = o.url, "prod"
	return o
}

func eachProtocol(t *testing.T, test func(*testing.T, outage)) {
	for _, protocol := range []string{"http", "ssh"} {
		t.Run(protocol, func(t *testing.T) { test(t, newOutage(t, protocol)) })
	}
}

func (o outage) promote(tier string) fleet.Outcome[promotion.Result] {
	return o.serve(tier, promotion.Request{})
}

func (o outage) serve(tier string, request promotion.Request) fleet.Outcome[promotion.Result] {
	o.Set("tier=" + tier)
	w := workspace.New(o.Workspace)
	defer w.Close()
	targets, _, err := fleet.Targets(o.Fleet)
	check.NoError(o.T, err)
	options := promotion.Options{Stage: o.Options, Workers: fleet.Workers{Jobs: 1, Timeout: time.Hour}, Request: request}
	return promotion.Promote(transfer.WithoutPauses(o.T.Context()), w, targets, options)[0]
}

// history gives a branch's commits, newest first.
func (o outage) history(branch string) []string {
	return strings.Fields(gitserver.Git(o.T, o.repo.Dir, "rev-list", branch))
}

func TestAPromotionOutlastsAFailureAtEachRequest(t *testing.T) {
	for name, c := range map[string]struct {
		branch, startFrom string
		isFirst           bool
	}{
		"to the stage's branch":  {branch: "prod"},
		"from another branch":    {branch: "proposal", startFrom: "prod"},
		"from one that is to be": {branch: "proposal", startFrom: "new", isFirst: true},
	} {
		t.Run(name, func(t *testing.T) {
			eachProtocol(t, func(t *testing.T, o outage) {
				before := o.promote("silver").Value.Commit
				o.Fleet.Branch, o.Fleet.StartFrom = c.branch, c.startFrom
				// promoteFailing counts the requests, and fails the nth.
				promoteFailing := func(nth int, failure gitserver.Failure) (requests int) {
					gitserver.Write(t, o.repo.Dir, files{"refs/heads/prod": before + "\n"})
					o.Remove(o.repo.Dir + "/refs/heads/proposal")
					o.Remove(o.repo.Dir + "/refs/heads/new")
					o.server.Fail(func(bool) gitserver.Failure {
						if requests++; requests == nth {
							return failure
						}
						return gitserver.Works
					})
					outcome := o.promote("gold")
					o.server.Fail(nil)
					what := fmt.Sprintf("with failure %d at request %d, ", failure, nth)
					check.Equal(t, what+"the error", outcome.Err, nil)
					check.Equal(t, what+"the status", outcome.Value.Status, promotion.Promoted)
					parent := before
					if c.isFirst {
						parent = o.repo.Tip(t, c.startFrom)
					}
					check.Equal(t, what+"the branch", o.history(c.branch), []string{outcome.Value.Commit, parent})
					return requests
				}
				requests := promoteFailing(0, gitserver.Works)
				check.Equal(t, "it reads and pushes", requests >= 3, true)
				for nth := 1; nth <= requests; nth++ {
					for _, failure := range []gitserver.Failure{gitserver.Before, gitserver.After} {
						check.Equal(t, "a failure costs requests", promoteFailing(nth, failure) > requests, true)
					}
				}
			})
		})
	}
}

func TestAHostThatStaysDownGivesOneErrorAndTheNextRunOneCommit(t *testing.T) {
	eachProtocol(t, func(t *testing.T, o outage) {
		requests := 0
		o.server.Fail(func(bool) gitserver.Failure { requests++; return gitserver.Before })
		check.Kind(t, o.promote("gold").Err, fault.Temporary, o.url, "after 5 tries")
		o.server.Fail(nil)
		check.Equal(t, "requests", requests, 5)

		isDown := false
		o.server.Fail(func(isPush bool) gitserver.Failure {
			switch {
			case isDown:
				return gitserver.Before
			case isPush:
				isDown = true
				return gitserver.After
			}
			return gitserver.Works
		})
		err := o.promote("gold").Err
		o.server.Fail(nil)
		landed := o.repo.Tip(t, "prod")
		check.Kind(t, err, fault.Temporary, o.url, "the push of "+landed, "may have landed")
		check.Equal(t, "the next status", o.promote("gold").Value.Status, promotion.Unchanged)
		check.Equal(t, "the branch", o.history("prod"), []string{landed})
	})
}

func TestARetriedPushUndoesNoNewerChange(t *testing.T) {
	for name, c := range map[string]struct {
		// Someone else promotes a tier, or else commits files.
		tier  string
		files files
		want  promotion.Status
	}{
		"a newer promotion":  {tier: "platinum", want: promotion.Failed},
		"an edit by hand":    {files: files{project.Manifest: project.ConfigMap("shop", "web", "tier: mine")}, want: promotion.Failed},
		"the same promotion": {tier: "gold", want: promotion.Unchanged},
		"another stage":      {files: files{"other/a.yaml": "a: b\n"}, want: promotion.Promoted},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutage(t, "http")
			before := o.promote("silver").Value.Commit
			if c.tier != "" {
				check.NoError(t, o.promote(c.tier).Err)
			} else {
				o.repo.Commit(t, "prod", "Theirs", c.files)
			}
			// Within one second, the same promotion would be the very same commit.
			theirs := gitserver.Git(t, o.repo.Dir, "commit-tree", "-p", before, "-m", "Theirs", "prod^{tree}")
			moveTo := func(commit string) { gitserver.Write(t, o.repo.Dir, files{"refs/heads/prod": commit + "\n"}) }
			moveTo(before)
			o.server.FailOnePush(gitserver.Before, func() { moveTo(theirs) })

			outcome := o.promote("gold")
			check.Equal(t, "the status", outcome.Value.Status, c.want)
			check.Equal(t, "the branch moved on", o.repo.Tip(t, "prod") != theirs, c.want == promotion.Promoted)
			if c.want == promotion.Failed {
				check.Kind(t, outcome.Err, fault.Refused, "the newer commit "+theirs[:7], "nothing was pushed", "run this one again")
			}
		})
	}
}

func TestARetriedPushUndoesNoNewerPromotionOfAStageThatItLeftAlone(t *testing.T) {
	o := newOutage(t, "http")
	const other = "web/stages/test"
	o.Commit("Add a stage", files{other + "/kustomization.yaml": o.Read(project.Stage + "/kustomization.yaml")})
	o.Fleet.Out = []string{"{stage}"}
	before, theirs := o.promote("silver").Value.Commit, o.promote("platinum").Value.Commit
	moveTo := func(commit string) { gitserver.Write(t, o.repo.Dir, files{"refs/heads/prod": commit + "\n"}) }
	moveTo(before)
	o.server.FailOnePush(gitserver.Before, func() { moveTo(theirs) })

	o.Fleet.Stages = append(o.Fleet.Stages, other)
	check.Kind(t, o.promote("silver").Err, fault.Refused, "the newer commit "+theirs[:7])
	check.Equal(t, "the branch", o.repo.Tip(t, "prod"), theirs)
}
