package budget

import (
	"strings"

	"github.com/rendergate/rendergate/internal/source"
)

const (
	errOutput = Exceeded("a template's output is larger than the limit of 256 MiB; look for a runaway loop in the chart")
	// Parsed YAML takes hundreds of bytes for each value.
	mostPrinted = 2_000_000
	errPrinted  = Exceeded("the chart prints more than the limit of 2,000,000 lines and list items; look for a runaway loop in the chart")

	// pieceSize keeps a long output from being copied again and again as it grows.
	pieceSize = 1 << 20
)

// Output collects what a template prints.
type Output struct {
	budget *Budget
	size   int
	pieces []string
	last   strings.Builder
}

// NewOutput gives an empty one.
func (b *Budget) NewOutput() *Output { return &Output{budget: b} }

func (o *Output) Write(data []byte) (int, error) {
	if o.size += len(data); o.size > source.MaxOutput {
		return 0, errOutput
	}
	if err := o.budget.Made(len(data)); err != nil {
		return 0, err
	}
	if o.last.Len() > pieceSize {
		o.pieces = append(o.pieces, o.last.String())
		o.last.Reset()
	}
	return o.last.Write(data)
}

// Text gives all that was printed.
func (o *Output) Text() (string, error) {
	if o.pieces == nil {
		return o.last.String(), nil
	}
	text := strings.Join(append(o.pieces, o.last.String()), "")
	*o = Output{budget: o.budget}
	return text, o.budget.Made(len(text))
}

// Print counts a file's whole output, which is about to be parsed.
func (b *Budget) Print(text string) error {
	if b.printed += strings.Count(text, "\n") + strings.Count(text, ","); b.printed > mostPrinted {
		return errPrinted
	}
	return nil
}
