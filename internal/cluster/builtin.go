package cluster

import (
	"regexp"
	"slices"
	"strings"
)

var builtinVersion = regexp.MustCompile(`(^|/)v[12]((alpha|beta)[1-3])?$`)

// IsBuiltin reports whether a kind is Kubernetes' own, and not a CRD's.
func IsBuiltin(apiVersion, kind string) bool { return builtinScope(apiVersion, kind) != ScopeUnknown }

// IsBuiltinInAnyGroup is IsBuiltin for a kind's name alone.
func IsBuiltinInAnyGroup(kind string) bool {
	for group := range builtinKinds {
		if scopeInGroup(group, kind) != ScopeUnknown {
			return true
		}
	}
	return false
}

// builtinScope knows Kubernetes' own kinds, removed ones included, since old
// charts still print them.
func builtinScope(apiVersion, kind string) Scope {
	if !builtinVersion.MatchString(apiVersion) {
		return ScopeUnknown
	}
	return scopeInGroup(groupOf(apiVersion), kind)
}

func scopeInGroup(group, kind string) Scope {
	kinds := builtinKinds[group]
	switch {
	case slices.Contains(strings.Fields(kinds.namespaced), kind):
		return ScopeNamespaced
	case slices.Contains(strings.Fields(kinds.clusterWide), kind):
		return ScopeCluster
	}
	return ScopeUnknown
}

// builtinKinds are by API group, with spaces between the kinds.
var builtinKinds = map[string]struct{ namespaced, clusterWide string }{
	"": {"Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate " +
		"ReplicationController ResourceQuota Secret Service ServiceAccount", "ComponentStatus Namespace Node PersistentVolume"},
	"admissionregistration.k8s.io": {"", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
		"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration"},
	"apiextensions.k8s.io":         {"", "CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"", "APIService"},
	"apps":                         {"ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""},
	"authentication.k8s.io":        {"", "SelfSubjectReview TokenReview"},
	"authorization.k8s.io":         {"LocalSubjectAccessReview", "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"},
	"autoscaling":                  {"HorizontalPodAutoscaler", ""},
	"batch":                        {"CronJob Job", ""},
	"certificates.k8s.io":          {"PodCertificateRequest", "CertificateSigningRequest ClusterTrustBundle"},
	"coordination.k8s.io":          {"Lease LeaseCandidate", ""},
	"discovery.k8s.io":             {"EndpointSlice", ""},
	"events.k8s.io":                {"Event", ""},
	"extensions":                   {"DaemonSet Deployment Ingress NetworkPolicy ReplicaSet", "PodSecurityPolicy"},
	"flowcontrol.apiserver.k8s.io": {"", "FlowSchema PriorityLevelConfiguration"},
	"internal.apiserver.k8s.io":    {"", "StorageVersion"},
	"networking.k8s.io":            {"Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"},
	"node.k8s.io":                  {"", "RuntimeClass"},
	"policy":                       {"PodDisruptionBudget", "PodSecurityPolicy"},
	"rbac.authorization.k8s.io":    {"Role RoleBinding", "ClusterRole ClusterRoleBinding"},
	"resource.k8s.io":              {"ResourceClaim ResourceClaimTemplate", "DeviceClass DeviceTaintRule ResourceSlice"},
	"scheduling.k8s.io":            {"PodGroup Workload", "PriorityClass"},
	"storage.k8s.io":               {"CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"},
	"storagemigration.k8s.io":      {"", "StorageVersionMigration"},
}
