package budget

import (
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"text/template"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// Package render has a template for each function and each kind of recursion.

func TestEachCountEndsAtItsLimit(t *testing.T) {
	b := New(t.Context())
	for _, c := range []struct {
		count func() error
		most  int
		want  error
	}{
		{b.Round, mostRounds, errRounds},
		{func() error { return b.Draw(8, nil) }, mostDraws, errDraws},
		{func() error { defer b.Leave(1); return b.Enter(1) }, mostCalls, errCalls},
	} {
		allowed := 0
		for allowed <= c.most && c.count() == nil {
			allowed++
		}
		check.Equal(t, "how many are allowed", allowed, c.most)
		check.Equal(t, "the error", c.count(), c.want)
	}
}

func TestMemoryIsBlamedOnlyOnARenderThatHasMadeMuchOrIsDeepAndOnlyWhileItIsHeld(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	runtime.GC()
	small, large := New(t.Context()), New(t.Context())
	held := make([]byte, mostHeapGrowth+madePerLook)
	check.NoError(t, small.Made(1<<20))
	check.Equal(t, "while it is held", large.Made(len(held)), error(errHeap))
	check.NoError(t, small.Enter(depthBeforeBlame))
	check.Equal(t, "deep in a recursion", small.Enter(1), error(errHeap))
	answer := map[string]any{"data": strings.Repeat("a", madePerLook)}
	check.Equal(t, "after a large lookup", large.Received(answer), error(errHeap))
	runtime.KeepAlive(held)
	check.NoError(t, large.Made(madePerLook))
}

func TestARenderOutlastsAnotherThatFillsTheMemory(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	runtime.GC()
	b := New(t.Context())
	var held atomic.Pointer[[mostHeapGrowth + madePerLook]byte]
	held.Store(new([mostHeapGrowth + madePerLook]byte))
	runtime.GC()
	// The other render ends only after this one's first look.
	runtime.AddCleanup(new(*byte), func(struct{}) { held.Store(nil) }, struct{}{})
	check.NoError(t, b.Made(madeBeforeBlame))
}

func TestAFunctionThatIsNotKnownIsBoundedToo(t *testing.T) {
	bounded := New(t.Context()).Bound(template.FuncMap{"toNewFormat": func(any) string { return "called" }})
	call, _ := bounded["toNewFormat"].(func(any) string)
	check.Equal(t, "a small value", call(1), "called")
	cycle := map[string]any{}
	cycle["self"] = cycle
	defer func() { check.Equal(t, "the refusal", recover(), any(errCycle)) }()
	call(cycle)
}

func TestAFormatsWidthsAreAddedUp(t *testing.T) {
	for format, want := range map[string]float64{"%s 100%% 7": 0, "%-20s%5.2f": 27, "%*d": 1e6, "%99999999999999999999d": 1e7} {
		check.Equal(t, format, widthsIn(format), want)
	}
}

func TestALongOutputIsKeptWhole(t *testing.T) {
	b := New(t.Context())
	output, line := b.NewOutput(), strings.Repeat("a", 999)+"\n"
	for range 3000 {
		check.Value(output.Write([]byte(line)))(t)
	}
	check.Equal(t, "it is as written", check.Value(output.Text())(t) == strings.Repeat(line, 3000), true)
	check.NoError(t, b.Print(strings.Repeat("a,b\n", mostPrinted/2)))
	check.Equal(t, "one line more", b.Print("\n"), error(errPrinted))
}
