package transfer

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/rendergate/rendergate/internal/fault"
)

const caVariable = "RENDERGATE_CA_CERT"

// TLS is what one server needs beyond the system's CAs and the environment's.
type TLS struct {
	// CA, Certificate and Key are PEM.
	CA, Certificate, Key []byte
	Insecure             bool
}

// NewBase gives a connection pool that honours the environment's proxy and
// RENDERGATE_CA_CERT.
func NewBase(getenv func(string) string, extra TLS) (*http.Transport, error) {
	config, err := tlsConfig(getenv, extra)
	if err != nil {
		return nil, fault.Mark(fault.Options, err)
	}
	either := func(name string) string {
		if value := getenv(name); value != "" {
			return value
		}
		return getenv(strings.ToLower(name))
	}
	proxy := (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
	return &http.Transport{
		Proxy:                 func(request *http.Request) (*url.URL, error) { return proxy(request.URL) },
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   30 * time.Second,
		ResponseHeaderTimeout: 2 * time.Minute,
		IdleConnTimeout:       30 * time.Second,
		MaxIdleConnsPerHost:   8,
		ForceAttemptHTTP2:     true,
	}, nil
}

func tlsConfig(getenv func(string) string, extra TLS) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: extra.Insecure}
	if len(extra.Certificate) > 0 || len(extra.Key) > 0 {
		pair, err := tls.X509KeyPair(extra.Certificate, extra.Key)
		if err != nil {
			return nil, fmt.Errorf("certFile and keyFile are not a PEM certificate and its key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	setting := getenv(caVariable)
	if setting == "" && len(extra.CA) == 0 {
		return config, nil
	}
	var err error
	if config.RootCAs, err = x509.SystemCertPool(); err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if len(extra.CA) > 0 && !config.RootCAs.AppendCertsFromPEM(extra.CA) {
		return nil, fmt.Errorf("caFile holds no PEM certificate")
	}
	if setting == "" {
		return config, nil
	}
	pem := []byte(setting)
	if !strings.Contains(setting, "-----BEGIN") {
		// The error would quote the setting, which could be a misplaced secret.
		pem, _ = os.ReadFile(setting)
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s is neither a PEM certificate nor the path of a readable file that holds one", caVariable)
	}
	return config, nil
}
