package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// This file is the one rule for trying a request again, which charts and git share.

const (
	attempts     = 5
	firstPause   = 200 * time.Millisecond
	longestPause = time.Minute
	// briefPause is above each pause that no server has asked for.
	briefPause = 2 * time.Second
)

// Retry calls try again after a failure that may pass: an error from Cut, or one
// from Answered whose status says that the server is busy or broken.
func Retry(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		var response *http.Response
		if answer, isAnswer := errors.AsType[*answered](err); isAnswer {
			response = answer.response
		}
		pause, isPassing := pauseAfter(attempt, response, err)
		if !isPassing || pause > briefPause && ctx.Value(briefPauses{}) != nil {
			return err
		}
		if attempt == attempts {
			return fmt.Errorf("after %d tries, %w", attempts, err)
		}
		if err := wait(ctx, pause); err != nil {
			return err
		}
	}
}

type cut struct{ error }

func (c *cut) Unwrap() error { return c.error }

// Cut marks err as that of a connection which broke off.
func Cut(err error) error { return &cut{err} }

type answered struct {
	error
	response *http.Response
}

func (a *answered) Unwrap() error { return a.error }

// Answered gives err the status and headers of the response that it tells of.
func Answered(response *http.Response, err error) error { return &answered{err, response} }

func isCut(err error) bool {
	_, isMarked := errors.AsType[*cut](err)
	return isMarked || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
}

// pauseAfter takes a nil response where no whole one came.
func pauseAfter(attempt int, response *http.Response, err error) (pause time.Duration, isPassing bool) {
	pause = firstPause << (attempt - 1)
	pause += rand.N(pause / 4)
	if response == nil {
		return pause, isCut(err)
	}
	if !isPassingStatus(response.StatusCode) {
		return 0, false
	}
	asked := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseInt(asked, 10, 32); err == nil {
		pause = time.Duration(seconds) * time.Second
	} else if when, err := http.ParseTime(asked); err == nil {
		pause = time.Until(when)
	}
	return pause, pause <= longestPause
}

type briefPauses struct{}

// WithBriefPauses gives a context under which Retry gives up on a server that asks for a long pause.
func WithBriefPauses(ctx context.Context) context.Context {
	return context.WithValue(ctx, briefPauses{}, true)
}

type noPauses struct{}

// WithoutPauses gives a context under which each retry follows at once. It is for tests.
func WithoutPauses(ctx context.Context) context.Context {
	return context.WithValue(ctx, noPauses{}, true)
}

func wait(ctx context.Context, pause time.Duration) error {
	if ctx.Value(noPauses{}) != nil {
		return ctx.Err()
	}
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
