// Package expect holds the checks that the tests of the git packages share.
package expect

import (
	"reflect"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/gitserver"
)

// NoError ends the test if there is one.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal compares deeply, and lets the test go on.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Error wants one with all the words. It also holds every message to the rule
// that it shows no token.
func Error(t testing.TB, err error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("the error lacks %q: %v", word, err)
		}
	}
	if strings.Contains(err.Error(), gitserver.Token) {
		t.Errorf("the error shows the token: %v", err)
	}
}

// MemoryWithin fails the test if work allocates more than limit bytes in all.
// It counts the whole process, so no other test may run beside it.
func MemoryWithin(t testing.TB, limit int, work func()) {
	t.Helper()
	before := allocated()
	work()
	if used := allocated() - before; used > uint64(limit) {
		t.Errorf("%d bytes were allocated, and the limit is %d", used, limit)
	}
}

func allocated() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
