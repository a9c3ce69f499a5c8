package chartstore

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/source"
)

const (
	chartFile  = "Chart.yaml"
	valuesFile = "values.yaml"
)

// An outline is what a chart says of itself, without its values.
type outline struct {
	metadata *chart.Metadata
	lock     *chart.Lock
	lockFile string
	// vendored describes the subcharts under charts/. Only readOutline fills it.
	vendored []*chart.Metadata
	warnings []string
}

// readOutline also looks at the subcharts, if the chart declares any.
func readOutline(where string, files []file) (*outline, error) {
	result, err := readMetadata(where, files)
	if err != nil || len(result.metadata.Dependencies) == 0 {
		return result, err
	}
	for _, sub := range subcharts(where, files) {
		if sub.archive != nil {
			if sub.files, _, err = unpack(sub.where, sub.archive.data(), chartFile); err != nil {
				return nil, err
			}
		}
		inner, err := readMetadata(sub.where, sub.files)
		if err != nil {
			return nil, err
		}
		result.vendored = append(result.vendored, inner.metadata)
	}
	return result, nil
}

// missing gives the dependencies for which `helm template` would refuse the
// chart. It compares names only.
func (o *outline) missing() []*chart.Dependency {
	return slices.DeleteFunc(slices.Clone(o.metadata.Dependencies), func(wanted *chart.Dependency) bool {
		return slices.ContainsFunc(o.vendored, func(sub *chart.Metadata) bool { return sub.Name == wanted.Name })
	})
}

func readMetadata(where string, files []file) (*outline, error) {
	if find(files, chartFile) == nil {
		if near := nearMiss(files, "chart"); near != "" {
			return nil, fmt.Errorf("%s has %s where Helm needs %s; rename it", where, near, chartFile)
		}
		return nil, fmt.Errorf("%s is not a chart: it has no %s, or .helmignore hides it", where, chartFile)
	}
	result := &outline{metadata: new(chart.Metadata)}
	for _, file := range files {
		if file.name == chartFile {
			if err := decode(where, file, result.metadata); err != nil {
				return nil, err
			}
		}
	}
	if result.metadata.APIVersion == "" {
		result.metadata.APIVersion = chart.APIVersionV1
	}
	for _, file := range files {
		var err error
		switch file.name {
		case "Chart.lock", "requirements.lock":
			result.lock, result.lockFile = new(chart.Lock), file.name
			err = decode(where, file, &result.lock)
		case "requirements.yaml":
			if result.metadata.APIVersion != chart.APIVersionV1 {
				result.warnings = append(result.warnings, where+"/requirements.yaml belongs to apiVersion v1; move its dependencies to "+chartFile)
			}
			err = decode(where, file, result.metadata)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := result.metadata.Validate(); err != nil {
		problem := strings.TrimPrefix(err.Error(), "validation: ")
		return nil, fmt.Errorf("%s/%s:%d: %s; Helm refuses such a chart, so correct it", where, chartFile, lineOfField(find(files, chartFile).data(), problem), problem)
	}
	return result, nil
}

// nearMiss finds a top-level file that was probably meant to be stem.yaml.
func nearMiss(files []file, stem string) string {
	for _, file := range files {
		if strings.EqualFold(file.name, stem+".yaml") || strings.EqualFold(file.name, stem+".yml") {
			return file.name
		}
	}
	return ""
}

func decode(where string, from file, into any) error {
	err := yaml.Unmarshal(from.data(), into)
	if err == nil {
		return nil
	}
	name := where + "/" + from.name
	if _, problem, isWrongType := strings.Cut(err.Error(), "while decoding JSON: json: "); isWrongType {
		return fmt.Errorf("%s:%d: %s; give it the type that Helm expects", name, lineOfField(from.data(), problem), problem)
	}
	return source.YAMLError(name, source.Document{Text: from.data(), Line: 1}, err)
}

var fieldInError = regexp.MustCompile(`(?:[mM]etadata|Lock|field )\.(\w+)|(maintainer|dependenc)`)

// lineOfField finds the top-level key that one of Helm's errors speaks of.
func lineOfField(text []byte, problem string) int {
	if match := fieldInError.FindStringSubmatch(problem); match != nil {
		if before, _, isFound := bytes.Cut(append([]byte("\n"), text...), []byte("\n"+match[1]+match[2])); isFound {
			return bytes.Count(before, []byte("\n")) + 1
		}
	}
	return 1
}

// A subchart is an entry of charts/: an archive, or a folder's files.
type subchart struct {
	where   string
	archive *content
	files   []file
}

// subcharts sorts them by name, where Helm's order is random.
func subcharts(where string, files []file) []*subchart {
	byName := map[string]*subchart{}
	var sorted []*subchart
	for _, inner := range files {
		rest, isBelow := strings.CutPrefix(inner.name, "charts/")
		if !isBelow || path.Ext(rest) == ".prov" || strings.IndexAny(rest, "_.") == 0 {
			continue
		}
		name, rest, isInFolder := strings.Cut(rest, "/")
		sub := byName[name]
		if sub == nil {
			sub = &subchart{where: where + "/charts/" + name}
			byName[name], sorted = sub, append(sorted, sub)
			if path.Ext(name) == ".tgz" {
				sub.archive = inner.content
			}
		}
		if isInFolder {
			sub.files = append(sub.files, file{rest, inner.content})
		}
	}
	slices.SortFunc(sorted, func(a, b *subchart) int { return strings.Compare(a.where, b.where) })
	return sorted
}
