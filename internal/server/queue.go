package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// keepPromotions is far above the pause between Kargo's resends. After it,
	// the commit's trailer answers.
	keepPromotions = 24 * time.Hour
	maxKeptBytes   = 64 << 20
)

var (
	errFull     = errors.New("this caller's queue is full; send the same request again later")
	errStopping = errors.New("the server is stopping; send the same request again later")
)

// job is one request on its way from the queue to a kept answer.
type job struct {
	digest  string
	isCheck bool
	// request is let go once the job is done.
	request *request

	// done is closed once answer is final. It stays nil if the server stopped first.
	done    chan struct{}
	answer  []byte
	expires time.Time
}

// queue runs each distinct request once, on a bounded number of workers, and
// keeps the answers for resends.
type queue struct {
	limits limits
	// run gives nil if its context ended first.
	run     func(context.Context, *request) []byte
	jobsCtx context.Context
	endJobs context.CancelFunc
	workers sync.WaitGroup

	mutex                  sync.Mutex
	byDigest               map[string]*job
	waiting, running, kept []*job
	keptBytes              int
	isDraining             bool
}

func newQueue(limits limits, run func(context.Context, *request) []byte) *queue {
	q := &queue{limits: limits, run: run, byDigest: map[string]*job{}}
	q.jobsCtx, q.endJobs = context.WithCancel(context.Background())
	return q
}

// join gives the request's job, which it queues unless there is one.
func (q *queue) join(r *request) (*job, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.expire()
	if known := q.byDigest[r.digest]; known != nil {
		return known, nil
	}
	if q.isDraining {
		return nil, errStopping
	}
	if countOf(q.waiting, r.caller) >= q.limits.Queue {
		return nil, errFull
	}
	added := &job{digest: r.digest, isCheck: !r.commits(), request: r, done: make(chan struct{})}
	q.byDigest[r.digest] = added
	q.waiting = append(q.waiting, added)
	q.dispatch()
	return added, nil
}

// collect gives a finished job's answer. A check's is given up with that, so
// that the same request looks at the cluster anew.
func (q *queue) collect(finished *job) []byte {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if finished.isCheck {
		q.forget(func(kept *job) bool { return kept == finished })
	}
	return finished.answer
}

func (q *queue) dispatch() {
	for len(q.running) < q.limits.Workers {
		next := q.next()
		if next == nil {
			return
		}
		q.waiting = without(q.waiting, next)
		q.running = append(q.running, next)
		r := next.request
		q.workers.Go(func() { q.finish(next, q.run(q.jobsCtx, r)) })
	}
}

// next picks the oldest job of the caller with the fewest running. Promotions
// to one branch keep their order of arrival, so an older one cannot land last.
func (q *queue) next() *job {
	taken := map[string]bool{}
	for _, running := range q.running {
		for _, branch := range running.request.writes {
			taken[branch] = true
		}
	}
	var best *job
	for _, candidate := range q.waiting {
		isFree := true
		for _, branch := range candidate.request.writes {
			isFree = isFree && !taken[branch]
			taken[branch] = true
		}
		if isFree && (best == nil || countOf(q.running, candidate.request.caller) < countOf(q.running, best.request.caller)) {
			best = candidate
		}
	}
	return best
}

func (q *queue) finish(finished *job, answer []byte) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.running = without(q.running, finished)
	finished.request, finished.answer = nil, answer
	finished.expires = time.Now().Add(keepPromotions)
	if finished.isCheck {
		finished.expires = time.Now().Add(q.limits.KeepChecks)
	}
	close(finished.done)

	q.kept = append(q.kept, finished)
	q.keptBytes += len(answer)
	q.expire()
	for len(q.kept) > q.limits.Results || q.keptBytes > maxKeptBytes {
		oldest := q.kept[0]
		q.forget(func(kept *job) bool { return kept == oldest })
	}
	q.dispatch()
}

func (q *queue) expire() {
	now := time.Now()
	q.forget(func(kept *job) bool { return now.After(kept.expires) })
}

func (q *queue) forget(isDue func(*job) bool) {
	q.kept = slices.DeleteFunc(q.kept, func(kept *job) bool {
		if !isDue(kept) {
			return false
		}
		delete(q.byDigest, kept.digest)
		q.keptBytes -= len(kept.answer)
		return true
	})
}

// drain takes no more jobs, gives up those that have not started, and waits for
// the others. It ends those that outlast the limit.
func (q *queue) drain() {
	q.mutex.Lock()
	q.isDraining = true
	for _, dropped := range q.waiting {
		delete(q.byDigest, dropped.digest)
		close(dropped.done)
	}
	q.waiting = nil
	q.mutex.Unlock()

	defer q.endJobs()
	defer time.AfterFunc(q.limits.Drain, q.endJobs).Stop()
	q.workers.Wait()
}

type queueState struct {
	waiting, running, kept int
	isDraining             bool
}

func (q *queue) state() queueState {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.expire()
	return queueState{len(q.waiting), len(q.running), len(q.kept), q.isDraining}
}

func countOf(jobs []*job, owner *caller) int {
	count := 0
	for _, each := range jobs {
		if each.request.caller == owner {
			count++
		}
	}
	return count
}

func without(jobs []*job, gone *job) []*job {
	return slices.DeleteFunc(jobs, func(each *job) bool { return each == gone })
}
