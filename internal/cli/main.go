// Package cli is the command line: it reads options, calls package step, and prints.
package cli

import (
	"context"
	"io"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"
	"k8s.io/klog/v2"
)

// Main runs the process's command line and gives its exit status. An empty
// version stands for the one that Go recorded.
func Main(version string) int {
	// Helm and client-go log values, which may be secret.
	log.SetOutput(io.Discard)
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal, a second one kills as usual.
	context.AfterFunc(ctx, stop)

	p := &program{version: version, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environment: map[string]string{}}
	defer filterStderr()()
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		p.environment[name] = value
	}
	return p.run(ctx, os.Args[1:])
}

// program is one invocation and what it may touch.
type program struct {
	version        string
	environment    map[string]string
	stdin          io.Reader
	stdout, stderr io.Writer

	status int
}

func (p *program) getenv(name string) string { return p.environment[name] }

func (p *program) isTerminal(stream io.Writer) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && p.getenv("TERM") != "dumb"
}

func (p *program) hasColor(stream io.Writer) bool {
	return p.isTerminal(stream) && p.getenv("NO_COLOR") == ""
}
