package cluster

import (
	"regexp"
	"slices"
	"strings"
)

var builtinVersion = regexp.MustCompile(`(^|/)v[12]((alpha|beta)[1-3])?$`)

// IsBuiltin reports whether a kind is Kubernetes' own, and not a CRD's.
func IsBuiltin(apiVersion, kind string) bool { return builtinScope(apiVersion, kind) != ScopeUnknown }

// builtinScope knows Kubernetes' own kinds, removed ones included, since old
// charts still print them.
func builtinScope(apiVersion, kind string) Scope {
	if !builtinVersion.MatchString(apiVersion) {
		return ScopeUnknown
	}
	namespaced, clusterWide := builtinKinds(groupOf(apiVersion))
	switch {
	case slices.Contains(strings.Fields(namespaced), kind):
		return ScopeNamespaced
	case slices.Contains(strings.Fields(clusterWide), kind):
		return ScopeCluster
	}
	return ScopeUnknown
}

func builtinKinds(group string) (namespaced, clusterWide string) {
	switch group {
	case "":
		return "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate " +
			"ReplicationController ResourceQuota Secret Service ServiceAccount", "ComponentStatus Namespace Node PersistentVolume"
	case "admissionregistration.k8s.io":
		return "", "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration " +
			"ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration"
	case "apiextensions.k8s.io":
		return "", "CustomResourceDefinition"
	case "apiregistration.k8s.io":
		return "", "APIService"
	case "apps":
		return "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""
	case "authentication.k8s.io":
		return "", "SelfSubjectReview TokenReview"
	case "authorization.k8s.io":
		return "LocalSubjectAccessReview", "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview"
	case "autoscaling":
		return "HorizontalPodAutoscaler", ""
	case "batch":
		return "CronJob Job", ""
	case "certificates.k8s.io":
		return "PodCertificateRequest", "CertificateSigningRequest ClusterTrustBundle"
	case "coordination.k8s.io":
		return "Lease LeaseCandidate", ""
	case "discovery.k8s.io":
		return "EndpointSlice", ""
	case "events.k8s.io":
		return "Event", ""
	case "extensions":
		return "DaemonSet Deployment Ingress NetworkPolicy ReplicaSet", "PodSecurityPolicy"
	case "flowcontrol.apiserver.k8s.io":
		return "", "FlowSchema PriorityLevelConfiguration"
	case "internal.apiserver.k8s.io":
		return "", "StorageVersion"
	case "networking.k8s.io":
		return "Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"
	case "node.k8s.io":
		return "", "RuntimeClass"
	case "policy":
		return "PodDisruptionBudget", "PodSecurityPolicy"
	case "rbac.authorization.k8s.io":
		return "Role RoleBinding", "ClusterRole ClusterRoleBinding"
	case "resource.k8s.io":
		return "ResourceClaim ResourceClaimTemplate", "DeviceClass DeviceTaintRule ResourceSlice"
	case "scheduling.k8s.io":
		return "PodGroup Workload", "PriorityClass"
	case "storage.k8s.io":
		return "CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass"
	case "storagemigration.k8s.io":
		return "", "StorageVersionMigration"
	}
	return "", ""
}
