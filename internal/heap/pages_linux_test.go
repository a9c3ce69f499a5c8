package heap

import (
	"os"
	"regexp"
	"runtime/metrics"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestTheBlockOfHugePagesIsMarkedAndFree(t *testing.T) {
	if _, err := os.Stat("/sys/kernel/mm/transparent_hugepage"); err != nil {
		t.Skip("this kernel has no transparent huge pages")
	}
	askForHugePages()
	mappings := check.Value(os.ReadFile("/proc/self/smaps"))(t)
	check.Equal(t, "a mapping is marked", regexp.MustCompile(`VmFlags:.* hg`).Match(mappings), true)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	check.Equal(t, "the block is free", live[0].Value.Uint64() < hugeBytes, true)
}
