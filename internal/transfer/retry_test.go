package transfer

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

func TestRetryRepeatsOnlyWhatMayPass(t *testing.T) {
	cause := errors.New("failed")
	status := func(code int, retryAfter string) error {
		return Answered(&http.Response{StatusCode: code, Header: http.Header{"Retry-After": {retryAfter}}}, cause)
	}
	for name, c := range map[string]struct {
		err   error
		tries int
	}{
		"a success": {nil, 1}, "any error": {cause, 1}, "a cut": {Cut(cause), attempts},
		"a 502": {status(502, ""), attempts}, "a 501": {status(501, ""), 1}, "a long wait": {status(429, "3600"), 1},
	} {
		tries := 0
		err := Retry(WithoutPauses(t.Context()), func() error { tries++; return c.err })
		check.Equal(t, "tries after "+name, tries, c.tries)
		check.Equal(t, "the error after "+name+" is kept", errors.Is(err, c.err), true)
	}

	ctx, cancel := context.WithCancel(t.Context())
	err := Retry(ctx, func() error { cancel(); return status(503, "59") })
	check.Equal(t, "a cancellation ends the pause", errors.Is(err, context.Canceled), true)
}
