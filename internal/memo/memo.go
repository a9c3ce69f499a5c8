// Package memo does each piece of work once, however many goroutines ask.
package memo

import (
	"container/list"
	"context"
	"sync"
)

// Table keeps results by key. The zero value keeps them all.
type Table[K comparable, V any] struct {
	// Weigh, if set, gives a result's size. The least recently used results are
	// forgotten while the sum is above Limit, but never the newest.
	Weigh func(V) int64
	Limit int64

	mutex   sync.Mutex
	entries map[K]*entry[K, V]
	byUse   list.List
	weight  int64
}

type entry[K comparable, V any] struct {
	key    K
	done   chan struct{}
	value  V
	err    error
	weight int64
	// place is nil until the result is in.
	place     *list.Element
	abandoned bool
}

// Keeping gives a table of the count most recently used results.
func Keeping[K comparable, V any](count int64) *Table[K, V] {
	return &Table[K, V]{Weigh: func(V) int64 { return 1 }, Limit: count}
}

// Get is Do for work that has no context.
func (t *Table[K, V]) Get(key K, work func() (V, error)) (V, error) {
	return t.Do(context.Background(), key, work)
}

// Do gives the result of work, errors included, from the first call with this
// key. A failure after that caller's context ended is not kept, so that one
// caller's deadline never fails another.
func (t *Table[K, V]) Do(ctx context.Context, key K, work func() (V, error)) (V, error) {
	for {
		current, isMine := t.claim(key)
		if isMine {
			return t.run(ctx, current, work)
		}
		select {
		case <-current.done:
			if !current.abandoned {
				return current.value, current.err
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

// Peek gives a finished result, or the zero value.
func (t *Table[K, V]) Peek(key K) (value V) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if found := t.entries[key]; found != nil && found.place != nil {
		value = found.value
	}
	return value
}

// Put sets a result, unless work on it is under way.
func (t *Table[K, V]) Put(key K, value V) {
	t.mutex.Lock()
	if found := t.entries[key]; found != nil && found.place != nil {
		t.forget(found)
	}
	t.mutex.Unlock()
	if mine, isMine := t.claim(key); isMine {
		_, _ = t.run(context.Background(), mine, func() (V, error) { return value, nil })
	}
}

func (t *Table[K, V]) claim(key K) (current *entry[K, V], isMine bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if found := t.entries[key]; found != nil {
		if found.place != nil {
			t.byUse.MoveToFront(found.place)
		}
		return found, false
	}
	if t.entries == nil {
		t.entries = map[K]*entry[K, V]{}
	}
	t.entries[key] = &entry[K, V]{key: key, done: make(chan struct{}), abandoned: true}
	return t.entries[key], true
}

func (t *Table[K, V]) run(ctx context.Context, mine *entry[K, V], work func() (V, error)) (V, error) {
	// Deferred, so that a panic in work leaves nobody waiting.
	defer t.finish(mine)
	mine.value, mine.err = work()
	mine.abandoned = mine.err != nil && ctx.Err() != nil
	if t.Weigh != nil && mine.err == nil {
		mine.weight = t.Weigh(mine.value)
	}
	return mine.value, mine.err
}

func (t *Table[K, V]) finish(mine *entry[K, V]) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	defer close(mine.done)
	if mine.abandoned {
		delete(t.entries, mine.key)
		return
	}
	mine.place = t.byUse.PushFront(mine)
	t.weight += mine.weight
	for t.weight > t.Limit && t.byUse.Len() > 1 {
		oldest, _ := t.byUse.Back().Value.(*entry[K, V])
		t.forget(oldest)
	}
}

func (t *Table[K, V]) forget(old *entry[K, V]) {
	t.byUse.Remove(old.place)
	t.weight -= old.weight
	delete(t.entries, old.key)
}
