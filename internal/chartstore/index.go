package chartstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/registry"
	"sigs.k8s.io/yaml"
)

// An index is a repository's index.yaml. Parsing all of a large one takes
// seconds, so the usual layout is cut into entries by indentation, and only the
// entry that is picked is parsed. Any other layout is parsed whole.
type index struct {
	text []byte
	// sliced is nil if the layout is not the usual one.
	sliced map[string][]indexEntry
	whole  func() (map[string][]json.RawMessage, error)
}

type indexEntry struct {
	// version is empty if only a parser can tell.
	version string
	decode  func(into *listedChart) error
}

var errNotSliceable = errors.New("an index entry cannot be parsed by itself")

func newIndex(text []byte) *index {
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	return &index{text: text, sliced: sliceIndex(text), whole: sync.OnceValues(func() (map[string][]json.RawMessage, error) {
		var parsed struct {
			APIVersion string
			Entries    map[string][]json.RawMessage
		}
		var err error
		asJSON := text
		if !json.Valid(text) {
			asJSON, err = yaml.YAMLToJSON(text)
		}
		if err != nil || json.Unmarshal(asJSON, &parsed) != nil || parsed.APIVersion == "" {
			return nil, errors.New("its index.yaml is not a chart repository's index; check the URL, and that it needs no login page")
		}
		return parsed.Entries, nil
	})}
}

// find picks the entry that Helm would.
func (i *index) find(name, constraint string) (*listedChart, error) {
	if i.sliced != nil {
		entries, isListed := i.sliced[name]
		if !isListed {
			return nil, unknownChart(name, slices.Collect(maps.Keys(i.sliced)))
		}
		if found, err := pick(entries, constraint); !errors.Is(err, errNotSliceable) {
			return found, err
		}
	}
	charts, err := i.whole()
	if err != nil {
		return nil, err
	}
	if _, isListed := charts[name]; !isListed {
		return nil, unknownChart(name, slices.Collect(maps.Keys(charts)))
	}
	var entries []indexEntry
	for _, encoded := range charts[name] {
		entries = append(entries, indexEntry{decode: func(into *listedChart) error {
			if json.Unmarshal(encoded, into) != nil {
				// To skip it could pick an older version in silence.
				return errors.New("its index has a malformed entry for this chart; have the index rebuilt, or keep the chart in chartHome")
			}
			return nil
		}})
	}
	return pick(entries, constraint)
}

func pick(entries []indexEntry, constraint string) (*listedChart, error) {
	var candidates []indexEntry
	for _, entry := range entries {
		if entry.version == "" {
			var full listedChart
			if err := entry.decode(&full); err != nil {
				return nil, err
			}
			if full.Metadata == nil {
				continue
			}
			entry.version = full.Version
		}
		candidates = append(candidates, entry)
	}
	sortNewestFirst(candidates)
	versions := make([]string, len(candidates))
	for i, candidate := range candidates {
		versions[i] = candidate.version
	}
	for {
		// Helm picks from an index as it does from a registry's tags.
		picked, err := registry.GetTagMatchingVersionOrConstraint(versions, constraint)
		if err != nil {
			return nil, unknownVersion(constraint, versions)
		}
		at, full := slices.Index(versions, picked), new(listedChart)
		if err := candidates[at].decode(full); err != nil {
			return nil, err
		}
		if isValidEntry(full) {
			return full, nil
		}
		candidates, versions = slices.Delete(candidates, at, at+1), slices.Delete(versions, at, at+1)
	}
}

// isValidEntry is false for the entries that Helm skips.
func isValidEntry(entry *listedChart) bool {
	if entry.Metadata == nil {
		return false
	}
	if entry.APIVersion == "" {
		entry.APIVersion = chart.APIVersionV1
	}
	err := entry.Validate()
	// Some servers drop aliases from the index, and Helm lets that pass.
	return err == nil || strings.Contains(err.Error(), "more than one dependency with name or alias")
}

var (
	nameLine    = regexp.MustCompile(`^(?:([a-zA-Z][\w.-]*|\d+[a-zA-Z][\w.-]*)|"([\w.-]+)"|'([\w.-]+)'):( \[\])?$`)
	versionText = regexp.MustCompile(`^(?:(v?\d+\.\d+\.\d[\w.+-]*)|"([\w.+-]+)"|'([\w.+-]+)')$`)
)

// sliceIndex gives nil unless the text is in block style, as Helm and the common
// servers write it.
func sliceIndex(text []byte) map[string][]indexEntry {
	s := slicer{text: text, charts: map[string][]indexEntry{}, start: -1}
	inEntries, hasEntries, hasAPIVersion := false, false, false
	for line := range bytes.Lines(text) {
		s.offset, s.next = s.next, s.next+len(line)
		indent := 0
		for indent < len(line) && line[indent] == ' ' {
			indent++
		}
		rest := bytes.TrimRight(line[indent:], " \r\n")
		switch {
		case len(rest) == 0 || rest[0] == '#':
		case indent > 0:
			if inEntries && !s.line(indent, rest) {
				return nil
			}
		case string(rest) == "---" && s.offset == 0:
		case rest[0] == '-' && (inEntries || bytes.HasPrefix(rest, []byte("---"))):
			return nil
		default:
			s.endEntry(s.offset)
			inEntries = string(rest) == "entries:"
			hasEntries = hasEntries || inEntries
			hasAPIVersion = hasAPIVersion || string(rest) == "apiVersion: v1" || string(rest) == `apiVersion: "v1"`
		}
	}
	s.endEntry(len(text))
	if !hasEntries || !hasAPIVersion {
		return nil
	}
	return s.charts
}

type slicer struct {
	text   []byte
	charts map[string][]indexEntry
	// offset and next are where this line and the next one start.
	offset, next int
	// nameIndent and dashIndent are 0 until seen.
	nameIndent, dashIndent int
	name, version          string
	// start is where the open entry starts, or -1.
	start int
}

// line takes a line below "entries:", and reports whether it fits the layout.
func (s *slicer) line(indent int, rest []byte) bool {
	rest, hasDash := bytes.CutPrefix(rest, []byte("- "))
	switch {
	case s.start >= 0 && indent > s.dashIndent:
		if indent != s.dashIndent+2 || hasDash {
			return true
		}
	case hasDash && s.name != "" && indent >= s.nameIndent && (s.dashIndent == 0 || indent == s.dashIndent):
		s.endEntry(s.offset)
		s.start, s.dashIndent = s.offset, indent
	default:
		match := nameLine.FindSubmatch(rest)
		if match == nil || hasDash || s.nameIndent != 0 && indent != s.nameIndent {
			return false
		}
		s.endEntry(s.offset)
		s.name, s.nameIndent, s.dashIndent = string(bytes.Join(match[1:4], nil)), indent, 0
		s.charts[s.name] = nil
		return true
	}
	if value, isVersion := bytes.CutPrefix(rest, []byte("version: ")); isVersion {
		if match := versionText.FindSubmatch(value); match != nil {
			s.version = string(bytes.Join(match[1:], nil))
		}
	}
	return true
}

func (s *slicer) endEntry(end int) {
	if s.start < 0 {
		return
	}
	text, version := s.text[s.start:end], s.version
	s.charts[s.name] = append(s.charts[s.name], indexEntry{version, func(into *listedChart) error {
		var list []*listedChart
		asJSON, err := yaml.YAMLToJSON(text)
		if err != nil || json.Unmarshal(asJSON, &list) != nil || len(list) != 1 || list[0] == nil || list[0].Metadata == nil ||
			version != "" && list[0].Version != version {
			return errNotSliceable
		}
		*into = *list[0]
		return nil
	}})
	s.start, s.version = -1, ""
}
