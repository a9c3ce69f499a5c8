// Package gitops knows what Argo CD and Flux do with a committed object that Helm would treat in another way.
package gitops

import (
	"bytes"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
)

const (
	helmHook = "helm.sh/hook"
	argoHook = "argocd.argoproj.io/hook"
)

var (
	testEvents     = []string{"test", "test-success", "test-failure"}
	rollbackEvents = []string{"pre-rollback", "post-rollback"}
	deleteEvents   = []string{"pre-delete", "post-delete"}
)

// Hook is when an object asks to be applied. It is zero for an ordinary one.
type Hook struct {
	events []string
	// forArgoCD is true if it has Argo CD's own annotation, which that tool reads in place of Helm's.
	forArgoCD bool
}

// HookOf reads an object's annotations.
func HookOf(annotations map[string]string) Hook {
	isSeparator := func(r rune) bool { return r == ',' || r == ' ' || r == '\t' || r == '\n' }
	return Hook{events: strings.FieldsFunc(strings.ToLower(annotations[helmHook]), isSeparator), forArgoCD: annotations[argoHook] != ""}
}

// HookOfObject decodes only an object whose text has a hook annotation.
func HookOfObject(o *object.Object) Hook {
	if !bytes.Contains(o.YAML, []byte(helmHook)) && !bytes.Contains(o.YAML, []byte(argoHook)) {
		return Hook{}
	}
	return HookOf(map[string]string{helmHook: annotation(o, helmHook), argoHook: annotation(o, argoHook)})
}

func annotation(o *object.Object, key string) string {
	return object.Text(o.Fields(), "metadata", "annotations", key)
}

// IsHelms reports whether Helm takes the object for a hook.
func (h Hook) IsHelms() bool { return len(h.events) > 0 }

// IsTest reports whether only `helm test` would apply the object.
func (h Hook) IsTest() bool { return h.isOnlyFor(testEvents) }

// IsLeftOutFor reports whether the object must not be committed for a GitOps tool, which may be unnamed.
// One that is also for an install or an upgrade stays.
func (h Hook) IsLeftOutFor(appliedBy string) bool {
	switch appliedBy {
	case settings.ArgoCD:
		return !h.forArgoCD && h.isOnlyFor(testEvents, rollbackEvents)
	case settings.Flux:
		return h.isOnlyFor(testEvents, rollbackEvents, deleteEvents)
	}
	return false
}

// NeedsAppliedBy reports whether the object is for a delete or a rollback, and a plain apply would run it at once.
func (h Hook) NeedsAppliedBy() bool { return h.IsLeftOutFor(settings.Flux) && !h.IsTest() }

func (h Hook) isOnlyFor(events ...[]string) bool {
	listed := slices.Concat(events...)
	return h.IsHelms() && !slices.ContainsFunc(h.events, func(event string) bool { return !slices.Contains(listed, event) })
}
