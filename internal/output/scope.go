package output

import "strings"

// isClusterScoped knows the kinds that Kustomize's built-in schema knows, and
// like it takes every other kind for namespaced. Kustomize is not asked, because
// its schema is a global that a concurrent build may be replacing.
func isClusterScoped(apiVersion, kind string) bool {
	group, version, _ := strings.Cut(apiVersion, "/")
	v1OrBeta := version == "v1" || version == "v1beta1"
	switch kind {
	case "Namespace", "Node", "NodeProxyOptions", "PersistentVolume", "ComponentStatus":
		return apiVersion == "v1"
	case "ClusterRole", "ClusterRoleBinding":
		return group == "rbac.authorization.k8s.io" && v1OrBeta
	case "CustomResourceDefinition":
		return group == "apiextensions.k8s.io" && v1OrBeta
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		return group == "admissionregistration.k8s.io" && v1OrBeta
	case "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding":
		return apiVersion == "admissionregistration.k8s.io/v1"
	case "APIService":
		return group == "apiregistration.k8s.io" && v1OrBeta
	case "CertificateSigningRequest":
		return group == "certificates.k8s.io" && v1OrBeta
	case "FlowSchema", "PriorityLevelConfiguration":
		return apiVersion == "flowcontrol.apiserver.k8s.io/v1beta1"
	case "IngressClass":
		return group == "networking.k8s.io" && v1OrBeta
	case "RuntimeClass":
		return group == "node.k8s.io" && v1OrBeta
	case "PodSecurityPolicy":
		return apiVersion == "policy/v1beta1"
	case "PriorityClass":
		return group == "scheduling.k8s.io" && v1OrBeta
	case "CSIDriver", "CSINode", "StorageClass", "VolumeAttachment":
		return group == "storage.k8s.io" && v1OrBeta
	}
	return false
}
