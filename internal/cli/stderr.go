package cli

import (
	"os"
	"regexp"
	"time"
)

var deprecationNotice = regexp.MustCompile(`# Warning: '\w+' is deprecated\. Please use .*\n`)

// filterStderr drops the notices that Kustomize prints to os.Stderr on every
// build, since a stage's own warnings say the same once. All else passes, as a
// kubeconfig's exec plugin prompts there. Call the result before the process ends.
func filterStderr() (flush func()) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return func() {}
	}
	original, drained := os.Stderr, make(chan struct{})
	os.Stderr = writer
	go func() {
		defer close(drained)
		// As large as the pipe, so that no read ends inside a notice.
		buffer := make([]byte, 64<<10)
		for {
			count, err := reader.Read(buffer)
			if err != nil {
				return
			}
			_, _ = original.Write(deprecationNotice.ReplaceAll(buffer[:count], nil))
		}
	}()
	return func() {
		_ = writer.Close()
		select {
		case <-drained:
		case <-time.After(200 * time.Millisecond): // A plugin's daemon may hold the pipe open.
		}
	}
}
