package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/rendergate/rendergate/internal/report"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/step"
)

func (p *program) mergeReports(arguments []string) (*step.Result, error) {
	var names []string
	for _, argument := range arguments {
		if !isPattern(source.Files{}, argument) {
			names = append(names, argument)
			continue
		}
		matches, err := doublestar.FilepathGlob(argument, doublestar.WithFilesOnly())
		if err != nil || len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %s; check that the runs wrote their reports there", argument)
		}
		names = append(names, matches...)
	}
	files := make([][]byte, len(names))
	for i, name := range names {
		var err error
		if files[i], err = p.readReport(name); err != nil {
			return nil, fmt.Errorf("cannot read a report: %w", err)
		}
	}
	return report.Merge(names, files)
}

func (p *program) readReport(name string) ([]byte, error) {
	from := p.stdin
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		from = file
	}
	data, err := io.ReadAll(io.LimitReader(from, source.MaxOutput+1))
	if len(data) > source.MaxOutput {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, source.MaxOutput>>20)
	}
	return data, err
}
