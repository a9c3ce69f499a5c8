package drift

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
)

const byRule = "an ignore rule covers it"

// ValidateRules names the first rule that is not valid, and what is wrong with it.
func ValidateRules(rules []settings.IgnoreRule) error {
	_, err := compileRules(rules)
	return err
}

type rule struct {
	// patterns are for group, version, kind, name and namespace. Nil matches all.
	patterns            [5]*regexp.Regexp
	labels, annotations labels.Selector
	pointers            []pointer
}

// pointer is the tokens of a JSON pointer. With none it is the whole object.
type pointer []string

func compileRules(rules []settings.IgnoreRule) ([]rule, error) {
	compiled := make([]rule, len(rules))
	for i, source := range rules {
		if err := compiled[i].compile(source); err != nil {
			return nil, fmt.Errorf("ignore rule %d: %w", i+1, err)
		}
	}
	return compiled, nil
}

var badEscape = regexp.MustCompile(`~([^01]|$)`)

func (r *rule) compile(source settings.IgnoreRule) (err error) {
	if len(source.Paths) == 0 {
		return errors.New(`it has no paths; list JSON pointers such as /spec/replicas, or "" for the whole object`)
	}
	for _, path := range source.Paths {
		if (path != "" && path[0] != '/') || strings.HasSuffix(path, "/") || badEscape.MatchString(path) {
			return fmt.Errorf(`%q is not a JSON pointer to a field; write it like /spec/replicas, with ~1 for a / in a key, or "" for the whole object`, path)
		}
		tokens := strings.Split(path, "/")[1:]
		for i, token := range tokens {
			tokens[i] = strings.NewReplacer("~1", "/", "~0", "~").Replace(token)
		}
		r.pointers = append(r.pointers, tokens)
	}
	var target settings.IgnoreTarget
	if source.Target != nil {
		target = *source.Target
	}
	for i, field := range [][2]string{
		{"group", target.Group}, {"version", target.Version}, {"kind", target.Kind}, {"name", target.Name}, {"namespace", target.Namespace},
	} {
		if field[1] == "" {
			continue
		}
		// Alone first, since the anchors' brackets could balance a stray one.
		if _, err = regexp.Compile(field[1]); err == nil {
			r.patterns[i], err = regexp.Compile("^(?:" + field[1] + ")$")
		}
		if err != nil {
			return fmt.Errorf("target.%s must be a regular expression, such as web-.*: %w", field[0], err)
		}
	}
	if r.labels, err = labels.Parse(target.LabelSelector); err != nil {
		return fmt.Errorf("target.labelSelector must be a selector, such as app=web: %w", err)
	}
	if r.annotations, err = labels.Parse(target.AnnotationSelector); err != nil {
		return fmt.Errorf("target.annotationSelector must be a selector, such as team=shop: %w", err)
	}
	return nil
}

func pointersFor(rules []rule, o *object.Object, namespace string) []pointer {
	var pointers []pointer
	for _, r := range rules {
		if r.selects(o, namespace) {
			pointers = append(pointers, r.pointers...)
		}
	}
	return pointers
}

func (r *rule) selects(o *object.Object, namespace string) bool {
	version := strings.TrimPrefix(o.APIVersion, o.Group+"/")
	for i, text := range []string{o.Group, version, o.Kind, o.Name, namespace} {
		if r.patterns[i] != nil && !r.patterns[i].MatchString(text) {
			return false
		}
	}
	return r.labels.Matches(metadataSet(o, "labels")) && r.annotations.Matches(metadataSet(o, "annotations"))
}

func metadataSet(o *object.Object, section string) labels.Set {
	set := labels.Set{}
	for key, value := range object.Map(o.Fields(), "metadata", section) {
		set[key] = fmt.Sprint(value)
	}
	return set
}

func (s *subject) isIgnored(path diff.Path) bool {
	return slices.ContainsFunc(s.ignored, func(p pointer) bool { return len(p) <= len(path) && s.runsAlong(p, path) })
}

func (s *subject) ignoresBelow(path diff.Path) bool {
	return slices.ContainsFunc(s.ignored, func(p pointer) bool { return len(p) > len(path) && s.runsAlong(p, path) })
}

// runsAlong reports whether the two agree for as far as both go. An index means
// the committed list's item, wherever that has moved to.
func (s *subject) runsAlong(p pointer, path diff.Path) bool {
	var committed any = s.committed
	for i, step := range path[:min(len(p), len(path))] {
		if !step.IsItem {
			// A Secret's stringData is compared as data.
			if p[i] != step.Key && (i > 0 || !s.id.IsSecret() || p[i] != "stringData" || step.Key != "data") {
				return false
			}
			committed = asMap(committed)[step.Key]
			continue
		}
		index, isNumber := isIndex(p[i])
		if !isNumber {
			return false
		}
		committed = stepInto(committed, diff.Step{IsItem: true, Index: index})
		if key := asMap(committed)[step.MatchKey]; key != nil {
			if !diff.Equal(key, step.MatchValue) {
				return false
			}
		} else if index != step.Index {
			return false
		}
	}
	return true
}
