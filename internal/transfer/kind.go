package transfer

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"

	"github.com/rendergate/rendergate/internal/fault"
)

// KindOfStatus says what an HTTP status that is no success asks of its reader, or
// gives "" where that depends on what was asked for.
func KindOfStatus(code int) fault.Kind {
	switch {
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusProxyAuthRequired:
		return fault.Options
	case code == http.StatusRequestTimeout, isPassingStatus(code):
		return fault.Temporary
	}
	return ""
}

func isPassingStatus(code int) bool {
	return code == http.StatusTooManyRequests || (code >= http.StatusInternalServerError && code != http.StatusNotImplemented)
}

// KindOfFailure sorts the error of a request that got no whole answer. It is
// temporary, unless the two ends could not agree on TLS.
func KindOfFailure(err error) fault.Kind {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// This is how crypto/tls passes on the server's alert, as for a bad client certificate.
	onWire, isOnWire := errors.AsType[*net.OpError](err)
	isAlert := isOnWire && onWire.Op == "remote error"
	if isUntrusted || isNotTLS(err) || isAlert {
		return fault.Options
	}
	return fault.Temporary
}

func isNotTLS(err error) bool {
	_, isOtherProtocol := errors.AsType[tls.RecordHeaderError](err)
	return isOtherProtocol || errors.Is(err, http.ErrSchemeMismatch)
}

// NewStatusError gives a *StatusError, marked with its kind.
func NewStatusError(url string, code int) error {
	err := &StatusError{URL: url, Code: code}
	if kind := KindOfStatus(code); kind != "" {
		return fault.Mark(kind, err)
	}
	return err
}
