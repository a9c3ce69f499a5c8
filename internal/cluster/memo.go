package cluster

import (
	"context"
	"sync"
	"time"
)

// memo asks each question once, however many callers want it. The asking goes
// on for as long as any of them waits.
type memo[K comparable, V any] struct {
	// failureLife is how long a failure is remembered. Zero means for good.
	failureLife time.Duration

	mutex   sync.Mutex
	flights map[K]*flight[V]
}

type flight[V any] struct {
	done    chan struct{}
	cancel  context.CancelFunc
	waiters int
	landed  time.Time
	value   V
	err     error
}

func (m *memo[K, V]) get(ctx context.Context, key K, ask func(context.Context) (V, error)) (V, error) {
	var none V
	if err := ctx.Err(); err != nil {
		return none, err
	}
	m.mutex.Lock()
	f := m.flights[key]
	if f == nil || (f.err != nil && m.failureLife > 0 && time.Since(f.landed) > m.failureLife) {
		f = m.start(ctx, key, ask)
	}
	f.waiters++
	m.mutex.Unlock()

	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if f.waiters--; f.waiters == 0 && f.landed.IsZero() {
		f.cancel()
		delete(m.flights, key)
	}
	return none, ctx.Err()
}

func (m *memo[K, V]) start(ctx context.Context, key K, ask func(context.Context) (V, error)) *flight[V] {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	f := &flight[V]{done: make(chan struct{}), cancel: cancel}
	if m.flights == nil {
		m.flights = map[K]*flight[V]{}
	}
	m.flights[key] = f
	go func() {
		defer cancel()
		value, err := ask(ctx)
		m.mutex.Lock()
		f.value, f.err, f.landed = value, err, time.Now()
		m.mutex.Unlock()
		close(f.done)
	}()
	return f
}
