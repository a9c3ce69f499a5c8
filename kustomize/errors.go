package kustomize

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/source"
)

var (
	nestedContext = regexp.MustCompile(`(?s)^.*(?:recursed (?:accumulation of|merging from) path|couldn't make target for path) '([^']*)': `)
	fileAttempt   = regexp.MustCompile(`(?s)^(accumulating (resources|components): |accumulateDirectory: "?)*(accumulation err='(.*)': must build at directory.*)?`)
	chartFile     = regexp.MustCompile(`(?:\.\./)?\.rendergate-chart-(\d+)\.yaml`)
	quotedContent = regexp.MustCompile("(?s) with config: `.*?`|(?: for the following resource| in object|: node contents| in \\[patch|\\[patch: | for value |\\{\"|\n).*")
	// generatorAttempt ends in Go's own notation for the generator, and goID is that for an ID.
	generatorAttempt = regexp.MustCompile(`merging from generator &\{.*?\}: `)
	goID             = regexp.MustCompile(`resid\.ResId\{.*?Kind:\\*"(\w+)\\*".*?Name:\\*"(.*?)\\*", Namespace:\\*"(.*?)\\*"\}`)
	// mergeCandidates are whole objects, which come before the ID that the user needs.
	mergeCandidates = regexp.MustCompile(`(?s)found multiple objects \[.*\] that could accept`)
	resourceID      = regexp.MustCompile(`(\w+)\.(?:v\w+|\[noVer\])\.[^\s/]+/([^\s"]+)\.(\[noNs\]|[a-z0-9-]+)`)
)

// withoutContent cuts what Kustomize quotes of an object or patch, which may be a Secret.
func withoutContent(message string) string {
	return strings.TrimRight(quotedContent.ReplaceAllString(message, ""), ` :"`)
}

// withoutGoValues tidies the errors of generators, in which Kustomize prints pointers and structs.
func withoutGoValues(message string) string {
	message = generatorAttempt.ReplaceAllString(message, "")
	message = mergeCandidates.ReplaceAllString(message, "found multiple objects that could accept")
	return goID.ReplaceAllStringFunc(message, func(id string) string {
		parts := goID.FindStringSubmatch(id)
		return object.ID{Kind: parts[1], Name: parts[2], Namespace: parts[3]}.String()
	})
}

// reword takes Kustomize's chain of "accumulating" down to the folder and the cause.
func (s *Stage) reword(err error) error {
	message, file := strings.ReplaceAll(err.Error(), `\"`, `"`), s.top.file
	if match := nestedContext.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if index := slices.IndexFunc(s.folders, func(f *folder) bool { return f.dir == match[1] }); index >= 0 {
			file = s.folders[index].file
		}
	}
	message = withoutContent(withoutGoValues(fileAttempt.ReplaceAllString(message, "$4")))
	message = strings.ReplaceAll(message, s.request.Root.Dir()+"/", "")
	message = chartFile.ReplaceAllStringFunc(message, func(name string) string {
		index, err := strconv.Atoi(chartFile.FindStringSubmatch(name)[1])
		if err != nil || index >= len(s.entries) {
			return name
		}
		return "chart " + s.entries[index].id
	})
	message = resourceID.ReplaceAllStringFunc(message, func(id string) string {
		parts := resourceID.FindStringSubmatch(id)
		return object.ID{Kind: parts[1], Name: parts[2], Namespace: strings.TrimPrefix(parts[3], "[noNs]")}.String()
	})
	return fmt.Errorf("%s: %s", s.files.name(file), withWayOut(message))
}

// withWayOut rewrites the common failures, and those that quote a generator's data.
func withWayOut(message string) string {
	const noPatch = " is neither an object with apiVersion, kind and metadata.name, nor a list of JSON patch operations; correct it, and if it starts with [ write strict JSON"
	for _, known := range [][2]string{
		{`unable to parse SM or JSON patch from \[path: "(.*)"\]`, "the patch in $1" + noPatch},
		{`unable to parse SM or JSON patch|PatchJson6902Transformer.*decoding `, "a patch" + noPatch},
		{`failed to find unique target for patch (.*)`, "the patch for $1 does not match exactly one object; give it that object's apiVersion, kind, name and namespace"},
		{`from '(.*)': may not add resource with an already registered id: (.*)`, "$1 adds $2, which is already there; remove one, or make the second a patch"},
		{`id (.*) does not exist; cannot merge or replace`, "a generator merges into or replaces $1, which is not there; give it that object's name and namespace, or remove its behavior"},
		{`id (.*) exists; can not use behavior`, "a generator makes $1, which is already there; rename it, or set its behavior to merge or replace"},
		{`found multiple objects that could accept merge of (.*)`, "a generator names $1, which more than one object is or was called; give it the name that its object has now, with any prefix and suffix"},
		{`namespace transformation produces ID conflict`, "the namespace gives two objects of one kind the same name and namespace; rename one, or set their namespaces in separate bases"},
		{`loading KV pairs: literal sources`, "a generator has a literal that is not KEY=VALUE; correct it"},
		{`loading KV pairs: env source files: \[(.*?)\]`, "a line of $1 is not KEY=VALUE in UTF-8; correct it, or list the file under files"},
	} {
		pattern := regexp.MustCompile(known[0])
		if match := pattern.FindStringSubmatchIndex(message); match != nil {
			return string(pattern.ExpandString(nil, known[1], message, match))
		}
	}
	return message + "; correct the kustomization or the file that it names"
}

// firstBroken finds the file behind a failed build, which Kustomize reports
// without a name or a line. Checking each file beforehand would parse it twice.
func (f *files) firstBroken() error {
	for _, path := range slices.Sorted(maps.Keys(f.contents)) {
		if f.verbatim[path] {
			continue
		}
		text, err := source.Text(f.name(path), f.contents[path])
		if err != nil {
			return err
		}
		documents, err := source.ParseYAML(f.name(path), text)
		if err != nil {
			return err
		}
		if !f.manifests[path] {
			continue
		}
		for _, document := range documents {
			if repeated := source.RepeatedKeys(f.name(path), document); len(repeated) > 0 {
				return errors.New(repeated[0])
			}
		}
		if _, err := object.Parse(f.name(path), text); err != nil {
			return fmt.Errorf("%w; correct it, or take the file out of the kustomization", err)
		}
	}
	return nil
}
