package drift

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
)

// isDefault reports whether Kubernetes would fill in this value by itself. A dry
// run settles that for committed fields; this is for the ones beside them.
func (s *subject) isDefault(path diff.Path, value any) bool {
	if !s.builtin || path[len(path)-1].IsItem {
		return false
	}
	parent, key := tail(path)
	fields, isMap := value.(map[string]any)
	if !isMap {
		known, has := s.defaultOf(parent, key)
		return has && known == fmt.Sprint(value)
	}
	for child, below := range fields {
		if !s.isDefault(withKey(path, child), below) {
			return false
		}
	}
	// Elsewhere, as in a NetworkPolicy, an empty selector is not the same as none.
	return len(fields) > 0 || slices.Contains([]string{"metadata", "resources", "securityContext", "spec"}, key) ||
		(parent == "webhooks" && strings.HasSuffix(key, "Selector"))
}

func (s *subject) defaultOf(parent, key string) (value string, has bool) {
	switch {
	case strings.HasSuffix(parent, "Probe"):
		parent = "probe"
	case parent == "initContainers":
		parent = "containers"
	}
	for entry := range strings.FieldsSeq(commonDefaults + defaultsOfKind(s.id.Kind)) {
		if value, has = strings.CutPrefix(entry, parent+"."+key+"="); has {
			return value, true
		}
	}
	return "", false
}

// Each default is written as parent.field=value.
const commonDefaults = `
spec.dnsPolicy=ClusterFirst spec.restartPolicy=Always spec.schedulerName=default-scheduler
spec.terminationGracePeriodSeconds=30 spec.enableServiceLinks=true spec.volumeMode=Filesystem
spec.replicas=1 spec.revisionHistoryLimit=10
containers.terminationMessagePath=/dev/termination-log containers.terminationMessagePolicy=File
ports.protocol=TCP fieldRef.apiVersion=v1 resourceFieldRef.divisor=0 httpGet.scheme=HTTP httpGet.path=/ grpc.service=
probe.timeoutSeconds=1 probe.periodSeconds=10 probe.successThreshold=1 probe.failureThreshold=3
configMap.defaultMode=420 secret.defaultMode=420 projected.defaultMode=420 downwardAPI.defaultMode=420
hostPath.type= serviceAccountToken.expirationSeconds=3600 service.port=443
`

func defaultsOfKind(kind string) string {
	switch kind {
	case "Deployment":
		return "spec.progressDeadlineSeconds=600 strategy.type=RollingUpdate rollingUpdate.maxSurge=25% rollingUpdate.maxUnavailable=25%"
	case "DaemonSet":
		return "updateStrategy.type=RollingUpdate rollingUpdate.maxSurge=0 rollingUpdate.maxUnavailable=1"
	case "StatefulSet":
		return `spec.podManagementPolicy=OrderedReady spec.serviceName= updateStrategy.type=RollingUpdate
			rollingUpdate.partition=0 rollingUpdate.maxUnavailable=1 status.phase=Pending
			persistentVolumeClaimRetentionPolicy.whenDeleted=Retain persistentVolumeClaimRetentionPolicy.whenScaled=Retain
			volumeClaimTemplates.apiVersion=v1 volumeClaimTemplates.kind=PersistentVolumeClaim`
	case "Job", "CronJob":
		return `spec.backoffLimit=6 spec.completions=1 spec.parallelism=1 spec.completionMode=NonIndexed spec.suspend=false
			spec.manualSelector=false spec.podReplacementPolicy=TerminatingOrFailed spec.concurrencyPolicy=Allow
			spec.successfulJobsHistoryLimit=3 spec.failedJobsHistoryLimit=1`
	case "Service":
		return `spec.type=ClusterIP spec.sessionAffinity=None spec.internalTrafficPolicy=Cluster spec.externalTrafficPolicy=Cluster
			spec.allocateLoadBalancerNodePorts=true clientIP.timeoutSeconds=10800`
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration":
		return `webhooks.failurePolicy=Fail webhooks.matchPolicy=Equivalent webhooks.timeoutSeconds=10
			webhooks.reinvocationPolicy=Never rules.scope=*`
	case "CustomResourceDefinition":
		return "conversion.strategy=None"
	case "HorizontalPodAutoscaler":
		return "spec.minReplicas=1"
	case "StorageClass":
		return ".reclaimPolicy=Delete .volumeBindingMode=Immediate"
	case "PriorityClass":
		return ".preemptionPolicy=PreemptLowerPriority"
	}
	return ""
}

// isAssigned reports whether the server derives or allocates a field's value
// when a manifest leaves it out.
func (s *subject) isAssigned(path diff.Path) bool {
	if !s.builtin {
		return false
	}
	if isDerived(path) {
		return true
	}
	switch s.id.Kind {
	case "Job", "ReplicationController":
		return path.HasPrefix("metadata", "labels") || path.HasPrefix("spec", "selector")
	case "HorizontalPodAutoscaler":
		return path.HasPrefix("spec", "behavior") || isPath(path, "spec", "metrics")
	case "Pod":
		parent, _ := tail(path)
		return parent == "requests"
	case "LimitRange", "CSIDriver":
		return path.HasPrefix("spec") && !path[len(path)-1].IsItem
	}
	return false
}

// isDerived is isAssigned for the fields that are so in every kind, and in which a zero is no value.
func isDerived(path diff.Path) bool {
	switch parent, key := tail(path); parent + "." + key {
	case "containers.imagePullPolicy", "initContainers.imagePullPolicy", "ports.targetPort", "ports.nodePort", "ports.hostPort",
		"spec.serviceAccount", "spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy", "spec.healthCheckNodePort",
		"spec.policyTypes", "spec.finalizers", "labels.kubernetes.io/metadata.name",
		"subjects.apiGroup", "roleRef.apiGroup", "names.listKind", "names.singular":
		return true
	}
	return false
}

// isNeverDefault reports whether only a manifest can have put a value there. It
// is asked only of values that are neither defaults nor assigned.
func (s *subject) isNeverDefault(path diff.Path, value any) bool {
	parent, key := tail(path)
	if path[len(path)-1].IsItem || parent == "labels" || parent == "annotations" {
		return true
	}
	if !s.builtin {
		return false
	}
	_, hasOtherDefault := s.defaultOf(parent, key)
	_, isList := value.([]any)
	return hasOtherDefault || isList || value == true || slices.ContainsFunc(path, func(step diff.Step) bool {
		return slices.Contains([]string{"data", "binaryData", "selector", "nodeSelector", "affinity", "containers", "initContainers", "securityContext"}, step.Key)
	})
}
