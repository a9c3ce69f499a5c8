package drift

import (
	"slices"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// What mergeKey gives besides a key.
const (
	// replacedWhole is a list that a patch replaces.
	replacedWhole = ""
	// replacedOnRequest is a list that Kustomize merges, but not dependably: its
	// key has several fields, or is a name that Kustomize goes on to change.
	replacedOnRequest = "$patch"
)

// mergeKey says how Kustomize patches a list. It merges only those that its
// built-in schema marks, so every list of a custom resource is replaced.
func (s *subject) mergeKey(list diff.Path) string {
	if !s.builtin || !kustomizeKnows(s.source.APIVersion, s.id.Kind) {
		return replacedWhole
	}
	parent, key := tail(list)
	if parent == "initContainers" {
		parent = "containers"
	}
	switch parent + "." + key {
	case "spec.containers", "spec.initContainers", "spec.volumes", "containers.env", ".webhooks":
		return "name"
	case "containers.volumeMounts":
		return "mountPath"
	case "containers.ports", "containers.volumeDevices", "spec.ports", "spec.hostAliases", "spec.imagePullSecrets",
		"spec.topologySpreadConstraints", ".secrets", "metadata.finalizers", "metadata.ownerReferences",
		"spec.ephemeralContainers", "spec.drivers", "spec.podCIDRs":
		return replacedOnRequest
	}
	return replacedWhole
}

// kustomizeKnows leaves out the APIs that are younger than Kustomize's schema.
func kustomizeKnows(apiVersion, kind string) bool {
	switch apiVersion {
	case "admissionregistration.k8s.io/v1":
		return kind == "MutatingWebhookConfiguration" || kind == "ValidatingWebhookConfiguration"
	case "storage.k8s.io/v1":
		return kind != "CSIStorageCapacity" && kind != "VolumeAttributesClass"
	case "certificates.k8s.io/v1":
		return kind == "CertificateSigningRequest"
	case "networking.k8s.io/v1":
		return kind != "IPAddress" && kind != "ServiceCIDR"
	}
	return slices.Contains([]string{
		"v1", "apps/v1", "batch/v1", "policy/v1", "autoscaling/v1", "rbac.authorization.k8s.io/v1", "scheduling.k8s.io/v1",
		"node.k8s.io/v1", "discovery.k8s.io/v1", "coordination.k8s.io/v1", "apiextensions.k8s.io/v1", "apiregistration.k8s.io/v1",
		"events.k8s.io/v1",
	}, apiVersion)
}

// reachable cuts a path at the first list whose items a patch cannot name.
func (s *subject) reachable(path diff.Path) diff.Path {
	for i, step := range path {
		if !step.IsItem {
			continue
		}
		key := s.mergeKey(path[:i])
		if key == replacedWhole || step.MatchKey != key || repeats(valueAt(s.committed, path[:i]), key) || repeats(valueAt(s.live, path[:i]), key) {
			return path[:i]
		}
	}
	return path
}

func repeats(list any, key string) bool {
	items, _ := list.([]any)
	for i, item := range items {
		if itemWith(items[:i], key, asMap(item)[key]) != nil {
			return true
		}
	}
	return false
}

// asSource copies a live value as a person would write it: without the defaults
// that the commit does not spell out, and naming a generated object without its
// hash, so that the reference follows the next change to it.
func (p *patcher) asSource(path diff.Path, value any) any {
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, child := range value {
			below := withKey(path, key)
			// Kustomize takes a port with no protocol for any port of that number.
			if key == "protocol" || valueAt(p.committed, below) != nil || !p.isFilledIn(below, child) {
				fields[key] = p.asSource(below, child)
			}
		}
		return fields
	case []any:
		items, key := make([]any, len(value)), diff.ListKey(value)
		for i, item := range value {
			items[i] = p.asSource(withItem(path, key, i, item), item)
		}
		return items
	case string:
		for _, namespace := range []string{p.id.Namespace, p.source.Namespace} {
			if name, isGenerated := p.generated[object.ID{Kind: p.kindNamedAt(path), Namespace: namespace, Name: value}]; isGenerated {
				return name
			}
		}
	}
	return value
}

func (p *patcher) isFilledIn(path diff.Path, value any) bool {
	if _, key := tail(path); key == "nodePort" {
		return p.builtin && p.placeOf(path).author() == nil
	}
	// A map such as `httpGet: {path: /}` says something by being there.
	return len(asMap(value)) == 0 && p.isDefault(path, value)
}

func (p *patcher) kindNamedAt(path diff.Path) string {
	if !p.builtin {
		return ""
	}
	switch parent, key := tail(path); parent + "." + key {
	case "configMap.name", "configMapRef.name", "configMapKeyRef.name":
		return "ConfigMap"
	case "secret.name", "secret.secretName", "secretRef.name", "secretKeyRef.name", "imagePullSecrets.name", "tls.secretName":
		return "Secret"
	}
	return ""
}
