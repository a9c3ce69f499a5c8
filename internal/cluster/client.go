package cluster

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/rendergate/rendergate/internal/fault"
)

const (
	// Discovery comes first, so its limit is how soon a dead server is reported.
	discoveryTimeout = 10 * time.Second
	// An admission webhook may hold a dry run for 30 seconds.
	requestTimeout = 40 * time.Second

	maxThrottled  = 10
	maxTransient  = 2
	maxRetryAfter = time.Minute
)

// klog is global, and would write client-go's troubles among our own messages.
// Unlike klog.SetLogger, these calls are safe while other goroutines log.
var silenceKlog = sync.OnceFunc(func() {
	settings := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(settings)
	_ = settings.Set("stderrthreshold", "FATAL")
	klog.SetOutput(io.Discard)
	klog.LogToStderr(false)
})

// client speaks JSON to one API server. It takes only the transport from
// client-go, whose request builder retries no 429 that lacks a Retry-After.
type client struct {
	base      *url.URL
	transport http.RoundTripper
	limiter   *rate.Limiter

	discoveryTimeout time.Duration
}

type request struct {
	// path is not escaped.
	path    string
	query   url.Values
	accept  string
	timeout time.Duration
	// dryRun is a manifest to apply as a dry run. Without one, the request is a GET.
	dryRun []byte
	// patchType says how to read dryRun, if it is no manifest for a server-side apply.
	patchType types.PatchType
	// creates makes the dry run a POST of the manifest.
	creates bool
}

type answer struct {
	status     int
	retryAfter string
	body       []byte
}

func newClient(config *rest.Config, options Options) (*client, error) {
	silenceKlog()
	config.UserAgent = "rendergate"
	if config.Proxy == nil {
		config.Proxy = proxyFrom(options.Getenv)
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return wire{next: newFirstAlone(next), onRequest: options.OnRequest}
	})
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, fmt.Errorf("correct the kubeconfig's server address: %s", withoutPasswords(err))
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("correct the kubeconfig's certificates or credentials: %w", err)
	}
	c := &client{base: base, transport: transport, limiter: rate.NewLimiter(rate.Inf, 0), discoveryTimeout: discoveryTimeout}
	if options.QPS > 0 {
		c.limiter = rate.NewLimiter(rate.Limit(options.QPS), 1)
	}
	return c, nil
}

func proxyFrom(getenv func(string) string) func(*http.Request) (*url.URL, error) {
	proxy := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(getenv("HTTP_PROXY"), getenv("http_proxy")),
		HTTPSProxy: cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")),
		NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
	}).ProxyFunc()
	return func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
}

// server is the address without any credentials in it.
func (c *client) server() string { return c.base.Scheme + "://" + c.base.Host }

// do gives the body of a successful answer. Any other answer is a *StatusError.
func (c *client) do(ctx context.Context, r request) ([]byte, error) {
	for attempt := 0; ; attempt++ {
		if err := c.limiter.Wait(ctx); err != nil {
			return nil, fault.Errorf(fault.Temporary, "waiting for --qps to allow a request to %s: %w", c.server(), err)
		}
		got, err := c.send(ctx, r)
		if err == nil && got.status/100 == 2 {
			return got.body, nil
		}
		pause, again := retryPause(got, err, attempt)
		if err != nil {
			err = c.unreachable(err)
		} else {
			err = newStatusError(c.server(), got.status, got.body)
		}
		if !again {
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ctx.Err(), err)
		}
	}
}

// send follows no redirect, which would carry the credentials elsewhere.
func (c *client) send(ctx context.Context, r request) (answer, error) {
	address := *c.base
	address.Path, address.RawPath = "/"+trimSlashes(trimSlashes(c.base.Path)+r.path), ""
	address.RawQuery = r.query.Encode()
	method := http.MethodGet
	if r.dryRun != nil {
		method = http.MethodPatch
		if r.creates {
			method = http.MethodPost
		}
		address.RawQuery += "&dryRun=All"
	}
	ctx = context.WithValue(ctx, timeoutKey{}, cmp.Or(r.timeout, requestTimeout))
	message, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(r.dryRun))
	if err != nil {
		return answer{}, err
	}
	message.Header.Set("Accept", cmp.Or(r.accept, "application/json"))
	if r.dryRun != nil {
		message.Header.Set("Content-Type", string(cmp.Or(r.patchType, types.ApplyYAMLPatchType)))
	}
	response, err := c.transport.RoundTrip(message)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return answer{status: response.StatusCode, retryAfter: response.Header.Get("Retry-After"), body: body}, err
}

func retryPause(got answer, err error, attempt int) (time.Duration, bool) {
	backoff := min(100*time.Millisecond<<attempt, 5*time.Second)
	if err != nil {
		dropped := utilnet.IsConnectionReset(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
		return backoff, dropped && attempt < maxTransient
	}
	limit := 0
	switch got.status {
	case http.StatusTooManyRequests:
		limit = maxThrottled
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		limit = maxTransient
	}
	if seconds, err := strconv.ParseUint(got.retryAfter, 10, 31); err == nil {
		backoff = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(got.retryAfter); err == nil {
		backoff = time.Until(date)
	}
	return backoff, attempt < limit && backoff <= maxRetryAfter
}

type timeoutKey struct{}

// wire sits below the credentials, so that the time which a person takes to log
// in through an exec plugin does not count against a request.
type wire struct {
	next      http.RoundTripper
	onRequest func()
}

func (w wire) RoundTrip(r *http.Request) (*http.Response, error) {
	if w.onRequest != nil {
		w.onRequest()
	}
	timeout, _ := r.Context().Value(timeoutKey{}).(time.Duration)
	ctx, cancel := context.WithTimeout(r.Context(), cmp.Or(timeout, requestTimeout))
	defer cancel()
	response, err := w.next.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
