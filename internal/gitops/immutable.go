package gitops

import (
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/settings"
)

// immutableParts lists, by group and kind, the fields that the API server lets no update change.
var immutableParts = map[string]string{
	"batch/Job":                   "spec.template spec.selector spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex spec.successPolicy spec.managedBy",
	"apps/Deployment":             "spec.selector",
	"apps/DaemonSet":              "spec.selector",
	"apps/ReplicaSet":             "spec.selector",
	"apps/StatefulSet":            "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates",
	"/PersistentVolumeClaim":      "spec.accessModes spec.storageClassName spec.selector spec.volumeMode",
	"/Service":                    "spec.clusterIP",
	"/Secret":                     "type",
	"storage.k8s.io/StorageClass": "provisioner parameters reclaimPolicy volumeBindingMode",

	"rbac.authorization.k8s.io/RoleBinding":        "roleRef.kind roleRef.name",
	"rbac.authorization.k8s.io/ClusterRoleBinding": "roleRef.kind roleRef.name",
}

// filledIn are the parts that the server fills in. One that is left out on either side may be what it was.
var filledIn = []string{
	"spec.completionMode", "spec.podManagementPolicy", "spec.storageClassName", "spec.volumeMode", "spec.clusterIP", "reclaimPolicy", "volumeBindingMode",
}

// IsImmutable reports whether a field, as reports spell its path, lies in a part that no apply can change.
func IsImmutable(id object.ID, path string) bool {
	return slices.ContainsFunc(strings.Fields(immutableParts[id.Group+"/"+id.Kind]), func(part string) bool {
		return path == part || strings.HasPrefix(path, part+".") || strings.HasPrefix(path, part+"[")
	})
}

// ImmutableChanges names the parts in which two versions of an object differ, and that no apply can change.
func ImmutableChanges(old, now *object.Object) []string {
	parts := strings.Fields(immutableParts[now.Group+"/"+now.Kind])
	if (now.IsSecret() || now.Kind == "ConfigMap") && old.Fields()["immutable"] == true {
		parts = append(parts, "immutable", "data", "binaryData")
	}
	if len(parts) == 0 {
		return nil
	}
	before, after := cluster.AsStored(old.Fields()), cluster.AsStored(now.Fields())
	return slices.DeleteFunc(parts, func(part string) bool {
		keys := strings.Split(part, ".")
		was, is := object.Get(before, keys...), object.Get(after, keys...)
		isLeftOut := was == nil || is == nil || was == "" || is == ""
		return diff.Equal(was, is) || (isLeftOut && slices.Contains(filledIn, part))
	})
}

// IsMadeAnew reports whether the GitOps tool deletes the object and makes it again, where it cannot change it.
func IsMadeAnew(o *object.Object, appliedBy string) bool {
	const force = "kustomize.toolkit.fluxcd.io/force"
	isForced := strings.EqualFold(annotation(o, force), "enabled") || strings.EqualFold(object.Text(o.Fields(), "metadata", "labels", force), "enabled")
	return IsMadeAnewInEachSync(o, appliedBy) || (isForced && appliedBy != settings.ArgoCD)
}

// IsMadeAnewInEachSync is IsMadeAnew whether or not an apply would fail, as a SealedSecret's does not. Only Argo CD does that.
func IsMadeAnewInEachSync(o *object.Object, appliedBy string) bool {
	if appliedBy == settings.Flux {
		return false
	}
	hook, options := HookOfObject(o), annotation(o, "argocd.argoproj.io/sync-options")
	isReplaced := strings.Contains(options, "Replace=true") && strings.Contains(options, "Force=true")
	return isReplaced || hook.forArgoCD || (hook.IsHelms() && appliedBy == settings.ArgoCD)
}

// HowToMakeAnew says how to have an object replaced in each sync that needs it.
func HowToMakeAnew(o *object.Object, appliedBy string) string {
	const forArgoCD, forFlux = "argocd.argoproj.io/sync-options: Force=true,Replace=true", "kustomize.toolkit.fluxcd.io/force: enabled"
	switch {
	case appliedBy == settings.ArgoCD:
		return "annotate it with " + forArgoCD
	case appliedBy == settings.Flux:
		return "annotate it with " + forFlux
	case HookOfObject(o).IsHelms():
		return "set appliedBy: argocd if Argo CD applies it, since that makes a hook anew, or for Flux annotate it with " + forFlux
	}
	return "annotate it with " + forArgoCD + " or " + forFlux
}
