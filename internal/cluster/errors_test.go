package cluster

import (
	"net/http"
	"strings"
	"testing"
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
		"an account with no rule": {NewPass(open(t, Options{Kubeconfig: server.User(t)})), true},
		"an administrator":        {open(t, Options{Kubeconfig: server.Kubeconfig}), false},
		"refused discovery":       {answering(t, "/apis", http.StatusForbidden), false},
		"refused credentials":     {answering(t, "/sizing", http.StatusUnauthorized), false},
	} {
		if _, err := c.cluster.Lookup(t.Context(), sizing); IsForbidden(err) != c.want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
