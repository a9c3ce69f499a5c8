package cluster

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
)

// TryApply makes a dry run of a manifest in the way that its live object was last applied, so
// that fields which the manifest has dropped go as they would in the real apply. Unknown
// fields are refused. A rejection of the object is a *StatusError. A want of rights is not.
func (l *Live) TryApply(ctx context.Context, resource Resource, fields map[string]any) error {
	id := object.IDOf(fields)
	query, err := Query{APIVersion: resource.APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}.within(resource.Scope)
	if err != nil {
		return err
	}
	live, err := l.Get(ctx, resource, query.Namespace, query.Name)
	if IsForbidden(err) {
		return lacksRights(resource, query)
	}
	if err != nil {
		return err
	}
	attempt := request{path: resource.path(query.Namespace, query.Name), query: url.Values{"fieldValidation": {"Strict"}}}
	manager, isServerSide := applierOf(live)
	attempt.query.Set("fieldManager", manager)
	if isServerSide {
		attempt.query.Set("force", "true")
		attempt.dryRun, err = json.Marshal(fields)
	} else {
		attempt.patchType, attempt.dryRun, err = clientSidePatch(resource, fields, live)
	}
	if err != nil {
		return err
	}
	_, err = l.client.do(ctx, attempt)
	// Only server-side apply refuses a repeated env name or port, and a new object may well be applied the other way.
	if status, is := errors.AsType[*StatusError](err); is && live == nil && strings.Contains(status.Message, "duplicate entries for key") {
		attempt.query.Del("force")
		attempt.path, attempt.creates, attempt.patchType = resource.path(query.Namespace, ""), true, "application/json"
		_, err = l.client.do(ctx, attempt)
	}
	if status, is := errors.AsType[*StatusError](err); is && status.Code == http.StatusForbidden && deniedByRBAC.MatchString(status.Message) {
		return lacksRights(resource, query)
	}
	return err
}

var deniedByRBAC = regexp.MustCompile(`cannot (patch|create) resource|is forbidden: $|^$`)

func lacksRights(resource Resource, query Query) error {
	where := "a ClusterRole"
	if query.Namespace != "" {
		where = "a Role in namespace " + query.Namespace
	}
	return fault.Errorf(fault.Options, "the account may not make a dry run of %s; grant it this rule in %s: {apiGroups: [%q], resources: [%q], verbs: [get, create, patch]}",
		query.Kind, where, groupOf(resource.APIVersion), resource.Plural)
}

// gitOpsManagers apply whole manifests, unlike a controller that applies a field or two.
var gitOpsManagers = []string{"argocd-controller", "kustomize-controller", "kubectl", "helm"}

// applierOf says who last applied a live object, which may be nil, and how.
func applierOf(live map[string]any) (manager string, isServerSide bool) {
	manager = "rendergate"
	most := 0
	for _, item := range object.List(live, "metadata", "managedFields") {
		entry, _ := item.(map[string]any)
		name := object.Text(entry, "manager")
		if entry["operation"] != "Apply" || entry["subresource"] != nil {
			continue
		}
		if slices.Contains(gitOpsManagers, name) {
			return name, true
		}
		if owned, _ := json.Marshal(entry["fieldsV1"]); len(owned) > most {
			manager, most = name, len(owned)
		}
	}
	return manager, object.Text(live, "metadata", "annotations", LastApplied) == ""
}

// clientSidePatch is the patch that kubectl apply would send.
func clientSidePatch(resource Resource, fields, live map[string]any) (types.PatchType, []byte, error) {
	manifest, err := json.Marshal(fields)
	if err != nil {
		return "", nil, err
	}
	fields, metadata, annotations := maps.Clone(fields), maps.Clone(object.Map(fields, "metadata")), map[string]any{}
	maps.Copy(annotations, object.Map(metadata, "annotations"))
	fields["metadata"], metadata["annotations"], annotations[LastApplied] = metadata, annotations, string(manifest)

	original := []byte(object.Text(live, "metadata", "annotations", LastApplied))
	modified, modifiedErr := json.Marshal(fields)
	current, currentErr := json.Marshal(live)
	if err := errors.Join(modifiedErr, currentErr); err != nil {
		return "", nil, err
	}
	if typed, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(resource.APIVersion, resource.Kind)); err == nil {
		if meta, err := strategicpatch.NewPatchMetaFromStruct(typed); err == nil {
			if patch, err := strategicpatch.CreateThreeWayMergePatch(original, modified, current, meta, true); err == nil {
				return types.StrategicMergePatchType, patch, nil
			}
		}
	}
	// A manifest that does not fit its type comes here too, and the server says what is wrong with it.
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(original, modified, current)
	if err != nil {
		patch = modified // The annotation is damaged, so nothing is known to have been dropped.
	}
	return types.MergePatchType, patch, nil
}
