package heap

import (
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestALargerHeapIsCollectedSooner(t *testing.T) {
	for live, want := range map[uint64]int{0: mostPercent, 128 << 20: 200, 4 << 30: leastPercent} {
		check.Equal(t, "the percent", percentFor(live), want)
	}
}
