package budget

import (
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	mostHeapGrowth = 512 << 20
	errHeap        = Exceeded("the chart's templates hold more memory than the limit of 512 MiB; look for a loop that keeps adding to a value")

	// The heap is the whole process's, so only a render that has made this much, or is this deep, is blamed for it.
	madeBeforeBlame  = 128 << 20
	depthBeforeBlame = 100
	madePerLook      = 32 << 20

	mostPauses = 10
	pause      = 100 * time.Millisecond
)

// Received counts a value that the render was given a copy of. No size is refused, since the chart did not choose it.
func (b *Budget) Received(value any) error {
	size, _ := weigh(value)
	return b.Made(int(size))
}

// Made counts bytes that the render has allocated.
func (b *Budget) Made(bytes int) error {
	if b.made += bytes; b.made < b.nextLook {
		return b.step()
	}
	b.nextLook = b.made + madePerLook
	return b.checkHeap()
}

func (b *Budget) checkHeap() error {
	most := b.startHeap + mostHeapGrowth
	if heapBytes("/memory/classes/heap/objects:bytes") <= most {
		return b.step()
	}
	for pauses := 0; ; pauses++ {
		runtime.GC()
		if liveHeap() <= most {
			return b.step()
		}
		if b.made >= mostHeapGrowth || pauses == mostPauses {
			return errHeap
		}
		// This render has made too little to hold it all. Another may be about to fail, and free it.
		time.Sleep(pause)
	}
}

func liveHeap() uint64 { return heapBytes("/gc/heap/live:bytes") }

func heapBytes(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
