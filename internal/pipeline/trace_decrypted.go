package pipeline

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/sops"
)

// decryptedFile is an input that the source holds encrypted. Each value that was encrypted is secret, wherever it lands.
type decryptedFile struct {
	name string
	sops.File
}

func decryptedFiles(source Source) []decryptedFile {
	byName := source.Decrypted()
	var files []decryptedFile
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		files = append(files, decryptedFile{name: name, File: byName[name]})
	}
	return files
}

func (f decryptedFile) what() string { return "a value decrypted from " + f.name }

func (f decryptedFile) traceOf(trace secrets.Trace, sought ...string) secrets.DataTrace {
	return secrets.DataTrace{What: f.what(), Decrypted: true, Sought: sought, Trace: trace}
}

func (f decryptedFile) datum() datum {
	eachPart := func(text string, change edit) string {
		return f.EachSecret(text, func(value string) string {
			switch {
			case secrets.IsPublic(value):
				return value
			case strings.Contains(value, "\n") || strings.HasPrefix(value, "{"):
				return eachValue(value, change)
			}
			return change(value)
		})
	}
	return fileDatum(inputs.InClear(f.name), f.Text, eachPart)
}

func (t *tracer) traceDecrypted(ctx context.Context, files []decryptedFile) []secrets.DataTrace {
	variations := make([]variation, len(files))
	for i, file := range files {
		variations[i] = file.datum().whole(scramble)
	}
	var traces []secrets.DataTrace
	for i, found := range t.follow(ctx, variations) {
		file := files[i]
		if found.isDisrupted() {
			traces = append(traces, t.traceDecryptedParts(ctx, file)...)
		} else {
			traces = append(traces, file.traceOf(found.Trace))
		}
		for _, part := range file.datum().parts() {
			if strings.Contains(part, "PRIVATE KEY-----") {
				traces = append(traces, file.traceOf(secrets.Trace{}, part)) // A probe leaves a key's body as it is.
			}
		}
	}
	return traces
}

// traceDecryptedParts is for a file with a value that a chart tests, so that changing it removes objects or fails the render.
func (t *tracer) traceDecryptedParts(ctx context.Context, file decryptedFile) []secrets.DataTrace {
	data := file.datum()
	parts := data.parts()
	variations := make([]variation, len(parts))
	for i, part := range parts {
		variations[i] = data.part(i, part, scramble)
	}
	var traces []secrets.DataTrace
	for i, found := range t.follow(ctx, variations) {
		traces = append(traces, file.traceOf(found.Trace))
		if !found.isDisrupted() {
			continue
		}
		gentle := t.follow(ctx, []variation{data.part(i, parts[i], scrambleEnd)})[0]
		if gentle.failed {
			t.warnOfSearch("a part of " + file.name)
		}
		if len(parts[i]) >= secrets.ShortestSought { // Else it is a switch, which decides whether the objects are there.
			gentle.Words = append(gentle.Words, t.contentsOf(gentle.vanished)...)
		}
		traces = append(traces, file.traceOf(gentle.With(t.search(parts[i]))))
	}
	return traces
}
