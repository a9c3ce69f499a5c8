package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"log/slog"
	"math/big"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rendergate/rendergate/test/check"
)

func writeCertificate(t *testing.T, dir string, serial int64) *tlsFiles {
	t.Helper()
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{SerialNumber: big.NewInt(serial)}
	certificate, certificateErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check.NoError(t, errors.Join(keyErr, certificateErr, err))
	return &tlsFiles{
		CertFile: writeFile(t, dir, "tls.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))),
		KeyFile:  writeFile(t, dir, "tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	}
}

func TestARenewedCertificateIsUsedAndAHalfWrittenOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		served, err := writeCertificate(t, dir, 1).config(slog.New(slog.DiscardHandler))
		check.NoError(t, err)
		expectSerial := func(want int64) {
			t.Helper()
			time.Sleep(rereadCertificate)
			if got, err := served.GetCertificate(nil); err != nil || got.Leaf.SerialNumber.Int64() != want {
				t.Errorf("certificate %d is not in use: %v", want, err)
			}
		}
		writeFile(t, dir, "tls.key", "")
		expectSerial(1)
		writeCertificate(t, dir, 2)
		expectSerial(2)
	})
}
