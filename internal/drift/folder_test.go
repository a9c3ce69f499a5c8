package drift_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/rendergate/rendergate/internal/drift"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/harness"
	"github.com/rendergate/rendergate/test/project"
)

func settingsMap(name, data string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, data: {" + data + "}}\n"
}

// checkCommitted commits files and a lock for the scene's namespace, and checks that folder.
func (s *scene) checkCommitted(kubeconfig string, locked lock.Lock, files project.Files, options drift.FolderOptions) (drift.TipResult, error) {
	locked.Format, locked.Stage, locked.Namespace, locked.Secrets.Policy = lock.Format, project.Stage, s.namespace, "plain"
	p := project.New(s.T, files)
	p.Commit("Lock", project.Files{project.Lock: string(check.Value(locked.Marshal())(s))})
	p.Fleet = fleet.Options{Out: []string{project.Out}, Cluster: fleet.ClusterChoice{Kubeconfig: kubeconfig}}
	pass, target := p.Open()
	return drift.CheckTip(s.Context(), pass.Workspace, target, options, true)
}

func TestAFieldThatTheLockListsAsSecretStaysHidden(t *testing.T) {
	s := applied(t, settingsMap("app", "url: old-password"))
	field := []string{"ConfigMap app data.url"}
	for name, c := range map[string]struct {
		secrets lock.Secrets
		shown   bool
	}{
		"a public field": {lock.Secrets{}, true},
		"a secret one":   {lock.Secrets{Fields: field}, false},
		"a former one":   {lock.Secrets{Former: field}, false},
	} {
		result, err := s.checkCommitted(apiserver.Shared(t).Kubeconfig, lock.Lock{Secrets: c.secrets}, project.Files{"out/app.yaml": settingsMap("app", "url: new")}, drift.FolderOptions{})
		check.NoError(t, err)
		changed := result.Found.Objects[0].Fields[0]
		check.Equal(t, name+" is shown", changed.New == "old-password", c.shown)
		if !c.shown {
			check.Lacks(t, fmt.Sprint(changed)+string(result.Patch), "old-password")
		}
	}
}

func TestAFolderThatCannotBeHeldAgainstTheClusterIsAnError(t *testing.T) {
	s, app := applied(t, settingsMap("app", "a: b")), project.Files{"out/app.yaml": settingsMap("app", "a: b")}
	elsewhere := lock.Lock{Cluster: lock.Cluster{Mode: "live", Identity: "another-uid"}}

	_, err := s.checkCommitted(apiserver.Shared(t).Kubeconfig, lock.Lock{}, nil, drift.FolderOptions{})
	check.Kind(t, err, fault.Options, "no manifest is committed in out")
	_, err = s.checkCommitted(apiserver.Shared(t).Kubeconfig, lock.Lock{}, project.Files{"out/disabled/app.yaml": settingsMap("app", "a: b")}, drift.FolderOptions{})
	check.Error(t, err, "out/disabled/app.yaml", "what the cluster should hold is not known")
	_, err = s.checkCommitted(apiserver.Shared(t).Kubeconfig, elsewhere, app, drift.FolderOptions{})
	check.Kind(t, err, fault.Refused, "another cluster")

	accepted := check.Value(s.checkCommitted(apiserver.Shared(t).Kubeconfig, elsewhere, app, drift.FolderOptions{AnyCluster: true}))(t)
	check.Equal(t, "checked and drifted", []int{accepted.Found.Checked, len(accepted.Found.Objects)}, []int{1, 0})
}

func TestACheckWithGapsIsTemporaryOnlyIfEachGapIs(t *testing.T) {
	s := applied(t, settingsMap("busy", "a: b")+"--- "+settingsMap("closed", "a: b"))
	proxy := httputil.NewSingleHostReverseProxy(check.Value(url.Parse(apiserver.Shared(t).Config.Host))(t))
	proxy.Transport = check.Value(rest.TransportFor(apiserver.Shared(t).Config))(t)
	failing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := map[string]int{"busy": http.StatusInternalServerError, "closed": http.StatusForbidden}[path.Base(r.URL.Path)]; status != 0 {
			w.WriteHeader(status)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	defer failing.Close()
	kubeconfig := harness.Kubeconfig(t, map[string]string{"failing": failing.URL})

	for want, names := range map[fault.Kind][]string{fault.Temporary: {"busy"}, fault.Options: {"busy", "closed"}} {
		files := project.Files{}
		for _, name := range names {
			files["out/"+name+".yaml"] = settingsMap(name, "a: b")
		}
		result := check.Value(s.checkCommitted(kubeconfig, lock.Lock{}, files, drift.FolderOptions{}))(t)
		check.Kind(t, result.Found.Incomplete(), want, "could not be checked")
	}
}

func TestANameOrKeyThatIsSecretIsNotShown(t *testing.T) {
	material := secrets.NewMaterial([]string{"ConfigMap shop/secret-name metadata.name", "ConfigMap shop/app data.secretkey~"})
	id := func(name string) object.ID { return object.ID{Kind: "ConfigMap", Namespace: "shop", Name: name} }
	found := &drift.Result{
		Objects:   []drift.Object{{ID: id("secret-name")}, {ID: id("app"), Fields: []drift.Field{{Path: "data.secretkey"}, {Path: "data.public"}}}},
		Unchecked: []drift.Omission{{Object: "ConfigMap shop/secret-name"}},
		Ignored:   []drift.Omission{{Object: "ConfigMap shop/app", Path: "data.secretkey"}},
	}
	text := func(r *drift.Result) string {
		return fmt.Sprint(r.Objects, r.Objects[1].Fields, r.Unchecked, r.Ignored)
	}
	check.Lacks(t, text(found.Shown(material)), "secret-name", "secretkey")
	check.Contains(t, text(found.Shown(material)), "shop/(hidden)", "data.public")
	check.Contains(t, text(found.Shown(secrets.Material{})), "secret-name", "secretkey")
}
