package heap

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestALargerHeapIsCollectedSooner(t *testing.T) {
	for live, want := range map[uint64]int{0: mostPercent, 128 << 20: 200, 4 << 30: leastPercent} {
		check.Equal(t, "the percent", percentFor(live), want)
	}
}

func TestAProcessThatIsKeptSmallIsPacedNoMore(t *testing.T) {
	isPaced.Store(true)
	debug.SetGCPercent(firstPercent)
	KeepSmall()
	paceAfterNextCollection()
	for range 3 {
		runtime.GC()
	}
	check.Equal(t, "the percent", debug.SetGCPercent(leastPercent), leastPercent)
}
