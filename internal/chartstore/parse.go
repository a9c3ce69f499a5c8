package chartstore

import (
	"fmt"
	"path"
	"strings"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/chart"
)

// Helm limits each archive, but not archives within archives.
const (
	maxNestedBytes = 256 << 20
	maxNesting     = 32
)

// A parser turns the files of one chart into what Helm's loader.LoadFiles gives.
// That function logs, and parses one values file after another.
type parser struct {
	// unpacked counts the bytes that came out of subchart archives.
	unpacked atomic.Int64
}

type parsed struct {
	chart    *chart.Chart
	warnings []string
}

func (p *parser) parse(where string, files []file, depth int) (parsed, error) {
	own, err := readMetadata(where, files)
	if err != nil {
		return parsed{}, err
	}
	result := parsed{&chart.Chart{Metadata: own.metadata, Lock: own.lock}, own.warnings}
	for _, file := range files {
		place(result.chart, &chart.File{Name: file.name, Data: file.data()})
	}
	if near := nearMiss(files, "values"); near != "" && find(files, valuesFile) == nil {
		result.warnings = append(result.warnings, fmt.Sprintf("Helm does not read %s/%s; name it %s if it holds the chart's defaults", where, near, valuesFile))
	}

	subs := subcharts(where, files)
	children, errs := make([]parsed, len(subs)), make([]error, 1+len(subs))
	inParallel(len(errs), func(i int) {
		if i > 0 {
			children[i-1], errs[i] = p.parseSubchart(subs[i-1], depth+1)
		} else if values := find(files, valuesFile); values != nil {
			result.chart.Values, errs[i] = parseValues(where, file{valuesFile, values})
		}
	})
	if err := firstError(errs); err != nil {
		return parsed{}, err
	}
	for _, child := range children {
		result.adopt(child)
	}
	return result, nil
}

func (p *parsed) adopt(child parsed) {
	p.chart.AddDependency(child.chart)
	p.warnings = append(p.warnings, child.warnings...)
}

func (p *parser) parseSubchart(sub *subchart, depth int) (parsed, error) {
	if depth > maxNesting {
		return parsed{}, fmt.Errorf("%s: subcharts are nested more than %d deep; flatten them", sub.where, maxNesting)
	}
	if sub.archive == nil {
		return p.parse(sub.where, sub.files, depth)
	}
	// Each file costs memory, however empty.
	const perFile = 512
	if p.unpacked.Load() <= maxNestedBytes {
		files, size, err := unpack(sub.where, sub.archive.data(), "")
		if err != nil {
			return parsed{}, err
		}
		if p.unpacked.Add(size+perFile*int64(len(files))) <= maxNestedBytes {
			return p.parse(sub.where, files, depth)
		}
	}
	return parsed{}, fmt.Errorf("%s: the subchart archives unpack to more than %d MiB together; use fewer or smaller ones", sub.where, maxNestedBytes>>20)
}

func place(into *chart.Chart, file *chart.File) {
	into.Raw = append(into.Raw, file)
	switch name := file.Name; {
	case name == chartFile, name == "Chart.lock", name == valuesFile:
	case name == "values.schema.json":
		into.Schema = file.Data
	case name == "requirements.yaml", name == "requirements.lock":
		if into.Metadata.APIVersion == chart.APIVersionV1 {
			into.Files = append(into.Files, file)
		}
	case strings.HasPrefix(name, "templates/"):
		into.Templates = append(into.Templates, file)
	case !strings.HasPrefix(name, "charts/"), path.Ext(name) == ".prov":
		into.Files = append(into.Files, file)
	}
}
