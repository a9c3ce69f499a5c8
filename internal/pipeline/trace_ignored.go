package pipeline

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/kustomization"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/source"
)

// IgnoredFile is a source file that git ignores, so that its content is not known to be public.
type IgnoredFile struct {
	// Name is its path from the root.
	Name string
	Text string
	Use  inputs.FileUse
}

func (f IgnoredFile) what() string { return "data of " + f.Name + ", which git ignores" }

func (f IgnoredFile) traceOf(trace secrets.Trace) secrets.DataTrace {
	return secrets.DataTrace{What: f.what(), File: f.Name, OfSecret: f.Use == inputs.ForSecret, Trace: trace}
}

func (f IgnoredFile) datum() datum {
	eachPart := eachSetting
	switch {
	case f.Use == inputs.AsYAML:
		eachPart = func(text string, change edit) string { return eachYAMLValue(f.Name, text, change) }
	case !isEnvFile(f.Text):
		eachPart = eachValue
	}
	return fileDatum(f.Name, f.Text, eachPart)
}

func fileDatum(name, original string, eachPart func(string, edit) string) datum {
	return datum{text: original, eachPart: eachPart, apply: func(c *changes, change edit) {
		text, changed := c.files[name]
		if !changed {
			text = original
		}
		c.files[name] = change(text)
	}}
}

// ignoredInClear leaves out the files that were decrypted, which are traced as such.
func ignoredInClear(ctx context.Context, source Source) ([]IgnoredFile, error) {
	ignored, err := source.Ignored(ctx)
	decrypted := source.Decrypted()
	return slices.DeleteFunc(slices.Clone(ignored), func(file IgnoredFile) bool {
		_, isDecrypted := decrypted[file.Name]
		return isDecrypted
	}), err
}

func (t *tracer) traceIgnored(ctx context.Context, files []IgnoredFile) []secrets.DataTrace {
	var traces []secrets.DataTrace
	for _, file := range files {
		data := file.datum()
		if file.Use == inputs.InChart {
			// A probe changes what .Files gives, but no template and no default values.
			for _, text := range append(data.parts(), file.Text) {
				traces = append(traces, t.searchIgnored(file, text))
			}
			traces = append(traces, t.secretsMadeBy(file))
		}
		if file.holdsValues() {
			traces = append(traces, t.traceIgnoredKeys(ctx, file)...)
		}
		whole := t.follow(ctx, []variation{data.whole(scramble)})[0]
		// All of a Secret's input is secret. Of another file, only the values that reach a Secret are.
		onlyInSecrets := !slices.ContainsFunc(whole.Shown(), func(word secrets.Word) bool { return !word.Field.InSecret() })
		if !whole.isDisrupted() && (file.Use == inputs.ForSecret || onlyInSecrets || !whole.InSecret) {
			traces = append(traces, file.traceOf(whole.Trace))
			continue
		}
		traces = append(traces, t.traceIgnoredParts(ctx, file)...)
	}
	return traces
}

// holdsValues reports whether the file is one document of Helm values.
func (f IgnoredFile) holdsValues() bool {
	document, _ := secrets.ParseDocument(f.Text)
	return f.Use == inputs.AsYAML && isValues(f.Name, document)
}

// traceIgnoredKeys leaves out short keys, which are settings and no tokens.
func (t *tracer) traceIgnoredKeys(ctx context.Context, file IgnoredFile) []secrets.DataTrace {
	var traces []secrets.DataTrace
	for _, copied := range copiedKeys(ctx, []datum{file.datum()}, t.followInBoth) {
		if len(copied.key) >= secrets.ShortestSought {
			traces = append(traces, file.traceOf(copied.trace))
		}
	}
	return traces
}

// secretsMadeBy gives the data of the Secrets whose template is the file.
func (t *tracer) secretsMadeBy(file IgnoredFile) secrets.DataTrace {
	trace := file.traceOf(secrets.Trace{})
	for _, o := range t.real.render.Objects {
		template := t.real.render.Origins[o.ID].Template
		inChart := template[max(0, strings.LastIndex(template, "/templates/")):]
		if !o.IsSecret() || sops.IsEncrypted(o) || inChart == "" || !strings.HasSuffix(file.Name, inChart) {
			continue
		}
		for _, word := range t.contentsOf([]*object.Object{o}) {
			if word.Field.InSecret() {
				trace.Trace.Words, trace.Trace.InSecret = append(trace.Trace.Words, word), true
			}
		}
	}
	return trace
}

func (t *tracer) traceIgnoredParts(ctx context.Context, file IgnoredFile) []secrets.DataTrace {
	data := file.datum()
	parts := data.parts()
	variations := make([]variation, len(parts))
	for i, part := range parts {
		variations[i] = data.part(i, part, scramble)
	}
	var traces []secrets.DataTrace
	for i, found := range t.follow(ctx, variations) {
		traces = append(traces, file.traceOf(found.Trace))
		if found.isDisrupted() {
			traces = append(traces, t.searchIgnored(file, parts[i]))
		}
		if found.failed && len(parts[i]) >= secrets.ShortestSought {
			traces = append(traces, t.traceCheckedPart(ctx, file, data.part(i, parts[i], scrambleEnd)))
		}
	}
	return traces
}

// traceCheckedPart is for a value that a chart has refused in another form.
func (t *tracer) traceCheckedPart(ctx context.Context, file IgnoredFile, gentle variation) secrets.DataTrace {
	found := t.follow(ctx, []variation{gentle})[0]
	if found.failed {
		t.warnOfSearch("a part of " + file.Name)
	}
	return file.traceOf(found.Trace)
}

// searchIgnored leaves out short text, which any Secret could hold by chance.
func (t *tracer) searchIgnored(file IgnoredFile, text string) secrets.DataTrace {
	if len(text) < secrets.ShortestSought {
		return secrets.DataTrace{}
	}
	return file.traceOf(t.search(text))
}

var settingLine = regexp.MustCompile(`^\s*[\w.-]+=`)

func isEnvFile(text string) bool {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' && !settingLine.MatchString(line) {
			return false
		}
	}
	return true
}

// eachSetting changes the value of each KEY=VALUE line.
func eachSetting(text string, change edit) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if key, value, isSetting := strings.Cut(line, "="); isSetting && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			lines[i] = key + "=" + change(value)
		}
	}
	return strings.Join(lines, "\n")
}

// eachYAMLValue changes every value of a values file. In a manifest, a patch or a
// kustomization it changes only data, since the rest says what to build and where to fetch it.
func eachYAMLValue(name, text string, change edit) string {
	var changed []string
	for _, part := range source.Documents([]byte(text)) {
		var document any
		if yaml.Unmarshal(part.Text, &document) != nil {
			return text
		}
		if isValues(name, document) {
			eachLeaf(document, change)
		} else {
			eachDatum(document, change)
		}
		changed = append(changed, encodeLike("", document))
	}
	return strings.Join(changed, "---\n")
}

func isValues(name string, document any) bool {
	fields, isMap := document.(map[string]any)
	_, notKustomization := kustomization.Pick([]string{path.Base(name)})
	isManifest := fields["kind"] != nil && fields["metadata"] != nil
	return isMap && !isManifest && notKustomization != nil && path.Base(name) != settings.FileName
}

func eachDatum(value any, change edit) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachDatum(item, change)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch key {
			case "data", "stringData", "value", "values", "valuesInline":
				value[key] = eachLeaf(value[key], change)
			case "literals":
				value[key] = eachLeaf(value[key], func(literal string) string { return eachSetting(literal, change) })
			case "patch":
				value[key] = eachLeaf(value[key], func(patch string) string { return eachYAMLValue("patch", patch, change) })
			default:
				eachDatum(value[key], change)
			}
		}
	}
}
