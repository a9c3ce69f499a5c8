package kustomize

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/gitops"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settings"
)

// withoutLeftOutHooks runs after the build, so that a patch can still name such a hook, or change its events.
func (s *Stage) withoutLeftOutHooks(built []*resource.Resource) []*resource.Resource {
	if s.source.AppliedBy == "" {
		return built
	}
	return slices.DeleteFunc(built, func(r *resource.Resource) bool {
		return gitops.HookOf(r.GetAnnotations()).IsLeftOutFor(s.source.AppliedBy)
	})
}

func (o chartObject) hook() gitops.Hook {
	whole := &kyaml.Node{Kind: kyaml.MappingNode, Content: []*kyaml.Node{{Kind: kyaml.ScalarNode, Value: "metadata"}, o.metadata}}
	return gitops.HookOf(kyaml.NewRNode(whole).GetAnnotations())
}

// withoutNamesakeHooks is for a hook that has the name of another of its chart's objects. Helm applies the two
// at different times, but a folder holds only one. A hook that is to be left out anyway goes now, and any other is an error.
func (s *Stage) withoutNamesakeHooks(e *entry, documents []rendering.Document, parsed [][]chartObject) ([][]chartObject, error) {
	idOf := func(o chartObject) object.ID {
		id := o.id
		id.Namespace = cmp.Or(id.Namespace, e.namespace)
		return id
	}
	copies := map[object.ID]int{}
	for _, o := range slices.Concat(parsed...) {
		copies[idOf(o)]++
	}
	type printed struct {
		template string
		hook     gitops.Hook
	}
	kept, first := make([][]chartObject, len(parsed)), map[object.ID]printed{}
	for i, objects := range parsed {
		for _, o := range objects {
			if copies[idOf(o)] > 1 {
				this := printed{template: documents[i].Template, hook: o.hook()}
				if this.hook.IsLeftOutFor(s.source.AppliedBy) {
					continue
				}
				earlier, isRepeated := first[o.id]
				if isRepeated && (this.hook.IsHelms() || earlier.hook.IsHelms()) {
					return nil, fmt.Errorf("%s and %s both make %s, as Helm allows for a hook, but a folder can hold only one; %s",
						earlier.template, this.template, o.id, s.wayToLeaveOut(earlier.hook, this.hook))
				}
				first[o.id] = this
			}
			kept[i] = append(kept[i], o)
		}
	}
	return kept, nil
}

// wayToLeaveOut offers the narrowest setting that takes away one of two namesakes.
func (s *Stage) wayToLeaveOut(hooks ...gitops.Hook) string {
	const allHooks = "set skipHooks: true in the helmCharts entry, which leaves out all of the chart's hooks"
	if slices.ContainsFunc(hooks, gitops.Hook.IsTest) {
		return "set skipTests: true in the helmCharts entry"
	}
	var tools []string
	for _, tool := range []string{settings.ArgoCD, settings.Flux} {
		if s.source.AppliedBy == "" && slices.ContainsFunc(hooks, func(hook gitops.Hook) bool { return hook.IsLeftOutFor(tool) }) {
			tools = append(tools, "appliedBy: "+tool)
		}
	}
	if len(tools) > 0 {
		return fmt.Sprintf("set %s in %s if that tool applies the stage, or %s", strings.Join(tools, " or "), settings.FileName, allHooks)
	}
	return allHooks
}
