package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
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

	history
	// openRequests counts those that are waiting for the answer now.
	openRequests int
	wake         chan struct{}

	// done is closed once reply is set. That stays nil if the server stopped first.
	done  chan struct{}
	reply *reply
	// freshUntil is when a perishable reply that nobody has collected is too old.
	freshUntil, expires time.Time
}

// queue runs each distinct request once, on a bounded number of workers, and
// keeps the answers for resends.
type queue struct {
	limits limits
	// run gives nil if the server stopped it.
	run     func(context.Context, turn) *reply
	jobsCtx context.Context
	endJobs context.CancelFunc
	workers sync.WaitGroup

	mutex                          sync.Mutex
	byDigest                       map[string]*job
	waiting, running, paused, kept []*job
	keptBytes                      int
	isDraining                     bool
}

func newQueue(limits limits, run func(context.Context, turn) *reply) *queue {
	q := &queue{limits: limits, run: run, byDigest: map[string]*job{}}
	q.jobsCtx, q.endJobs = context.WithCancel(context.Background())
	return q
}

// join opens a request on its job, which it queues unless there is one. Call leave when the request is over.
func (q *queue) join(r *request) (*job, error) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.expire()
	known := q.byDigest[r.digest]
	if known != nil && known.answersResends() {
		known.openRequests++
		known.rouse()
		return known, nil
	}
	if q.isDraining {
		return nil, errStopping
	}
	if countOf(q.waiting, r.caller)+countOf(q.paused, r.caller) >= q.limits.Queue {
		return nil, errFull
	}
	added := &job{digest: r.digest, isCheck: !r.commits(), request: r, openRequests: 1, wake: make(chan struct{}, 1), done: make(chan struct{})}
	added.received = time.Now()
	added.triedSince = added.received
	if known != nil {
		added.history = known.nextHistory()
		q.forget(known)
	}
	q.byDigest[r.digest] = added
	q.waiting = append(q.waiting, added)
	q.dispatch()
	return added, nil
}

func (q *queue) dispatch() {
	for len(q.running) < q.limits.Workers {
		next := q.next()
		if next == nil {
			return
		}
		q.waiting = without(q.waiting, next)
		q.running = append(q.running, next)
		t := turn{request: next.request, history: next.history, awaitCaller: func(ctx context.Context) error { return q.awaitCaller(ctx, next) }}
		q.workers.Go(func() { q.finish(next, q.run(q.jobsCtx, t)) })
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

func (q *queue) finish(finished *job, answer *reply) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.running, q.paused = without(q.running, finished), without(q.paused, finished)
	finished.request, finished.reply = nil, answer
	close(finished.done)
	if answer != nil {
		q.keep(finished)
	}
	q.dispatch()
}

// drain takes no more jobs, gives up those that are paused or have not started, and waits
// for the others. It ends those that outlast the limit.
func (q *queue) drain() {
	q.mutex.Lock()
	q.isDraining = true
	for _, dropped := range q.waiting {
		delete(q.byDigest, dropped.digest)
		close(dropped.done)
	}
	q.waiting = nil
	for _, paused := range q.paused {
		paused.rouse()
	}
	q.mutex.Unlock()

	defer q.endJobs()
	defer time.AfterFunc(q.limits.Drain, q.endJobs).Stop()
	q.workers.Wait()
}

type queueState struct {
	waiting, running, paused, kept int
	isDraining                     bool
}

func (q *queue) state() queueState {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.expire()
	results := slices.DeleteFunc(slices.Clone(q.kept), func(kept *job) bool { return kept.reply.isOutage })
	return queueState{len(q.waiting), len(q.running), len(q.paused), len(results), q.isDraining}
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
