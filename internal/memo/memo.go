// Package memo keeps the results of pure functions, for goroutines to share.
package memo

import (
	"errors"
	"sync"

	"k8s.io/utils/lru"
)

// Cache computes each key's value once while the key is among the most recently used.
type Cache[K comparable, V any] struct {
	mutex   sync.Mutex
	entries *lru.Cache
}

// New keeps at most size entries.
func New[K comparable, V any](size int) *Cache[K, V] {
	return &Cache[K, V]{entries: lru.New(size)}
}

// Get calls compute unless the key is known, or waits for whoever already
// has. An error is not kept, and neither is it shared with those who waited.
func (c *Cache[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	for {
		c.mutex.Lock()
		stored, shared := c.entries.Get(key)
		if !shared {
			stored = &entry[V]{done: make(chan struct{}), err: errUnfinished}
			c.entries.Add(key, stored)
		}
		c.mutex.Unlock()
		e, _ := stored.(*entry[V])
		if !shared {
			c.fill(key, e, compute)
			return e.value, e.err
		}
		if <-e.done; e.err == nil {
			return e.value, nil
		}
	}
}

func (c *Cache[K, V]) fill(key K, e *entry[V], compute func() (V, error)) {
	// Deferred, so that a panic in compute leaves nobody waiting.
	defer func() {
		if e.err != nil {
			c.entries.Remove(key)
		}
		close(e.done)
	}()
	e.value, e.err = compute()
}

var errUnfinished = errors.New("not computed")

type entry[V any] struct {
	done  chan struct{}
	value V
	err   error
}
