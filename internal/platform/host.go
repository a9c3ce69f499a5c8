// Package platform speaks to the system that runs rendergate as a step: Kargo
// or GitHub Actions.
package platform

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"unicode"
)

// MaxSummary is the size above which GitHub drops a step's summary, less a margin.
const MaxSummary = 1<<20 - 4<<10

// Host is one step's connection to its platform. With no platform, it only
// passes on the two streams.
type Host struct {
	// Stdout and Stderr take any text, whoever wrote it.
	Stdout, Stderr io.Writer

	// resume is the token that turns GitHub's workflow commands back on.
	resume  string
	stdout  *lineWriter
	stderr  *lineWriter
	outputs []*os.File
	summary *os.File
}

// Open finds the platform from its variables. It opens the output files now, so
// that a promotion does not happen and then fail to be reported. The Host is
// usable even with an error, and must be finished.
func Open(getenv func(string) string, stdout, stderr io.Writer) (*Host, error) {
	host := &Host{stdout: &lineWriter{to: stdout}, stderr: &lineWriter{to: stderr}}
	if getenv("GITHUB_ACTIONS") == "true" || getenv("GITHUB_OUTPUT") != "" {
		// The runner obeys commands on both streams and reads them in no fixed
		// order, so only one stream can be fenced reliably.
		host.stderr = host.stdout
		host.resume = rand.Text()
		fmt.Fprintf(host.stdout, "::stop-commands::%s\n", host.resume)
	}
	host.Stdout, host.Stderr = host.stdout, host.stderr

	var problems []error
	open := func(variable string) *os.File {
		path := getenv(variable)
		if path == "" {
			return nil
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
		if err != nil {
			problems = append(problems, fmt.Errorf("cannot write to the file that %s names: %w", variable, err))
		}
		return file
	}
	for _, variable := range []string{"KARGO_OUTPUT", "GITHUB_OUTPUT"} {
		if file := open(variable); file != nil {
			host.outputs = append(host.outputs, file)
		}
	}
	host.summary = open("GITHUB_STEP_SUMMARY")
	return host, errors.Join(problems...)
}

// Publish writes the step's outputs and, on GitHub, its summary. It calls
// markdown only where a summary is wanted. Call it once.
func (h *Host) Publish(outputs []Output, markdown func() string) error {
	var problems []error
	write := func(file *os.File, text string) {
		_, err := file.WriteString(text)
		if err = errors.Join(err, file.Close()); err != nil {
			problems = append(problems, fmt.Errorf("cannot hand the result to the platform: %w", err))
		}
	}
	for _, file := range h.outputs {
		write(file, formatOutputs(outputs))
	}
	if h.summary != nil {
		write(h.summary, markdown())
	}
	return errors.Join(problems...)
}

// Finish ends the log with the verdict, because Kargo keeps only a log's end.
// On GitHub, a failure also becomes an annotation.
func (h *Host) Finish(verdict string, failed bool) {
	verdict = oneLine(verdict)
	h.stderr.endLine()
	if h.resume == "" {
		fmt.Fprintf(h.stderr, "rendergate: %s\n", verdict)
		return
	}
	fmt.Fprintf(h.stdout, "::%s::\n", h.resume)
	// The runner's older syntax counts anywhere in a line.
	verdict = strings.ReplaceAll(verdict, "##[", "## [")
	if failed {
		fmt.Fprintf(h.stdout, "::error title=rendergate::%s\n", strings.ReplaceAll(verdict, "%", "%25"))
		return
	}
	fmt.Fprintf(h.stdout, "rendergate: %s\n", verdict)
}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// lineWriter knows whether a line is open, since a command counts only at the start of one.
type lineWriter struct {
	mutex   sync.Mutex
	to      io.Writer
	midLine bool
}

func (w *lineWriter) Write(data []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if len(data) > 0 {
		w.midLine = data[len(data)-1] != '\n'
	}
	return w.to.Write(data)
}

func (w *lineWriter) endLine() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.midLine {
		fmt.Fprintln(w.to)
		w.midLine = false
	}
}
