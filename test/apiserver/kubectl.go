package apiserver

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/discovery"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/test/tool"
)

// Command prepares the real kubectl as the administrator, with a home and a
// cache of its own. Append to its Env to set KUBE_EDITOR.
func (s *Server) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	kubectl, err := program("kubectl")
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(kubectl, args...)
	command.Env = []string{
		"HOME=" + s.dir,
		"KUBECONFIG=" + s.Kubeconfig,
		"KUBECACHEDIR=" + filepath.Join(s.dir, "cache"),
		"PATH=" + os.Getenv("PATH"),
		tool.LessGC,
	}
	return command
}

// Kubectl runs the real kubectl and gives its standard output. It fails the
// test if kubectl fails.
func (s *Server) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return s.KubectlInput(t, "", args...)
}

// KubectlInput is Kubectl with a standard input.
func (s *Server) KubectlInput(t testing.TB, input string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := s.Command(t, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(output)
}

// Apply applies manifests with kubectl: first namespaces and CRDs, then, once
// those kinds are served, the rest. Flags replace the default ones, which are
// --server-side --force-conflicts.
func (s *Server) Apply(t testing.TB, manifests string, flags ...string) {
	t.Helper()
	objects, err := object.Parse("manifests", []byte(manifests))
	if err != nil {
		t.Fatal(err)
	}
	if len(flags) == 0 {
		flags = []string{"--server-side", "--force-conflicts"}
	}
	var first, rest []*object.Object
	for _, o := range objects {
		if o.IsCRD() || (o.Group == "" && o.Kind == "Namespace") {
			first = append(first, o)
		} else {
			rest = append(rest, o)
		}
	}
	for _, batch := range [][]*object.Object{first, rest} {
		if len(batch) == 0 {
			continue
		}
		// The server still validates; kubectl's own check would download the OpenAPI schema.
		s.KubectlInput(t, string(object.Join(batch)), append([]string{"apply", "--validate=false", "-f", "-"}, flags...)...)
		if slices.ContainsFunc(batch, (*object.Object).IsCRD) {
			Eventually(t, func() error { return s.serves(batch) })
		}
	}
}

func (s *Server) serves(objects []*object.Object) error {
	client, err := discovery.NewDiscoveryClientForConfig(s.Config)
	if err != nil {
		return err
	}
	_, lists, err := client.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	served := map[string]bool{}
	for _, list := range lists {
		group, _, _ := strings.Cut(list.GroupVersion, "/")
		for _, resource := range list.APIResources {
			served[resource.Name+"."+group] = true
		}
	}
	for _, o := range objects {
		if o.IsCRD() && !served[o.Name] {
			return fmt.Errorf("%s is not served", o.ID)
		}
	}
	return nil
}
