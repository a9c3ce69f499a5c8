package server

import (
	"time"
)

// This file says how long a finished job answers the resends of its request.

const (
	// keepPromotions is far above the pause between Kargo's resends. After it,
	// the commit's trailer answers.
	keepPromotions = 24 * time.Hour
	maxKeptBytes   = 64 << 20
)

// reply is a finished job's answer.
type reply struct {
	body []byte
	// isOutage is true for a failure that a later try may get past.
	isOutage bool
	// commits are those that the job made. Someone may take them off the branch again.
	commits []string
}

// isPerishable reports whether a resend must look again, once the answer has been given.
func (r *reply) isPerishable() bool { return r.isOutage || len(r.commits) > 0 }

// history is what a job knows of its request's earlier jobs.
type history struct {
	// received is when the request first came, and triedSince when the present run of failures began.
	received, triedSince time.Time
	isRetry              bool
	// confirming is an answer with commits, which is given again if they are still on the branch.
	confirming *reply
}

// answersResends is false for a job that must give way to a new one.
func (j *job) answersResends() bool {
	return j.reply == nil || !j.reply.isPerishable() || time.Now().Before(j.freshUntil)
}

// nextHistory is for the job that takes this one's place.
func (j *job) nextHistory() history {
	next := j.history
	next.isRetry = true
	if !j.reply.isOutage {
		next.triedSince, next.confirming = time.Now(), j.reply
	}
	return next
}

func (q *queue) keep(finished *job) {
	now := time.Now()
	finished.freshUntil, finished.expires = now.Add(q.limits.KeepChecks), now.Add(keepPromotions)
	if finished.isRetry {
		// Or a caller that polls slowly would start one slow job after another.
		finished.freshUntil = now.Add(q.limits.Timeout)
	}
	if finished.isCheck && finished.reply.isOutage {
		finished.expires = now.Add(q.limits.Timeout)
	} else if finished.isCheck {
		finished.expires = now.Add(q.limits.KeepChecks)
	}
	q.kept = append(q.kept, finished)
	q.keptBytes += finished.size()
	q.expire()
	for len(q.kept) > q.limits.Results || q.keptBytes > maxKeptBytes {
		q.forget(q.kept[0])
	}
}

// collect gives a finished job's answer. A check's is given up with that, so
// that the same request looks at the cluster anew.
func (q *queue) collect(finished *job) *reply {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	finished.freshUntil = time.Time{}
	if finished.isCheck && finished.reply != nil && !finished.reply.isOutage {
		q.forget(finished)
	}
	return finished.reply
}

func (q *queue) expire() {
	now := time.Now()
	q.forgetAll(func(kept *job) bool { return now.After(kept.expires) })
}

func (q *queue) forget(gone *job) {
	q.forgetAll(func(kept *job) bool { return kept == gone })
}

func (q *queue) forgetAll(isGone func(*job) bool) {
	staying := q.kept[:0]
	for _, kept := range q.kept {
		if !isGone(kept) {
			staying = append(staying, kept)
			continue
		}
		q.keptBytes -= kept.size()
		delete(q.byDigest, kept.digest)
	}
	clear(q.kept[len(staying):])
	q.kept = staying
}

func (j *job) size() int {
	size := len(j.reply.body)
	if j.confirming != nil && j.confirming != j.reply {
		size += len(j.confirming.body)
	}
	return size
}
