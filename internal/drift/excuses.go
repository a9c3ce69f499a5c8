package drift

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sealed"
)

// excuse says why a difference is not drift, or gives "".
func (c *check) excuse(ctx context.Context, s *subject, found change) string {
	parent, key := tail(found.Path)
	switch {
	case s.isIgnored(found.Path):
		return byRule
	case (parent == "labels" || parent == "annotations") && found.Kind != diff.Removed:
		return bookkeeping(key, found)
	case found.Kind == diff.Added && (found.Path.HasPrefix("metadata", "finalizers") || found.Path.HasPrefix("metadata", "ownerReferences")):
		if !found.author.isEditor() {
			return "controllers keep their own " + found.Path[1].Key
		}
	case key == "caBundle" && s.isInjected(found):
		return "the CA bundle is injected"
	case s.id.Kind == "ClusterRole" && found.Path.HasPrefix("rules") && s.committed["aggregationRule"] != nil:
		return "the rules are aggregated"
	case isPath(found.Path, "spec", "replicas") && c.isAutoscaled(ctx, s, found):
		return "an autoscaler manages the replicas"
	case s.controllerInWholeValue(found) != "":
		return addedByController + s.controllerInWholeValue(found)
	}
	return ""
}

const addedByController = "added by the controller "

// controllerThatAdded names the controller that put a value there, or gives "" if anyone else may have.
func (s *subject) controllerThatAdded(path diff.Path, author *manager) string {
	const rollouts = "rollouts-controller"
	isRolloutHash := isPath(path, "spec", "selector", "rollouts-pod-template-hash")
	switch {
	case author == nil:
		return ""
	case s.sealed && s.id.IsSecret() && !sealed.IsPatched(s.live) && !path.HasPrefix("metadata"):
		return "" // Its controller takes the place of the GitOps tool, and keeps no other key.
	case isRolloutHash && object.Get(s.live, "metadata", "annotations", "argo-rollouts.argoproj.io/managed-by-rollouts") != nil:
		return rollouts // A selector has one owner, who is whoever changed it last.
	case author.name == rollouts && path.HasPrefix("spec", "selector") && !isRolloutHash:
		return ""
	case author.name == "argocd-server" && s.id.Name == "argocd-secret" && s.isSecretData(path):
		return author.name // Anywhere else it acts for a person at Argo CD's web page.
	case author.isController():
		return author.name
	}
	return ""
}

// controllerInWholeValue is controllerThatAdded for a key in a value that an apply would replace whole.
func (s *subject) controllerInWholeValue(found change) string {
	if found.Kind != diff.Added || found.Path[len(found.Path)-1].IsItem || valueAt(s.committed, found.Path) != nil || !s.placeOf(found.Path).inWhole {
		return ""
	}
	return s.controllerThatAdded(found.Path, found.author)
}

func bookkeeping(key string, found change) string {
	const tracking = "the tool that applied the object tracks it with this"
	switch key {
	case "kubectl.kubernetes.io/restartedAt":
		return "a rollout restart set it"
	case "kubernetes.io/change-cause", "deployment.kubernetes.io/revision":
		return "it is part of the rollout history"
	case "argocd.argoproj.io/tracking-id", "argocd.argoproj.io/installation-id", "argocd.argoproj.io/instance",
		"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace",
		"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace",
		"meta.helm.sh/release-name", "meta.helm.sh/release-namespace", "applyset.kubernetes.io/part-of":
		return tracking
	case "app.kubernetes.io/instance", "app.kubernetes.io/managed-by":
		// Charts set these too, and Argo CD and Helm overwrite them.
		byTool := found.author.isGitOps() || (found.author != nil && found.author.name == "helm")
		if found.Path.HasPrefix("metadata") && (byTool || (found.Kind == diff.Added && !found.author.isEditor())) {
			return tracking
		}
	}
	return ""
}

// isInjected holds unless the commit has a real bundle and no controller replaced it.
func (s *subject) isInjected(found change) bool {
	if found.Kind == diff.Removed {
		return !isCertificate(found.Old)
	}
	return found.author.isController() || (s.builtin && !isCertificate(found.Old))
}

func isCertificate(value any) bool {
	text, _ := value.(string)
	decoded, _ := base64.StdEncoding.DecodeString(text)
	return bytes.Contains(decoded, []byte("-----BEGIN")) || strings.Contains(text, "-----BEGIN")
}

func (c *check) isAutoscaled(ctx context.Context, s *subject, found change) bool {
	if found.author.isController() && found.author.subresource == "scale" {
		return true
	}
	// A HorizontalPodAutoscaler never scales to zero, and stops working there. KEDA does.
	scaledToZero := diff.Equal(found.New, int64(0))
	for _, o := range c.Objects {
		isScaler := (o.Kind == "HorizontalPodAutoscaler" && !scaledToZero) || (o.Kind == "ScaledObject" && !found.author.isEditor())
		if isScaler && cmp.Or(o.Namespace, c.Namespace, "default") == s.id.Namespace && scales(o.Fields(), s.id) {
			return true
		}
	}
	// An account that may not list autoscalers sees the replicas as drift.
	list, _ := c.autoscalers.get(s.id.Namespace, func() (map[string]any, error) {
		resource, err := c.cluster.Resource(ctx, "autoscaling/v2", "HorizontalPodAutoscaler")
		if err != nil {
			return nil, err
		}
		return c.cluster.Get(ctx, resource, s.id.Namespace, "")
	})
	return slices.ContainsFunc(object.List(list, "items"), func(item any) bool {
		byKEDA := object.Get(asMap(item), "metadata", "labels", "scaledobject.keda.sh/name") != nil
		return scales(asMap(item), s.id) && (byKEDA || !scaledToZero)
	})
}

func scales(autoscaler map[string]any, id object.ID) bool {
	target := object.Map(autoscaler, "spec", "scaleTargetRef")
	return object.Text(target, "name") == id.Name && cmp.Or(object.Text(target, "kind"), "Deployment") == id.Kind
}

// optedOut says why the whole object is ignored, or gives "". Only the commit can
// opt out, or a hand edit could hide itself.
func (s *subject) optedOut() string {
	if s.isIgnored(nil) {
		return byRule
	}
	for _, mark := range [][2]string{
		{"helm.toolkit.fluxcd.io/driftDetection", "disabled"},
		{"kustomize.toolkit.fluxcd.io/reconcile", "disabled"},
		{"kustomize.toolkit.fluxcd.io/ssa", "Ignore"},
	} {
		if isMarked(s.source, mark[0], mark[1]) {
			return "it is marked " + mark[0] + ": " + mark[1]
		}
	}
	return ""
}

func isCreatedOnce(o *object.Object) bool {
	return isMarked(o, "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent")
}

func isMarked(o *object.Object, key, value string) bool {
	return strings.EqualFold(object.Text(o.Fields(), "metadata", "annotations", key), value) ||
		strings.EqualFold(object.Text(o.Fields(), "metadata", "labels", key), value)
}

// mayBeAbsent says why the cluster need not hold an object, or gives "".
func mayBeAbsent(o *object.Object) string {
	annotations := object.Map(o.Fields(), "metadata", "annotations")
	switch {
	case annotations["helm.sh/hook"] != nil || annotations["argocd.argoproj.io/hook"] != nil:
		return "it is a hook, which need not stay in the cluster"
	case o.Group == "batch" && o.Kind == "Job" && object.Get(o.Fields(), "spec", "ttlSecondsAfterFinished") != nil:
		return "it is a Job that is removed when it has finished"
	}
	return ""
}
