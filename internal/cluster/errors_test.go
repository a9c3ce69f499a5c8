package cluster

import (
	"net/http"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
)

// answering answers with code to each request whose path ends in suffix.
func answering(t *testing.T, suffix string, code int) *Live {
	t.Helper()
	return through(t, func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, suffix) {
			return false
		}
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(code)
		return true
	})
}

func TestOnlyARefusedReadIsForbidden(t *testing.T) {
	liveWorld(t)
	for name, c := range map[string]struct {
		cluster Cluster
		want    bool
	}{
		"an account with no rule": {NewPass(open(t, Options{Kubeconfig: apiserver.Shared(t).User(t)})), true},
		"an administrator":        {open(t, Options{Kubeconfig: apiserver.Shared(t).Kubeconfig}), false},
		"refused discovery":       {answering(t, "/apis", http.StatusForbidden), false},
		"refused credentials":     {answering(t, "/sizing", http.StatusUnauthorized), false},
	} {
		if _, err := c.cluster.Lookup(t.Context(), sizing); IsForbidden(err) != c.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEachAnswerHasItsKind(t *testing.T) {
	for code, want := range map[int]fault.Kind{
		http.StatusUnauthorized: fault.Options, http.StatusForbidden: fault.Options,
		// These two come from something that is no API server.
		http.StatusOK: fault.Options, http.StatusFound: fault.Options,
		http.StatusTooManyRequests: fault.Temporary, http.StatusInternalServerError: fault.Temporary, http.StatusServiceUnavailable: fault.Temporary,
	} {
		for _, suffix := range []string{"/version", "/sizing"} {
			_, err := NewPass(answering(t, suffix, code)).Lookup(t.Context(), sizing)
			check.Kind(t, err, want)
		}
	}
}

func TestAnUntrustedServerIsAMatterOfOptions(t *testing.T) {
	_, err := open(t, Options{KubeconfigData: []byte(kubeconfigFor("a", apiserver.Shared(t).Config.Host))}).Lookup(t.Context(), sizing)
	check.Error(t, err, "certificate-authority")
	check.Kind(t, err, fault.Options)
}
