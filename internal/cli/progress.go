package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/rendergate/rendergate/step"
)

// progress draws one line on a terminal: a bar of stages where there are
// several, else a bar of the chart being downloaded.
type progress struct {
	terminal io.Writer

	mutex sync.Mutex
	bar   *progressbar.ProgressBar
	// download names the chart that the bar measures. It is empty for a bar of stages.
	download string
	closed   bool
}

func (p *progress) update(event step.Progress) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	isStages := event.Download == ""
	if p.closed || isStages && event.Total < 2 {
		return
	}
	if isStages && p.download != "" {
		p.clear()
	}
	if p.bar == nil {
		p.start(event)
	}
	switch {
	case event.Download == p.download:
		_ = p.bar.Set64(event.Done)
		if !isStages && event.Done == event.Total {
			p.clear()
		}
	case p.download == "" && event.Done == event.Total:
		p.bar.Describe("Stages")
	case p.download == "":
		p.bar.Describe(fmt.Sprintf("Stages (%s: %d KiB)", label(event.Download), event.Done>>10))
	}
}

func (p *progress) start(event step.Progress) {
	description, total := "Stages", event.Total
	if event.Download != "" {
		description = label(event.Download)
	}
	if total <= 0 {
		total = -1
	}
	p.download = event.Download
	p.bar = progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(description),
		progressbar.OptionShowBytes(event.Download != ""), progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(20), progressbar.OptionSetPredictTime(false),
		progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionClearOnFinish(),
		// Otherwise a spinner redraws itself from a goroutine of its own.
		progressbar.OptionSetSpinnerChangeInterval(0))
}

// label keeps a chart's name from wrapping the line or steering the terminal.
func label(name string) string {
	return fmt.Sprintf("%.24s", strings.Trim(strconv.QuoteToASCII(name), `"`))
}

func (p *progress) clear() {
	if p.bar != nil {
		fmt.Fprint(p.terminal, "\r\x1b[K")
	}
	p.bar, p.download = nil, ""
}

// close erases the line. A stage that outlived its time limit can report later, unheard.
func (p *progress) close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.clear()
	p.closed = true
}
