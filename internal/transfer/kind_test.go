package transfer

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/test/check"
)

func TestEachAnswerHasItsKind(t *testing.T) {
	for code, want := range map[int]fault.Kind{
		401: fault.Options, 403: fault.Options, 404: "", 501: "",
		408: fault.Temporary, 429: fault.Temporary, 500: fault.Temporary, 503: fault.Temporary,
	} {
		_, _, err := get(t, Transport{}, func(w http.ResponseWriter, _ int64) {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(code)
		})
		check.Kind(t, err, want)
	}
	_, _, err := get(t, Transport{}, func(w http.ResponseWriter, _ int64) { _, _ = w.Write(make([]byte, 2<<20)) })
	check.Kind(t, err, fault.Source)
}

func TestEachFailedConnectionHasItsKind(t *testing.T) {
	plain, stopped := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	stopped.Close()
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	// Since TLS 1.3, the refusal of a client races with its first request.
	untrusted.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	untrusted.StartTLS()
	defer untrusted.Close()

	for _, c := range []struct {
		url   string
		extra TLS
		says  string
		want  fault.Kind
	}{
		{stopped.URL, TLS{}, "dial", fault.Temporary},
		{untrusted.URL, TLS{}, caVariable, fault.Options},
		{untrusted.URL, TLS{Insecure: true}, "remote error", fault.Options},
		{strings.Replace(plain.URL, "http:", "https:", 1), TLS{}, http.ErrSchemeMismatch.Error(), fault.Options},
		{plain.URL, TLS{CA: []byte("text")}, "caFile", fault.Options},
	} {
		base, err := NewBase(func(string) string { return "" }, c.extra)
		if err == nil {
			_, err = (&Transport{Base: base, PlainHTTP: true}).Get(t.Context(), c.url, false)
		}
		check.Kind(t, err, c.want)
		if err != nil && !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
	}
}
