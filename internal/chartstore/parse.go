package chartstore

import (
	"fmt"
	"path"
	"strings"
	"sync/atomic"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/rendergate/rendergate/internal/version"
)

// Helm limits each archive, but not archives within archives.
const (
	maxNestedBytes = 256 << 20
	maxNesting     = 32
)

// A parser gives each chart and subchart to Helm's loader by itself. That keeps
// nested archives within the limits, and subcharts in a steady order.
type parser struct {
	helm version.Helm
	// unpacked counts the bytes that came out of subchart archives.
	unpacked atomic.Int64
}

type parsed struct {
	chart    *chart.Chart
	warnings []string
}

func (p *parser) parse(where string, files []file, depth int) (parsed, error) {
	subs := subcharts(where, files)
	results, errs := make([]parsed, 1+len(subs)), make([]error, 1+len(subs))
	inParallel(len(results), func(i int) {
		if i == 0 {
			results[i], errs[i] = p.parseOwn(where, files)
		} else {
			results[i], errs[i] = p.parseSubchart(subs[i-1], depth+1)
		}
	})
	return joined(results, errs)
}

// joined makes all results but the first into its subcharts.
func joined(results []parsed, errs []error) (parsed, error) {
	if err := firstError(errs); err != nil {
		return parsed{}, err
	}
	whole := results[0]
	for _, child := range results[1:] {
		whole.chart.AddDependency(child.chart)
		whole.warnings = append(whole.warnings, child.warnings...)
	}
	return whole, nil
}

// parseOwn leaves out the subcharts. The two Helms differ only in how they read
// values, and in a file's size.
func (p *parser) parseOwn(where string, files []file) (parsed, error) {
	// Helm's errors about Chart.yaml name no line.
	own, err := readMetadata(where, files)
	if err != nil {
		return parsed{}, err
	}
	var plain []*loader.BufferedFile
	for _, file := range files {
		if p.helm != version.Helm4 && int64(len(file.stored)) > loader.MaxDecompressedFileSize {
			return parsed{}, fmt.Errorf("%s/%s is larger than Helm 3's limit of %d MiB for a chart file; set helm: 4 in rendergate.yaml, "+
				"or list it in .helmignore if the templates do not need it", where, file.name, loader.MaxDecompressedFileSize>>20)
		}
		isOfSubchart := strings.HasPrefix(file.name, "charts/") && path.Ext(file.name) != ".prov"
		if !isOfSubchart && file.name != valuesFile {
			plain = append(plain, &loader.BufferedFile{Name: file.name, Data: file.data()})
		}
	}
	result := parsed{warnings: own.warnings}
	if result.chart, err = loader.LoadFiles(plain); err != nil {
		return parsed{}, fmt.Errorf("%s: %w; correct the chart", where, err)
	}
	if values := find(files, valuesFile); values != nil {
		var warnings []string
		result.chart.Values, warnings, err = readDefaults(p.helm, where+"/"+valuesFile, values.data())
		result.warnings = append(result.warnings, warnings...)
	} else if near := nearMiss(files, "values"); near != "" {
		result.warnings = append(result.warnings, fmt.Sprintf("Helm does not read %s/%s; name it %s if it holds the chart's defaults", where, near, valuesFile))
	}
	return result, err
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
