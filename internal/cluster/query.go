package cluster

import (
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

// subject names what a query asks for, in a message.
func (q Query) subject() string {
	switch {
	case q.Name != "":
		return object.NewID(q.APIVersion, q.Kind, q.Namespace, q.Name).String()
	case q.Namespace != "":
		return "the list of " + q.Kind + " in namespace " + q.Namespace
	}
	return "the list of " + q.Kind
}

// within drops a namespace that the kind cannot have, as Helm does. Also as in
// Helm, a name that is no path segment is an error.
func (q Query) within(scope Scope) (Query, error) {
	if scope == ScopeCluster {
		q.Namespace = ""
	}
	for _, segment := range []string{q.Namespace, q.Name} {
		if !isSegment(segment) {
			return q, fmt.Errorf("%s: %q cannot be a name in a cluster; leave out / and %%", q.subject(), segment)
		}
	}
	return q, nil
}

func isSegment(text string) bool {
	return text != "." && text != ".." && !strings.ContainsAny(text, "/%")
}

func groupOf(apiVersion string) string { return object.NewID(apiVersion, "", "", "").Group }

func trimSlashes(path string) string { return strings.Trim(path, "/") }

// Matches reports whether the query could be answered with the object. An object
// with no namespace could be applied to any.
func (q Query) Matches(id object.ID) bool {
	wanted := object.NewID(q.APIVersion, q.Kind, q.Namespace, q.Name)
	return wanted.Group == id.Group && wanted.Kind == id.Kind && (wanted.Name == "" || wanted.Name == id.Name) &&
		(wanted.Namespace == "" || id.Namespace == "" || wanted.Namespace == id.Namespace)
}

// Subject names what the query asks for, in a cause or a warning.
func (q Query) Subject() string {
	switch {
	case q.Name != "":
		return object.NewID(q.APIVersion, q.Kind, q.Namespace, q.Name).String()
	case q.Namespace != "":
		return "the " + q.Kind + " list of namespace " + q.Namespace
	default:
		return "the " + q.Kind + " list"
	}
}
