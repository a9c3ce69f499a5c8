package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

type tlsFiles struct {
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
}

// rereadCertificate is how soon a renewed certificate comes into use.
const rereadCertificate = 10 * time.Second

func (f *tlsFiles) config(log *slog.Logger) (*tls.Config, error) {
	if f.CertFile == "" || f.KeyFile == "" {
		return nil, errors.New("tls needs both certFile and keyFile")
	}
	first, err := tls.LoadX509KeyPair(f.CertFile, f.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("cannot use the certificate: %w; check tls.certFile and tls.keyFile", err)
	}
	var mutex sync.Mutex
	current, readAt := &first, time.Now()
	get := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if time.Since(readAt) >= rereadCertificate {
			readAt = time.Now()
			if renewed, err := tls.LoadX509KeyPair(f.CertFile, f.KeyFile); err != nil {
				log.Warn("keeping the previous certificate", "error", err)
			} else {
				current = &renewed
			}
		}
		return current, nil
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: get}, nil
}
