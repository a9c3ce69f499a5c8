package cluster

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

// LastApplied is the annotation where kubectl keeps a copy of the manifest, a
// Secret's data included.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Stable gives a deep copy of an object or a list without what the server
// changes on its own: managedFields, resourceVersion, generation and the
// last-applied annotation. Nil gives nil.
func Stable(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	stable := copyMap(fields, true)
	dropBookkeeping(stable)
	if _, hasItems := stable["items"]; hasItems && object.Get(stable, "metadata", "name") == nil {
		stable["metadata"] = map[string]any{}
		for _, item := range object.List(stable, "items") {
			itemFields, _ := item.(map[string]any)
			dropBookkeeping(itemFields)
		}
	}
	return stable
}

func dropBookkeeping(fields map[string]any) {
	metadata := object.Map(fields, "metadata")
	for _, key := range []string{"managedFields", "resourceVersion", "generation"} {
		delete(metadata, key)
	}
	delete(object.Map(metadata, "annotations"), LastApplied)
	dropEmpty(metadata, "annotations")
}

// AsStored gives a deep copy of a manifest as the server would hand it back, as
// far as that can be foreseen: without nulls and empty data, labels or
// annotations, and for a Secret with stringData folded into data and the
// default type. Nil gives nil.
func AsStored(fields map[string]any) map[string]any {
	if fields == nil {
		return nil
	}
	stored := copyMap(fields, false)
	id := object.IDOf(fields)
	if id.IsSecret() || (id.Group == "" && id.Kind == "ConfigMap") {
		for _, section := range []string{"data", "binaryData", "stringData"} {
			keepNullsAsText(object.Map(fields, section), object.Map(stored, section))
			dropEmpty(stored, section)
		}
	}
	for _, section := range []string{"labels", "annotations"} {
		keepNullsAsText(object.Map(fields, "metadata", section), object.Map(stored, "metadata", section))
		dropEmpty(object.Map(stored, "metadata"), section)
	}
	if id.IsSecret() {
		foldSecret(stored)
	}
	return stored
}

// keepNullsAsText follows the server, which reads null in a map of strings as "".
func keepNullsAsText(original, stored map[string]any) {
	for key, value := range original {
		if value == nil {
			stored[key] = ""
		}
	}
}

func foldSecret(secret map[string]any) {
	data := map[string]any{}
	for key, value := range object.Map(secret, "data") {
		if text, isText := value.(string); isText {
			value = strings.NewReplacer("\n", "", "\r", "").Replace(text)
		}
		data[key] = value
	}
	for key, value := range object.Map(secret, "stringData") {
		data[key] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
	}
	delete(secret, "stringData")
	if len(data) > 0 {
		secret["data"] = data
	}
	if object.Text(secret, "type") == "" {
		secret["type"] = "Opaque"
	}
}

func dropEmpty(fields map[string]any, key string) {
	if child, isMap := fields[key].(map[string]any); isMap && len(child) == 0 {
		delete(fields, key)
	}
}

func copyMap(fields map[string]any, keepNulls bool) map[string]any {
	copied := make(map[string]any, len(fields))
	for key, value := range fields {
		if value != nil || keepNulls {
			copied[key] = copyValue(value, keepNulls)
		}
	}
	return copied
}

func copyValue(value any, keepNulls bool) any {
	switch value := value.(type) {
	case map[string]any:
		return copyMap(value, keepNulls)
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = copyValue(item, keepNulls)
		}
		return copied
	}
	return value
}
