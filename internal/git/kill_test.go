package git

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// What a killed run leaves. The next release must still know them.
const (
	temporaryName = ".rendergate.tmp"
	lockMark      = "held by rendergate; running it again removes this file"
)

// TestMain lets the test binary be the process that gets killed.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "promote" {
		os.Exit(m.Run())
	}
	if err := child(os.Args[2], os.Args[3], os.Args[4], os.Args[5]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// generation rewrites 40 files, and replaces a folder of another name.
func generation(folder, name string, tip []File) []Change {
	content := files{folder + "/only-" + name + "/x.yaml": name}
	for i := range 40 {
		content[fmt.Sprintf("%s/%d.yaml", folder, i)] = fmt.Sprintln(folder, name, i)
	}
	changes := writes(content)
	for _, file := range tip {
		if _, kept := content[file.Path]; !kept {
			changes = append(changes, Change{Path: file.Path, Delete: true})
		}
	}
	return changes
}

func child(mode, dir, folder, name string) error {
	ctx := context.Background()
	c, err := Find(dir, Options{})
	if err != nil {
		return err
	}
	var d *Destination
	switch mode {
	case "commit":
		d, err = c.OpenCurrent(ctx, Commit)
	case "push":
		d, err = c.OpenCurrent(ctx, Push)
	default:
		d, err = c.OpenBranch(ctx, "prod", Push)
	}
	if err != nil {
		return err
	}
	tip, err := d.Tip().List(ctx, folder)
	if err != nil {
		return err
	}
	// As a caller does, it leaves out what the tip already has.
	changes := generation(folder, name, tip)
	if data, _ := d.Tip().Read(ctx, folder+"/only-"+name+"/x.yaml"); data != nil {
		changes = nil
	}
	if err := d.Preflight(ctx, changes); err != nil {
		return err
	}
	fmt.Println("publishing")
	return tryPromote(ctx, d, changes)
}

// start gives a child process once it is about to publish.
func start(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.Command(os.Args[0], append([]string{"promote"}, args...)...)
	command.Env, command.Stderr = []string{"GORACE=atexit_sleep_ms=0"}, os.Stderr
	stdout, err := command.StdoutPipe()
	check.NoError(t, err)
	check.NoError(t, command.Start())
	_, _ = bufio.NewReader(stdout).ReadString('\n')
	return command
}

func TestAKilledPromotionIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"commit", "push", "branch"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			_, repo := served(t, gitserver.Options{})
			dir, ref := gitserver.Clone(t, repo.AuthURL), "main"
			if mode == "branch" {
				ref = "prod"
			}
			gitserver.Write(t, dir, files{"README": "my edit\n"})
			command := start(t, mode, dir, "stage", "first")
			began := time.Now()
			check.NoError(t, command.Wait())
			span := time.Since(began)

			// Kills come at even steps through a run, and as soon as each of these files is seen.
			const steps = 10
			triggers := []string{".git/rendergate.tmp", ".git/refs/heads/" + ref + ".lock", ".git/index.lock", ".git/rendergate.journal", "stage/" + temporaryName, ".git/refs/remotes/origin/" + ref + ".lock"}
			interrupted := 0
			for round := range steps + len(triggers) {
				name, old := fmt.Sprint("round", round), git(t, dir, "rev-parse", ref)
				command := start(t, mode, dir, "stage", name)
				ended := make(chan error, 1)
				go func() { ended <- command.Wait() }()
				if round < steps {
					time.Sleep(span * time.Duration(round) / steps)
				}
				for round >= steps && len(ended) == 0 && !disk.Exists(filepath.Join(dir, triggers[round-steps])) {
					time.Sleep(10 * time.Microsecond)
				}
				_ = command.Process.Kill()
				if <-ended != nil {
					interrupted++
				}
				whole := func(dir string) {
					check.Equal(t, name+": the parent", git(t, dir, "rev-parse", ref+"^"), old)
					check.Equal(t, name+": the new files", len(strings.Fields(git(t, dir, "grep", "-l", name, ref))), 41)
				}
				if git(t, dir, "rev-parse", ref) != old {
					whole(dir)
				}
				check.NoError(t, start(t, mode, dir, "stage", name).Wait())
				whole(dir)
				if mode != "commit" {
					check.Equal(t, name+": the remote", repo.Tip(t, ref), git(t, dir, "rev-parse", ref))
				}
				check.Equal(t, name+": git status", status(t, dir), " M README")
				for path := range snapshot(t, filepath.Join(dir, ".git")) {
					if strings.HasSuffix(path, ".lock") || strings.HasSuffix(path, ".journal") {
						t.Errorf("%s left %s", name, path)
					}
				}
			}
			if interrupted == 0 {
				t.Error("no kill came in time")
			}
			gitserver.Fsck(t, dir)
			gitserver.Fsck(t, repo.Dir)
		})
	}
}

func TestFinishingKeepsEditsMadeSinceTheKill(t *testing.T) {
	t.Parallel()
	dir := seeded(t)
	from := git(t, dir, "rev-parse", "HEAD")
	to := promote(t, current(t, dir, Commit), promotion())
	git(t, dir, "read-tree", "--reset", "-u", from)
	gitserver.Write(t, dir, files{
		".git/rendergate.journal": fmt.Sprintf(`{"Ref": "refs/heads/main", "From": %q, "To": %q}`, from, to),
		".git/index.lock":         lockMark, "out/" + temporaryName: "half", "out/a.yaml": "mine\n",
	})
	before := snapshot(t, dir)
	current(t, dir, ReadOnly)
	check.Equal(t, "the checkout after a reader", snapshot(t, dir), before)
	current(t, dir, Commit)
	check.Equal(t, "the status and the edit", []string{status(t, dir), onDisk(dir, "out/a.yaml")}, []string{" M out/a.yaml", "mine\n"})
}

func TestProcessesShareACheckout(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string][2]string{"commit": {"main", "9"}, "push": {"main", "9"}, "branch": {"prod", "8"}} {
		_, repo := served(t, gitserver.Options{})
		dir := gitserver.Clone(t, repo.AuthURL)
		var commands []*exec.Cmd
		for i := range 8 {
			command := exec.Command(os.Args[0], "promote", mode, dir, fmt.Sprint("stage", i), "x")
			command.Env, command.Stderr = []string{"GORACE=atexit_sleep_ms=0"}, os.Stderr
			check.NoError(t, command.Start())
			commands = append(commands, command)
		}
		for _, command := range commands {
			check.Equal(t, mode, command.Wait(), nil)
		}
		sound(t, dir)
		if mode != "commit" {
			dir = repo.Dir
		}
		check.Equal(t, mode+": commits", git(t, dir, "rev-list", "--count", want[0]), want[1])
	}
}
