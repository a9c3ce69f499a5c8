package sealed

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"time"
)

// FetchAgain is the way out of any trouble with a certificate.
const FetchAgain = "`kubeseal --fetch-cert` prints the controller's current one"

// shortestKey is the least, in bits, that the Go library encrypts for.
const shortestKey = 1024

// Certificate is the public key of a Sealed Secrets controller.
type Certificate struct {
	parsed *x509.Certificate
	key    *rsa.PublicKey
}

// ParseCertificate reads the first certificate of a PEM file, as kubeseal does. It may have
// expired. An error follows the file's name, and quotes nothing of it.
func ParseCertificate(text string) (*Certificate, error) {
	block, rest := pem.Decode([]byte(text))
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("holds no PEM certificate; " + FetchAgain)
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return nil, errors.New("holds a certificate that is damaged; " + FetchAgain)
	}
	key, isRSA := parsed.PublicKey.(*rsa.PublicKey)
	if !isRSA {
		return nil, fmt.Errorf("holds a certificate for an %s key, and Sealed Secrets takes only RSA; %s", parsed.PublicKeyAlgorithm, FetchAgain)
	}
	if key.N.BitLen() < shortestKey {
		return nil, fmt.Errorf("holds a certificate whose RSA key has only %d bits; %s", key.N.BitLen(), FetchAgain)
	}
	return &Certificate{parsed: parsed, key: key}, nil
}

// PEM gives the certificate alone, whatever else its file held. It is empty for nil.
func (c *Certificate) PEM() string {
	if c == nil {
		return ""
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.parsed.Raw}))
}

// Equal is true of two nils, too.
func (c *Certificate) Equal(other *Certificate) bool {
	if c == nil || other == nil {
		return c == other
	}
	return bytes.Equal(c.parsed.Raw, other.parsed.Raw)
}

// Expiry is when the certificate runs out.
func (c *Certificate) Expiry() time.Time { return c.parsed.NotAfter }
