package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/transfer"

	"github.com/rendergate/rendergate/internal/git/config"
)

const connectTimeout = 30 * time.Second

// httpDialer speaks git's smart HTTP. It follows redirects itself, so that each
// hop is allowed, and given credentials, on its own merits.
type httpDialer struct {
	credentials

	mu         sync.Mutex
	transports map[string]*http.Transport
	secrets    []string
}

func (d *httpDialer) dial(ctx context.Context, service string) (conversation, error) {
	base := *d.address
	base.User, base.RawQuery, base.Fragment = nil, "", ""
	for range 10 {
		c := &httpConversation{ctx: ctx, dialer: d, base: base, service: service}
		response, err := c.do(http.MethodGet, "info/refs", nil)
		if err != nil {
			return nil, err
		}
		next, err := response.Location()
		if err != nil || response.StatusCode/100 != 3 {
			return c, c.accept(response, "advertisement")
		}
		_ = response.Body.Close()
		path, ok := strings.CutSuffix(next.Path, "/info/refs")
		if !ok {
			return nil, fault.Errorf(fault.Options, "it redirects to a page that is no repository, perhaps to sign in; check the URL and RENDERGATE_GIT_TOKEN")
		}
		if next.Scheme != "https" && next.Scheme != base.Scheme {
			return nil, fault.Errorf(d.opts.misnamed(), "it redirects from %s to %s, which is not safe; use the final URL", base.Scheme, next.Scheme)
		}
		base = url.URL{Scheme: next.Scheme, Host: next.Host, Path: path}
		if err := checkPath(&base, base.String()); err != nil {
			return nil, err
		}
	}
	return nil, fault.Errorf(d.opts.misnamed(), "it redirects too many times; check the URL")
}

func (d *httpDialer) redact(text string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, secret := range d.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

// transport gives the one for target, and notes the secrets about to be sent to it.
func (d *httpDialer) transport(target *url.URL, header http.Header) (*http.Transport, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, secret := range secretsIn(header) {
		if !slices.Contains(d.secrets, secret) {
			d.secrets = append(d.secrets, secret)
		}
	}
	if transport := d.transports[config.Site(target)]; transport != nil {
		return transport, nil
	}
	var extra transfer.TLS
	if file := cmp.Or(d.opts.env("GIT_SSL_CAINFO"), d.config.Expand(d.config.HTTP(target, "sslcainfo"))); file != "" {
		if extra.CA, _ = os.ReadFile(file); !x509.NewCertPool().AppendCertsFromPEM(extra.CA) {
			return nil, fault.Errorf(fault.Options, "%s is not a readable file of PEM certificates; check GIT_SSL_CAINFO or http.sslCAInfo", file)
		}
	}
	configured := d.config.HTTP(target, "proxy")
	transport, err := transfer.NewBase(func(name string) string {
		if configured != "" && (name == "HTTP_PROXY" || name == "HTTPS_PROXY") {
			return configured
		}
		return d.opts.env(name)
	}, extra)
	if err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	// A server's hooks may take long, and nothing closes these connections.
	transport.ResponseHeaderTimeout, transport.IdleConnTimeout = 0, 5*time.Second
	d.transports[config.Site(target)] = transport
	return transport, nil
}

type httpConversation struct {
	*bufio.Reader
	ctx     context.Context
	dialer  *httpDialer
	base    url.URL
	service string
	body    io.Closer
}

func (c *httpConversation) do(method, path string, body []byte) (*http.Response, error) {
	if err := c.dialer.opts.allow(c.base.String()); err != nil {
		return nil, err
	}
	target := c.base.JoinPath(path)
	if method == http.MethodGet {
		target.RawQuery = "service=" + c.service
	}
	request, err := http.NewRequestWithContext(c.ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, _ = c.dialer.header(&c.base)
	transport, err := c.dialer.transport(&c.base, request.Header)
	if err != nil {
		return nil, err
	}
	// Some hosts speak the smart protocol only to an agent that starts with "git/".
	request.Header.Set("User-Agent", "git/2 (rendergate)")
	if c.service == uploadPack {
		request.Header.Set("Git-Protocol", "version=2")
	}
	if method == http.MethodPost {
		request.Header.Set("Content-Type", "application/x-"+c.service+"-request")
		request.Header.Set("Accept", "application/x-"+c.service+"-result")
	}
	response, err := transport.RoundTrip(request)
	if unknown := (x509.UnknownAuthorityError{}); errors.As(err, &unknown) {
		return nil, fault.Errorf(fault.Options, "%w; name its CA's certificate in RENDERGATE_CA_CERT or GIT_SSL_CAINFO", err)
	} else if err != nil {
		return nil, connectionError(transfer.KindOfFailure(err), fmt.Errorf("%w; check the URL and the network", err))
	}
	return response, nil
}

// accept makes response the one being read, or explains why it is no answer.
func (c *httpConversation) accept(response *http.Response, kind string) error {
	contentType := response.Header.Get("Content-Type")
	if response.StatusCode == http.StatusOK && strings.HasPrefix(contentType, "application/x-"+c.service+"-"+kind) {
		c.Reader, c.body = bufio.NewReaderSize(response.Body, 1<<16), response.Body
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	status := fmt.Sprintf("HTTP %d", response.StatusCode)
	if strings.HasPrefix(contentType, "text/plain") {
		if words, _ := io.ReadAll(io.LimitReader(response.Body, maxServerWords)); len(bytes.TrimSpace(words)) > 0 {
			status += ": " + string(bytes.TrimSpace(words))
		}
	}
	_, from := c.dialer.header(&c.base)
	advice := "check the credentials in " + from
	if from == "" {
		advice = "no credentials were sent; set RENDERGATE_GIT_TOKEN, or RENDERGATE_GIT_USERNAME and RENDERGATE_GIT_PASSWORD"
		if !c.dialer.trusts(&c.base) {
			advice += ", and list " + c.base.Host + " in RENDERGATE_GIT_HOSTS"
		}
	}
	switch response.StatusCode {
	case http.StatusOK:
		return fault.Errorf(c.dialer.opts.misnamed(), "the answer is not from a git server; check the URL")
	case http.StatusUnauthorized:
		return fault.Errorf(fault.Options, "authentication failed (%s); %s", status, advice)
	case http.StatusForbidden:
		return fault.Errorf(fault.Options, "access was denied (%s); %s", status, advice)
	case http.StatusNotFound:
		return fault.Errorf(c.dialer.opts.misnamed(), "the repository was not found (%s); check the URL, and if it is private, %s", status, advice)
	}
	err := fmt.Errorf("the server answered %s", status)
	if code := response.StatusCode; code >= 500 || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
		return transfer.Answered(response, fault.Mark(fault.Temporary, err))
	}
	return err
}

func (c *httpConversation) send(request []byte) error {
	c.close()
	response, err := c.do(http.MethodPost, c.service, request) //nolint:bodyclose // The conversation closes it.
	if err != nil {
		return err
	}
	return c.accept(response, "result")
}

func (c *httpConversation) close() {
	if c.body != nil {
		_ = c.body.Close()
	}
}
