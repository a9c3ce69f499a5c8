package secrets_test

import (
	"crypto/rand"
	"io"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/harness"
)

// watchedRandom counts the reads that Sprig makes for RSA keys.
type watchedRandom struct {
	io.Reader
	forRSA atomic.Int64
}

func (w *watchedRandom) Read(data []byte) (int, error) {
	stack := make([]byte, 4096)
	if strings.Contains(string(stack[:runtime.Stack(stack, false)]), "crypto/rsa.GenerateKey") {
		w.forRSA.Add(1)
	}
	return w.Reader.Read(data)
}

// It is not parallel, because it replaces the process's random source.
func TestVerifyGeneratesNoRSAKey(t *testing.T) {
	const drawn = `{{ $ca := genCA "ca" 365 }}{{ $web := genSignedCert "web" nil (list (.Values.host | default "a")) 365 $ca }}`
	// The unused draws are in no lock, so every render must answer them anew.
	const unused = `{{ $spare := genSelfSignedCert "spare" nil nil 1 }}{{ $key := genPrivateKey "rsa" }}`
	a := newPlainApp(t, files{"tls.yaml": drawn + tlsSecret("web")})
	config := step.Config{Stages: []string{filepath.Join(a.Dir, harness.Stage)}, Out: []string{filepath.Join(a.Dir, out)}, Root: a.Dir, Offline: true}
	config.CacheDir, config.Getenv = t.TempDir(), func(string) string { return "" }

	t.Setenv("GODEBUG", "cryptocustomrand=1")
	watched := &watchedRandom{Reader: rand.Reader}
	rand.Reader = watched
	t.Cleanup(func() { rand.Reader = watched.Reader })

	if result := step.Render(t.Context(), config); result.ExitStatus() != 0 || watched.forRSA.Swap(0) == 0 {
		t.Fatalf("the first render was not seen to make a key: %+v", result)
	}
	a.edit(files{"unused.yaml": unused})
	for status, edit := range []files{{"more.yaml": ""}, {values: "host: b"}} {
		a.edit(edit)
		if result := step.Verify(t.Context(), config); result.ExitStatus() != status || watched.forRSA.Load() > 0 {
			t.Fatalf("%d reads for RSA keys in %+v", watched.forRSA.Load(), result)
		}
	}
}
