package apiserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	authorization "k8s.io/api/authorization/v1"
	rbac "k8s.io/api/rbac/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/rendergate/rendergate/test/check"
)

// Rule is one RBAC rule.
type Rule = rbac.PolicyRule

// ReadOnly may get and list everything.
func ReadOnly() Rule {
	return Rule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}
}

// User gives the kubeconfig path of a new account that holds these rules in
// every namespace. With none, it may only use discovery.
func (s *Server) User(t testing.TB, rules ...Rule) string {
	t.Helper()
	// The name is random, since other processes may use this server.
	name := "user-" + strings.ToLower(rand.Text()[:10])
	path := s.file(name + ".kubeconfig")
	check.NoError(t, s.writeKubeconfig(path, s.Config.Host, name))
	if len(rules) == 0 {
		return path
	}
	client := kubernetes.NewForConfigOrDie(s.Config)
	named := meta.ObjectMeta{Name: name}
	_, roleErr := client.RbacV1().ClusterRoles().Create(t.Context(), &rbac.ClusterRole{ObjectMeta: named, Rules: rules}, meta.CreateOptions{})
	_, bindingErr := client.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbac.ClusterRoleBinding{
		ObjectMeta: named,
		RoleRef:    rbac.RoleRef{APIGroup: rbac.GroupName, Kind: "ClusterRole", Name: name},
		Subjects:   []rbac.Subject{{APIGroup: rbac.GroupName, Kind: "User", Name: name}},
	}, meta.CreateOptions{})
	if err := errors.Join(roleErr, bindingErr); err != nil {
		t.Fatal(err)
	}

	// The authorizer learns of the binding through a watch, a moment later.
	wanted := &authorization.ResourceAttributes{Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0], Verb: rules[0].Verbs[0]}
	if len(rules[0].ResourceNames) > 0 {
		wanted.Name = rules[0].ResourceNames[0]
	}
	Eventually(t, func() error {
		review, err := client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), &authorization.SubjectAccessReview{
			Spec: authorization.SubjectAccessReviewSpec{User: name, ResourceAttributes: wanted},
		}, meta.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return fmt.Errorf("%s does not hold its rules", name)
		}
		return err
	})
	return path
}
