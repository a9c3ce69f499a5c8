package inputs

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/settings"
)

// ParseCarried reads the four flags. No error shows a set value.
func ParseCarried(chartVersions, images, sets, stringSets []string) (Carried, error) {
	var all Carried
	for _, written := range chartVersions {
		version, err := parseChartVersion(written)
		if err != nil {
			return all, err
		}
		all.ChartVersions = append(all.ChartVersions, version)
	}
	for _, written := range images {
		image := Image{}
		var renamed bool
		if image.Name, image.Reference, renamed = strings.Cut(written, "="); !renamed {
			image = Image{Name: splitReference(written).Name, Reference: written}
		}
		if _, err := ImageParts(image); err != nil {
			return all, err
		}
		all.Images = append(all.Images, image)
	}
	for i, written := range slices.Concat(sets, stringSets) {
		parsed, err := parseSets(written, i >= len(sets))
		if err != nil {
			return all, err
		}
		all.Sets = append(all.Sets, parsed...)
	}
	return Over(Carried{}, all), nil
}

// digestAtEnd has a colon that does not end a release's name.
var digestAtEnd = regexp.MustCompile(`(?:^|[:@])(sha\d+:[^:]*)$`)

func parseChartVersion(written string) (ChartVersion, error) {
	version, beforeDigest := ChartVersion{Version: written}, written
	if match := digestAtEnd.FindStringSubmatch(written); match != nil {
		beforeDigest = strings.TrimSuffix(written, match[1])
	}
	if at := strings.LastIndexByte(beforeDigest, ':'); at >= 0 {
		version = ChartVersion{Release: written[:at], Version: written[at+1:]}
	}
	if strings.TrimSpace(version.Version) == "" {
		return version, fmt.Errorf("--chart-version %q has no version; write VERSION or RELEASE:VERSION", written)
	}
	if _, _, err := settings.SplitChartVersion(version.Version); err != nil {
		return version, fmt.Errorf("--chart-version: %w", err)
	}
	return version, nil
}

// parseSets splits [RELEASE:]K=V,K=V, so that each key is carried on its own.
func parseSets(written string, asString bool) ([]Set, error) {
	first := Set{AsString: asString}
	// A key writes its own colons as \:, and a release in a remote base has some.
	head, _, _ := strings.Cut(written, "=")
	if at := strings.LastIndexByte(strings.ReplaceAll(head, `\:`, "__"), ':'); at >= 0 {
		first.Release, written = written[:at], written[at+1:]
	}
	var sets []Set
	for written != "" || sets == nil {
		set := first
		keyEnd := indexUnescaped(written, "=,")
		if keyEnd == 0 || keyEnd == len(written) || written[keyEnd] != '=' {
			return nil, fmt.Errorf(`a %s is not of the form [RELEASE:]KEY=VALUE; write a comma in a value as \,`, first.Flag())
		}
		set.Key, written = written[:keyEnd], written[keyEnd+1:]
		end := 0
		if strings.HasPrefix(written, "{") {
			end = indexUnescaped(written, "}")
		}
		end += indexUnescaped(written[end:], ",")
		set.Value, written = written[:end], written[min(end+1, len(written)):]
		if len(sets) > 0 {
			set.After = sets[0].Key
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// indexUnescaped gives the length of text if it has none of the characters.
func indexUnescaped(text, characters string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(characters, text[i]) >= 0 {
			return i
		}
	}
	return len(text)
}

// Keep stands for a part of an image that stays as the kustomization has it.
const Keep = "*"

// Parts are what an image is changed to. An empty part is not changed.
type Parts struct{ Name, Tag, Digest string }

const longestTag = 128

var (
	looksLikeTag = regexp.MustCompile(`^(v?\d[\w.-]*|latest|(sha-)?[0-9a-f]{7,40})$`)
	validTag     = regexp.MustCompile(`^(\*|\w[\w.-]*)?$`)
	validDigest  = regexp.MustCompile(`^(\*|[a-z0-9]+:[0-9a-zA-Z]+)?$`)
)

// ImageParts reads a reference as `kustomize edit set image` does. It also takes
// a tag or digest alone, which that command would take for a name.
func ImageParts(image Image) (Parts, error) {
	reference := image.Reference
	switch {
	case strings.HasPrefix(reference, "sha256:"):
		reference = "@" + reference
	case looksLikeTag.MatchString(reference):
		reference = ":" + reference
	case reference != "" && reference != image.Name && !strings.ContainsAny(reference, "/:@"):
		return Parts{}, fmt.Errorf("%s could mean a tag or a name; write %s=%s:%s for a tag, or %s=%s:* for a name",
			image, image.Name, image.Name, reference, image.Name, reference)
	}
	parts := splitReference(reference)
	incomplete := strings.HasSuffix(reference, ":") || strings.HasSuffix(reference, "@") || reference == "" || reference == image.Name
	if image.Name == "" || incomplete || strings.ContainsAny(reference, " \t\n") || len(parts.Tag) > longestTag || !validTag.MatchString(parts.Tag) || !validDigest.MatchString(parts.Digest) {
		return Parts{}, fmt.Errorf("%s is not an image with a tag or digest; write NAME=NAME:TAG or NAME=NAME@sha256:DIGEST", image)
	}
	switch parts.Name {
	case "":
		parts.Name = Keep
	case image.Name:
		parts.Name = ""
	}
	return parts, nil
}

func splitReference(reference string) Parts {
	var parts Parts
	parts.Name, parts.Digest, _ = strings.Cut(reference, "@")
	if colon := strings.LastIndexByte(parts.Name, ':'); colon > strings.LastIndexByte(parts.Name, '/') {
		parts.Name, parts.Tag = parts.Name[:colon], parts.Name[colon+1:]
	}
	return parts
}
