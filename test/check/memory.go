package check

import (
	"runtime/metrics"
	"testing"
)

// MemoryWithin fails the test if work allocates more than limit bytes in all.
// It counts the whole process, so no other test may run beside it.
func MemoryWithin(t testing.TB, limit int, work func()) {
	t.Helper()
	before := allocated()
	work()
	if used := allocated() - before; used > uint64(limit) {
		t.Fatalf("%d bytes were allocated, and the limit is %d", used, limit)
	}
}

func allocated() uint64 {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
