package transfer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
)

// StatusError is an answer that is not a success.
type StatusError struct {
	URL  string
	Code int
}

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s answered %d %s", e.URL, e.Code, http.StatusText(e.Code)))
}

// Get gives the body at a URL. An archive is asked for as Helm does, since some
// hosts otherwise describe it in JSON. It is also asked for uncompressed: some
// label an archive as compressed in transit, and Go would then unzip it.
func (t *Transport) Get(ctx context.Context, address string, isArchive bool) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, errors.New("not a valid URL; percent-encode any special characters")
	}
	if isArchive {
		request.Header.Set("Accept", "application/gzip,application/octet-stream")
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := t.Client().Do(request)
	if err != nil {
		return nil, Explain(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return nil, NewStatusError(Public(response.Request.URL), response.StatusCode)
	}
	if whole, isWhole := response.Body.(body); isWhole {
		return whole.data, nil
	}
	return io.ReadAll(response.Body)
}

// Public gives a URL without the parts that may be secret: user and query.
func Public(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path, RawPath: address.RawPath}).String()
}

// SameOrigin reports whether two URLs agree in scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && Host(a) == Host(b)
}

// Host gives a URL's host in lower case, with its port unless that is the
// scheme's own.
func Host(address *url.URL) string {
	usualPort := ":443"
	if address.Scheme == "http" {
		usualPort = ":80"
	}
	return strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
}

var urlInText = regexp.MustCompile(`\w*://[^\s"]*`)

// Scrub removes users, passwords and queries from the URLs in a text, valid or
// not.
func Scrub(text string) string {
	return urlInText.ReplaceAllStringFunc(text, func(found string) string {
		if address, err := url.Parse(found); err == nil {
			return Public(address)
		}
		scheme, rest, _ := strings.Cut(found, "://")
		if query := strings.Index(rest, "?"); query >= 0 {
			// An @ after the ? could end a password or lie within a token.
			if strings.Contains(rest[query:], "@") {
				return scheme + "://..."
			}
			rest = rest[:query]
		}
		return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
	})
}

type explained struct {
	message string
	cause   error
}

func (e *explained) Error() string { return e.message }
func (e *explained) Unwrap() error { return e.cause }

// Explain makes an HTTP client's error fit to show: scrubbed, and with the way
// out where there is one.
func Explain(err error) error {
	message := Scrub(err.Error())
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		message += "; if a private CA signed it, put that CA's certificate in " + caVariable
	}
	if isNotTLS(err) {
		err = fault.Mark(fault.Options, err)
	}
	return &explained{message, err}
}
