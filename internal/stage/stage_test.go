package stage_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/stage"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

type files = project.Files

// The two uses of a stage.
const (
	toCheck = true
	toWrite = false
)

func load(p *project.Project, locked *lock.Lock, use bool) (*stage.Stage, error) {
	pass, target := p.Open()
	return stage.Load(p.T.Context(), stage.Request{Pass: pass, Target: target, Options: p.Options, Lock: locked, Check: use})
}

func TestWhatTheFlagsAndTheLockComeTo(t *testing.T) {
	p := project.New(t, nil)
	p.Options.Layout, p.Options.Namespace, p.Options.Secrets.Policy = "single", "locked", "plain"
	p.Set("tier=gold")
	p.Promote()
	locked := p.ReadLock()

	for name, c := range map[string]struct {
		use     bool
		options stage.Options
		sets    []string
		// want is the layout, the namespace, the policy and the sets.
		want string
	}{
		"a check takes all from the lock":  {toCheck, stage.Options{}, nil, "single locked plain tier=gold"},
		"flags win":                        {toCheck, stage.Options{Layout: "kargo", Namespace: "given"}, []string{"tier=lead"}, "kargo given plain tier=lead"},
		"a write does not take the policy": {toWrite, stage.Options{}, []string{"tier=lead"}, "single locked refuse tier=lead"},
		"keep":                             {toWrite, stage.Options{KeepOrDrop: "keep"}, []string{"more=1"}, "single locked refuse tier=gold more=1"},
		"drop":                             {toWrite, stage.Options{KeepOrDrop: "drop"}, []string{"more=1"}, "single locked refuse more=1"},
		"the recorded source takes all":    {toWrite, stage.Options{RecordedSource: true}, nil, "single locked plain tier=gold"},
	} {
		p.Options = c.options
		p.Set(c.sets...)
		s := check.Value(load(p, locked, c.use))(t)
		got := []string{s.Layout, s.Namespace, s.Policy.Name}
		for _, set := range s.Carried.Sets {
			got = append(got, set.Key+"="+set.Value)
		}
		check.Equal(t, name, strings.Join(got, " "), c.want)
	}

	p.Options = stage.Options{}
	_, err := load(p, locked, toWrite)
	check.Kind(t, err, fault.Refused, "carried --set tier,", "--carried keep", "--carried drop")
	check.Lacks(t, err.Error(), "gold")
}

func TestAWriteRefusesAnotherModeUntilItIsAccepted(t *testing.T) {
	p := project.New(t, nil)
	p.Promote()
	p.Offline()
	_, err := load(p, p.ReadLock(), toWrite)
	check.Kind(t, err, fault.Refused, "was rendered against a snapshot, and this run is offline", "--new-cluster")
	check.Value(load(p, p.ReadLock(), toCheck))(t)
	p.Options.NewCluster = true
	check.Value(load(p, p.ReadLock(), toWrite))(t)
}

func TestTheRecordedSourceIsTheLocksCommit(t *testing.T) {
	p := project.New(t, nil)
	recorded := p.Head()
	p.Promote()
	locked := p.ReadLock()
	p.Commit("Gold", files{project.Values: "tier: gold\n"})
	check.Equal(t, "the work tree is the lock's source", check.Value(load(p, locked, toCheck))(t).HasLockedSource(), false)

	p.Options.RecordedSource = true
	s := check.Value(load(p, locked, toCheck))(t)
	check.Equal(t, "that commit is the lock's source", s.HasLockedSource(), true)
	check.Equal(t, "commit", s.Origin.Commit, recorded)

	_, err := load(p, nil, toCheck)
	check.Kind(t, err, fault.Options, "needs this stage's lock")
	locked.Source.Uncommitted = true
	_, err = load(p, locked, toCheck)
	check.Error(t, err, "was promoted from uncommitted changes")
}

// changes says, for each edit of the work tree, whether the stage reads it.
var changes = map[string]struct {
	write, remove string
	read          bool
}{
	"nothing":                      {},
	"a file that it does not read": {write: "web/README.md"},
	"the deletion of one":          {remove: project.Stage + "/NOTES.md"},
	"its values":                   {write: project.Values, read: true},
	"a new template":               {write: project.Templates + "more.yaml", read: true},
	"a deleted template":           {remove: project.Templates + "web.yaml", read: true},
	"its deleted values":           {remove: project.Values, read: true},
	"deleted settings above it":    {remove: "web/rendergate.yaml", read: true},
}

func TestOnlyAChangeToWhatAStageReadsCounts(t *testing.T) {
	for name, c := range changes {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, files{project.Stage + "/NOTES.md": "Notes", "web/rendergate.yaml": "secrets: {policy: plain}\n"})
			if c.write != "" {
				p.Write(files{c.write: "# Edited.\n"})
			}
			if c.remove != "" {
				p.Remove(c.remove)
			}
			s := check.Value(load(p, nil, toWrite))(t)
			check.Equal(t, "uncommitted", check.Value(s.IsUncommitted(t.Context()))(t), c.read)

			pass, target := p.Open()
			kept := check.Value(stage.ChangedSince(t.Context(), pass, target, "HEAD", []string{target.Dir()}))(t)
			check.Equal(t, "changed since HEAD", len(kept) == 1, c.read)
		})
	}
}

func TestAStageThatCannotBeLoadedCountsAsChanged(t *testing.T) {
	p := project.New(t, files{"broken/kustomization.yaml": "resources: [gone.yaml]\n"})
	p.Write(files{"README.md": "Shop"})
	pass, target := p.Open()
	broken := filepath.Join(p.Dir, "broken")
	check.Equal(t, "stages", check.Value(stage.ChangedSince(t.Context(), pass, target, "HEAD", []string{broken, target.Dir()}))(t), []string{broken})
}

func TestATraceIsToldOfTheFilesThatGitIgnores(t *testing.T) {
	for name, c := range map[string]struct {
		ignore string
		want   []string
	}{
		"none":               {"*.log", nil},
		"a generator's":      {"*.env", []string{project.Stage + "/db.env"}},
		"a file of a chart":  {"web.yaml", []string{project.Templates + "web.yaml"}},
		"a downloaded chart": {harness.ChartDir, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, files{
				".gitignore": c.ignore + "\n", project.Stage + "/db.env": "password=ignored\n", project.Stage + "/unread.env": "a=b\n",
				project.Stage + "/kustomization.yaml": "resources: [../../base]\nsecretGenerator: [{name: db, envs: [db.env]}]\n",
			})
			ignored := check.Value(check.Value(load(p, nil, toWrite))(t).Ignored(t.Context()))(t)
			var names []string
			for _, file := range ignored {
				names = append(names, file.Name)
			}
			check.Equal(t, "ignored", names, c.want)
		})
	}
}

func TestAnOfflineRenderListsTheLookupsThatItLeftEmpty(t *testing.T) {
	p := project.New(t, nil)
	for mode, want := range [][]string{nil, {"ConfigMap platform/sizing, read by web/templates/web.yaml"}} {
		pass, target := p.Open()
		summary := check.Value(stage.Print(t.Context(), pass, target, p.Options))(t).Summary
		check.Equal(t, "mode", summary.Cluster, []string{"snapshot", "offline"}[mode])
		check.Equal(t, "unanswered", summary.Unanswered, want)
		check.Equal(t, "warnings", len(summary.Warnings), len(want))
		p.Offline()
	}
}

func TestACertificateIsWarnedOfFromThirtyDaysBeforeItExpires(t *testing.T) {
	for days, want := range map[int]int{31: 0, 29: 1} {
		certificate := fmt.Sprintf(`ca: {{ (genCAWithKey "ca" %d (genPrivateKey "ecdsa")).Cert | quote }}`, days)
		p := project.New(t, files{project.Templates + "ca.yaml": project.ConfigMap("shop", "ca", certificate)})
		p.Options.Secrets.Policy = "plain"
		p.Promote()
		values := check.Value(load(p, p.ReadLock(), toCheck))(t).Locked.Generated
		warnings := stage.ExpiryWarnings(values)
		check.Equal(t, "warnings", strings.Count(strings.Join(warnings, "\n"), "renew it with promote --regenerate"), want)

		for i := range values {
			values[i].Idle = true
		}
		check.Equal(t, "warnings once it is idle", stage.ExpiryWarnings(values), nil)
	}
}
