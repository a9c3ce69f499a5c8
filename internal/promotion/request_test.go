package promotion_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/promotion"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
	"github.com/rendergate/rendergate/test/project"
)

// pausedFor gives an attended request, during whose first pause something happens.
func pausedFor(meanwhile func()) promotion.Request {
	once := sync.OnceFunc(meanwhile)
	return promotion.Request{Name: "paused", Received: time.Now(), AwaitCaller: func(context.Context) error { once(); return nil }}
}

func TestAChangeBesideTheManifestsDoesNotOvertakeAPausedRequest(t *testing.T) {
	o := newOutage(t, "http")
	o.promote("silver")
	outcome := o.serve("gold", pausedFor(func() { o.repo.Commit(t, "prod", "Explain", files{project.Out + "/README.md": "Generated"}) }))
	check.NoError(t, outcome.Err)
	check.Equal(t, "the branch", o.repo.Tip(t, "prod"), outcome.Value.Commit)
}

func TestAPromotionAndItsRevertOvertakeAPausedRequest(t *testing.T) {
	o := newOutage(t, "http")
	o.promote("bronze")
	newer := o.promote("silver").Value.Commit
	gitserver.Git(t, o.repo.Dir, "update-ref", "refs/heads/prod", newer+"^")
	var revert string
	outcome := o.serve("gold", pausedFor(func() {
		revert = gitserver.Git(t, o.repo.Dir, "commit-tree", "-p", newer, "-m", "Revert", "prod^{tree}")
		gitserver.Git(t, o.repo.Dir, "update-ref", "refs/heads/prod", revert)
	}))
	check.Kind(t, outcome.Err, fault.Refused, "the newer commit "+revert[:7])
	check.Equal(t, "the branch", o.repo.Tip(t, "prod"), revert)
}

func TestARetryIsJudgedByTheRemovalAndNotByTheCommitsAfterIt(t *testing.T) {
	for name, c := range map[string]struct {
		removal, other time.Duration
		isRefused      bool
	}{
		"a newer removal under an older commit": {time.Hour, -time.Hour, true},
		"an older removal under a newer commit": {-time.Hour, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			o, received := newOutage(t, "http"), time.Now()
			trailer := func(later time.Duration) string {
				return "\n\nRendergate-Received: " + received.Add(later).Format(time.RFC3339Nano)
			}
			o.promote("silver")
			checkout := gitserver.Clone(t, o.repo.Dir, "--branch", "prod")
			gitserver.Git(t, checkout, "rm", "-r", project.Out)
			removal := gitserver.Commit(t, checkout, "Remove"+trailer(c.removal), files{"README.md": "Empty"})
			gitserver.Commit(t, checkout, "Promote another"+trailer(c.other), files{"other/README.md": "Another"})
			gitserver.Git(t, checkout, "push")

			err := o.serve("gold", promotion.Request{Name: "retried", Received: received, IsRetry: true}).Err
			if c.isRefused {
				check.Kind(t, err, fault.Refused, "the newer commit "+removal[:7])
			} else {
				check.NoError(t, err)
			}
		})
	}
}

func TestAnAttendedPushSitsOutNoLongPause(t *testing.T) {
	o := newOutage(t, "http")
	address := check.Value(url.Parse(o.url))(t)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: address.Scheme, Host: address.Host})
	var isLimited atomic.Bool
	host := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if isLimited.Swap(false) {
			response.Header().Set("Retry-After", "60")
			response.WriteHeader(http.StatusTooManyRequests)
			return
		}
		forward.ServeHTTP(response, request)
	}))
	defer host.Close()
	o.Fleet.Repo = host.URL + address.Path
	o.Variables["RENDERGATE_GIT_HOSTS"] = host.URL

	check.Kind(t, o.serve("gold", pausedFor(func() { isLimited.Store(true) })).Err, fault.Temporary, "429")
	check.Equal(t, "the branch", o.repo.Tip(t, "prod"), "")
}
