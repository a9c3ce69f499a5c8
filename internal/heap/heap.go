// Package heap tunes the memory of a program that imports it, unless GOGC is set.
// So only cli imports it, and no public package.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// A render makes much short-lived garbage, so collecting less often trades a
// little memory for much time.
const (
	// firstPercent puts the first collection at 128 MB, which most single stages never reach.
	firstPercent = 3200
	mostPercent  = 400
	leastPercent = 100
	// headroom is how much garbage may gather, unless that is below leastPercent.
	headroom = 256 << 20
)

var isPaced atomic.Bool

// This package imports little, so it starts before the libraries, whose own start then gains too.
func init() { //nolint:gochecknoinits // main would be too late.
	if os.Getenv("GOGC") != "" {
		return
	}
	isPaced.Store(true)
	debug.SetGCPercent(firstPercent)
	askForHugePages()
	paceAfterNextCollection()
}

// KeepSmall goes back to Go's own pace. It is for a process that lives long and renders nothing.
func KeepSmall() {
	if isPaced.Swap(false) {
		debug.SetGCPercent(leastPercent)
	}
}

func paceAfterNextCollection() {
	// It holds a pointer so that it is allocated alone, and so is freed by the next collection.
	bait := new(*byte)
	runtime.AddCleanup(bait, func(struct{}) {
		if !isPaced.Load() {
			return
		}
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		debug.SetGCPercent(percentFor(sample[0].Value.Uint64()))
		paceAfterNextCollection()
	}, struct{}{})
}

func percentFor(live uint64) int {
	return int(min(mostPercent, max(leastPercent, 100*headroom/max(live, 1))))
}
