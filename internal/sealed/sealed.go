// Package sealed writes a Secret as a Bitnami SealedSecret of strict scope.
//
// Only the controller can open one. So sealing takes its randomness from a seed: whoever has
// the Secret and the seed can seal again, and see that the committed ciphertext is just that.
package sealed

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
)

const (
	group = "bitnami.com"
	kind  = "SealedSecret"
	// APIVersion is the one that Seal writes.
	APIVersion = group + "/v1alpha1"
	// ManagedAnnotation lets the controller take over a live Secret that has it set to true.
	ManagedAnnotation = "sealedsecrets.bitnami.com/managed"
	patchAnnotation   = "sealedsecrets.bitnami.com/patch"
)

// Proof is all that it takes to seal a Secret again, besides the certificate. It is as secret as the Secret.
type Proof struct {
	Secret *object.Object
	// Namespace is the one that the Secret is sealed for. Its manifest may name none.
	Namespace string
	Seed      []byte
}

// NewSeed draws a seed for a Secret that has none yet.
func NewSeed() []byte {
	seed := make([]byte, 32)
	_, _ = rand.Read(seed) // documented never to fail
	return seed
}

// ID names a SealedSecret.
func ID(namespace, name string) object.ID {
	return object.ID{Group: group, Kind: kind, Namespace: namespace, Name: name}
}

// Is reports whether an object is a SealedSecret.
func Is(id object.ID) bool { return id.Group == group && id.Kind == kind }

// ID names the SealedSecret that Seal gives.
func (p Proof) ID() object.ID { return ID(p.Namespace, p.Secret.Name) }

// Seal gives the same SealedSecret for the same proof and certificate. A value's
// ciphertext depends on no other value, and on no metadata but the name and the namespace.
func (p Proof) Seal(certificate *Certificate) (*object.Object, error) {
	// Stable drops the last-applied annotation, which has the data in clear.
	stored := cluster.AsStored(cluster.Stable(p.Secret.Fields()))
	encrypted := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(object.Map(stored, "data"))) {
		text, isText := object.Get(stored, "data", key).(string)
		plain, err := base64.StdEncoding.DecodeString(text)
		if !isText || err != nil {
			return nil, fmt.Errorf("%s cannot be sealed: the value of %q under data is not base64; encode it, or move it to stringData", p.Secret.ID, key)
		}
		if encrypted[key], err = p.encrypt(certificate, key, plain); err != nil {
			return nil, fmt.Errorf("%s cannot be sealed: %w", p.Secret.ID, err)
		}
	}
	inner := p.metadata(stored, "labels", "annotations", "finalizers")
	outer := p.metadata(stored, "labels")
	if steering := steeringAnnotations(object.Map(inner, "annotations")); len(steering) > 0 {
		outer["annotations"] = steering
		if steering["helm.sh/hook"] != nil || steering["argocd.argoproj.io/hook"] != nil {
			// Each sync makes a hook anew, and may do so before its last Secret has gone.
			object.Map(inner, "annotations")[ManagedAnnotation] = "true"
		}
	}
	template := map[string]any{"metadata": inner, "type": stored["type"]}
	if stored["immutable"] != nil {
		template["immutable"] = stored["immutable"]
	}
	return object.FromFields(map[string]any{
		"apiVersion": APIVersion, "kind": kind, "metadata": outer,
		"spec": map[string]any{"encryptedData": encrypted, "template": template},
	})
}

func (p Proof) metadata(secret map[string]any, sections ...string) map[string]any {
	metadata := map[string]any{"name": p.Secret.Name, "namespace": p.Namespace}
	for _, section := range sections {
		if value := object.Get(secret, "metadata", section); value != nil {
			metadata[section] = value
		}
	}
	return metadata
}

// steeringAnnotations tell a GitOps tool when and how to apply an object, and it applies the SealedSecret.
func steeringAnnotations(all map[string]any) map[string]any {
	steering := map[string]any{}
	for key, value := range all {
		domain, _, _ := strings.Cut(key, "/")
		if slices.Contains([]string{"helm.sh", "argocd.argoproj.io", "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io"}, domain) {
			steering[key] = value
		}
	}
	return steering
}

// Keys lists the keys that a SealedSecret gives its Secret.
func Keys(sealedSecret *object.Object) []string {
	return slices.Sorted(maps.Keys(object.Map(sealedSecret.Fields(), "spec", "encryptedData")))
}

// Unsealed gives the Secret that the controller makes of a SealedSecret, if that holds these values.
func Unsealed(sealedSecret *object.Object, namespace string, values map[string]string) (*object.Object, error) {
	template := object.Map(sealedSecret.Fields(), "spec", "template")
	metadata := map[string]any{}
	maps.Copy(metadata, object.Map(template, "metadata"))
	metadata["name"], metadata["namespace"] = sealedSecret.Name, namespace
	data := map[string]any{}
	for key, value := range values {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	return object.FromFields(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": template["type"], "immutable": template["immutable"], "data": data,
	})
}

// MayBeWritten reports whether the controller would write to a live Secret.
func MayBeWritten(live map[string]any) bool {
	isOwner := func(reference any) bool {
		fields, _ := reference.(map[string]any)
		return fields["kind"] == kind && fields["controller"] == true
	}
	isManaged := object.Text(live, "metadata", "annotations", ManagedAnnotation) == "true"
	return isManaged || IsPatched(live) || slices.ContainsFunc(object.List(live, "metadata", "ownerReferences"), isOwner)
}

// IsPatched reports whether the controller keeps the keys of a live Secret that no SealedSecret has.
func IsPatched(live map[string]any) bool {
	return object.Text(live, "metadata", "annotations", patchAnnotation) == "true"
}

// Failure gives the controller's words for why it has not unsealed a live SealedSecret, or "".
func Failure(live map[string]any) string {
	for _, item := range object.List(live, "status", "conditions") {
		if condition, _ := item.(map[string]any); condition["type"] == "Synced" && condition["status"] == "False" {
			return object.Text(condition, "message")
		}
	}
	return ""
}
