package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
)

const (
	// A job that fills memory at 2 GB/s gets 20 MB past its limit in this time.
	memoryCheckInterval = 10 * time.Millisecond
	maxOutcomeBytes     = 8 << 20
	maxCrashBytes       = 64 << 10
)

// sharedVariables are all that every job inherits: how to reach the network and
// whom to trust there.
func sharedVariables() []string {
	return []string{
		"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "SYSTEMROOT",
	}
}

// children runs each job in a process of its own.
type children struct {
	config  *config
	command []string
	getenv  func(string) string
	workDir string
	log     *slog.Logger
}

func (c *children) run(ctx context.Context, r turn) *outcome {
	finished, err := c.runInScratch(ctx, r)
	switch {
	case err == nil:
		return finished
	case ctx.Err() != nil, errors.Is(err, errStopping):
		return nil
	default:
		return newOutcome(r.digest, failedResult(r.command, err), "")
	}
}

func (c *children) runInScratch(ctx context.Context, r turn) (*outcome, error) {
	assigned, err := c.task(r)
	if err != nil {
		return nil, fault.Errorf(fault.Options, "the server cannot read this caller's %w", err)
	}
	scratch, err := os.MkdirTemp(c.workDir, "job-")
	if err != nil {
		return nil, fault.Errorf(fault.Temporary, "the server cannot make a scratch folder: %w", err)
	}
	defer func() {
		if err := os.RemoveAll(scratch); err != nil {
			c.log.Error("cannot remove a scratch folder", "error", err)
		}
	}()
	limits := c.config.Limits
	ctx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	defer time.AfterFunc(limits.Timeout, func() {
		kill(fault.Errorf(fault.Temporary, "the job passed the server's time limit of %s; look for a template that never ends, or raise limits.timeout", limits.Timeout))
	}).Stop()
	errMemory := fmt.Errorf("the job passed the server's memory limit of %s; look for a template that keeps growing, or raise limits.memory", limits.Memory)

	stdout := &jobOutput{cappedBuffer: cappedBuffer{room: maxOutcomeBytes}, asked: make(chan struct{}, 1)}
	stderr := &cappedBuffer{room: maxCrashBytes}
	command := exec.CommandContext(ctx, c.command[0], c.command[1:]...)
	command.Dir, command.Env = scratch, c.environment(scratch, assigned.Cluster)
	command.Stdout, command.Stderr, command.WaitDelay = stdout, stderr, time.Second
	confine(command)
	var watchers sync.WaitGroup
	var isPaused bool
	watching, stopWatching := context.WithCancel(ctx)
	err = supervise(command, assigned, func(pid int, stdin io.Writer) {
		watchers.Go(func() {
			if watchMemory(watching, pid, limits.memoryBytes) {
				kill(errMemory)
			}
		})
		watchers.Go(func() {
			if err := allowPushes(watching, r, stdout.asked, stdin); err != nil && (watching.Err() == nil || ctx.Err() != nil) {
				isPaused = true
				kill(err)
			}
		})
	})
	stopWatching()
	watchers.Wait()

	// A whole outcome counts however the process then ended: its push has happened.
	var finished outcome
	if json.Unmarshal(stdout.kept.Bytes(), &finished) == nil && finished.Verdicts != nil {
		return &finished, nil
	}
	cause := context.Cause(ctx)
	if isPaused && fault.KindOf(cause) == fault.Temporary {
		return nil, fault.Errorf(fault.Refused, "the job was ready to push, but no request for it came within the server's time limit of %s, "+
			"so it was given up; to promote, send a new id and keep sending it", limits.Timeout)
	}
	if cause == nil && strings.Contains(stderr.kept.String(), "out of memory") {
		cause = errMemory
	}
	if cause == nil {
		c.log.Error("job crashed", append(r.logFields(), "error", err, "stack", stackOf(stderr.kept.String()))...)
		cause = fmt.Errorf("the job's process ended without a result (%w); see the server's log", cmp.Or(err, errors.New("exit status 0")))
	}
	if r.commits() {
		cause = fmt.Errorf("%w. If it had already pushed, that commit passed the gate and stays", cause)
	}
	return nil, cause
}

// supervise sends the task, and holds the pipe open: its end tells the child
// that the server is gone.
func supervise(command *exec.Cmd, assigned *task, watch func(pid int, stdin io.Writer)) error {
	// Linux sends the parent-death signal when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	offerToOOMKiller(command.Process.Pid)
	watch(command.Process.Pid, stdin)
	sendErr := json.NewEncoder(stdin).Encode(assigned)
	return cmp.Or(command.Wait(), sendErr)
}

// allowPushes answers the job each time that it asks, once its caller is there. It gives an error if that wait was cut short.
func allowPushes(ctx context.Context, t turn, asked <-chan struct{}, stdin io.Writer) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-asked:
		}
		if err := t.awaitCaller(ctx); err != nil {
			return err
		}
		_, _ = stdin.Write([]byte{youMay}) // If the job has ended, Wait says how.
	}
}

// watchMemory reports whether the process passed the limit before ctx ended.
// GOMEMLIMIT alone only makes the collector work harder, and an rlimit counts
// the address space that Go reserves, not what it uses.
func watchMemory(ctx context.Context, pid int, limit int64) bool {
	ticker := time.NewTicker(memoryCheckInterval)
	defer ticker.Stop()
	for memoryInUse(pid) <= limit {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
	}
	return true
}

func (c *children) task(r turn) (*task, error) {
	document, err := r.caller.readCredentials(c.getenv)
	if err != nil {
		return nil, err
	}
	maps.Copy(document, r.options)
	assigned := &task{
		Command: r.command, Digest: r.digest, Options: document,
		Received: r.received, IsRetry: r.isRetry, IsAttended: r.isAttended,
		Source: r.source, Repo: r.repo, Branches: r.branches,
		Grants: r.caller.Grants, Secrets: *r.caller.Secrets, PlainHTTP: r.caller.PlainHTTP,
		// A shared cache would hand one caller's private charts to another.
		CacheDir: filepath.Join(cmp.Or(c.config.CacheDir, filepath.Join(c.workDir, "cache")), r.caller.Name),
	}
	if chosen := c.config.cluster(r.clusterName); chosen != nil {
		assigned.Cluster = *chosen
	}
	return assigned, nil
}

func (c *children) environment(scratch string, target cluster) []string {
	names := append(sharedVariables(), target.Env...)
	if target.InCluster {
		names = append(names, "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT")
	}
	// The collector aims below the limit, so that garbage alone does not pass it.
	environment := []string{"HOME=" + scratch, "TMPDIR=" + scratch, fmt.Sprint("GOMEMLIMIT=", c.config.Limits.memoryBytes/4*3)}
	for _, name := range names {
		if value := c.getenv(name); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	return environment
}

var stackFrame = regexp.MustCompile(`(?m)^\t\S+\.go:\d+`)

// stackOf keeps only the code positions of a crash. The rest of a job's stderr
// may quote values, so it is never logged.
func stackOf(stderr string) []string {
	frames := stackFrame.FindAllString(stderr, 20)
	for i, frame := range frames {
		frames[i] = strings.TrimSpace(frame)
	}
	return frames
}
