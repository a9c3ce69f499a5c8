package cluster

import (
	"regexp"
	"slices"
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
	case slices.Contains(kinds.namespaced, kind):
		return ScopeNamespaced
	case slices.Contains(kinds.clusterWide, kind):
		return ScopeCluster
	}
	return ScopeUnknown
}

// builtinKinds are by API group.
var builtinKinds = map[string]struct{ namespaced, clusterWide []string }{
	"": {
		namespaced: []string{
			"Binding", "ConfigMap", "Endpoints", "Event", "LimitRange", "PersistentVolumeClaim", "Pod", "PodTemplate",
			"ReplicationController", "ResourceQuota", "Secret", "Service", "ServiceAccount",
		},
		clusterWide: []string{"ComponentStatus", "Namespace", "Node", "PersistentVolume"},
	},
	"admissionregistration.k8s.io": {clusterWide: []string{
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration",
	}},
	"apiextensions.k8s.io":   {clusterWide: []string{"CustomResourceDefinition"}},
	"apiregistration.k8s.io": {clusterWide: []string{"APIService"}},
	"apps":                   {namespaced: []string{"ControllerRevision", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet"}},
	"authentication.k8s.io":  {clusterWide: []string{"SelfSubjectReview", "TokenReview"}},
	"authorization.k8s.io": {
		namespaced:  []string{"LocalSubjectAccessReview"},
		clusterWide: []string{"SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"},
	},
	"autoscaling": {namespaced: []string{"HorizontalPodAutoscaler"}},
	"batch":       {namespaced: []string{"CronJob", "Job"}},
	"certificates.k8s.io": {
		namespaced:  []string{"PodCertificateRequest"},
		clusterWide: []string{"CertificateSigningRequest", "ClusterTrustBundle"},
	},
	"coordination.k8s.io": {namespaced: []string{"Lease", "LeaseCandidate"}},
	"discovery.k8s.io":    {namespaced: []string{"EndpointSlice"}},
	"events.k8s.io":       {namespaced: []string{"Event"}},
	"extensions": {
		namespaced:  []string{"DaemonSet", "Deployment", "Ingress", "NetworkPolicy", "ReplicaSet"},
		clusterWide: []string{"PodSecurityPolicy"},
	},
	"flowcontrol.apiserver.k8s.io": {clusterWide: []string{"FlowSchema", "PriorityLevelConfiguration"}},
	"internal.apiserver.k8s.io":    {clusterWide: []string{"StorageVersion"}},
	"networking.k8s.io": {
		namespaced:  []string{"Ingress", "NetworkPolicy"},
		clusterWide: []string{"IPAddress", "IngressClass", "ServiceCIDR"},
	},
	"node.k8s.io": {clusterWide: []string{"RuntimeClass"}},
	"policy": {
		namespaced:  []string{"PodDisruptionBudget"},
		clusterWide: []string{"PodSecurityPolicy"},
	},
	"rbac.authorization.k8s.io": {
		namespaced:  []string{"Role", "RoleBinding"},
		clusterWide: []string{"ClusterRole", "ClusterRoleBinding"},
	},
	"resource.k8s.io": {
		namespaced:  []string{"ResourceClaim", "ResourceClaimTemplate"},
		clusterWide: []string{"DeviceClass", "DeviceTaintRule", "ResourceSlice"},
	},
	"scheduling.k8s.io": {
		namespaced:  []string{"PodGroup", "Workload"},
		clusterWide: []string{"PriorityClass"},
	},
	"storage.k8s.io": {
		namespaced:  []string{"CSIStorageCapacity"},
		clusterWide: []string{"CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"},
	},
	"storagemigration.k8s.io": {clusterWide: []string{"StorageVersionMigration"}},
}
