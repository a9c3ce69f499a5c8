package memo

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestLeastRecentlyUsedGoesFirst(t *testing.T) {
	table := Table[string, int64]{Limit: 10, Weigh: func(size int64) int64 { return size }}
	var made []string
	for _, key := range []string{"aaaa", "bbbb", "aaaa", "cccc", "aaaa", "bbbb", "over the limit", "over the limit", "aaaa"} {
		_, _ = table.Do(t.Context(), key, func() (int64, error) {
			made = append(made, key)
			return int64(len(key)), nil
		})
	}
	if want := []string{"aaaa", "bbbb", "cccc", "bbbb", "over the limit", "aaaa"}; !slices.Equal(made, want) {
		t.Fatalf("made %q, want %q", made, want)
	}
	if table.Put("aaaa", 7); table.Peek("aaaa") != 7 || table.weight != 7 {
		t.Fatalf("after Put: value %d, weight %d", table.Peek("aaaa"), table.weight)
	}
}

func TestWaiterTakesOverFromACancelledCaller(t *testing.T) {
	var table Table[int, string]
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan string)
	_, _ = table.Do(ctx, 1, func() (string, error) {
		go func() {
			value, _ := table.Do(t.Context(), 1, func() (string, error) { return "second", nil })
			result <- value
		}()
		cancel()
		if _, err := table.Do(ctx, 1, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled waiter got %v", err)
		}
		return "", ctx.Err()
	})
	if got := <-result; got != "second" {
		t.Fatalf("got %q", got)
	}
}

func TestFailureIsKept(t *testing.T) {
	var table Table[int, string]
	failure := errors.New("down")
	_, _ = table.Do(t.Context(), 1, func() (string, error) { return "", failure })
	if _, err := table.Do(t.Context(), 1, func() (string, error) { return "up", nil }); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
}
