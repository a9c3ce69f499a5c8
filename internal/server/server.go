// Package server offers promote, verify and drift over HTTP, in the form that
// open-source Kargo's http step can poll. Each job runs in a child process.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Options say how to serve.
type Options struct {
	// ConfigFile is the path of the server's file.
	ConfigFile string
	// Listen is HOST:PORT. Port 0 picks a free one, which the log names.
	Listen string
	// JobCommand is a program, with its arguments, that calls RunJob.
	JobCommand []string
	Getenv     func(string) string
	Log        *slog.Logger
}

// answerWithin leaves a second of the promised five for reading and writing.
const answerWithin = 4 * time.Second

type server struct {
	config  *config
	log     *slog.Logger
	queue   *queue
	metrics *metrics
	wait    time.Duration
}

// Serve answers requests until ctx ends, then lets running jobs finish and
// gives nil. A bad file or address is an error before anything is served.
func Serve(ctx context.Context, options Options) error {
	file, err := loadConfig(options.ConfigFile, options.Getenv)
	if err != nil {
		return err
	}
	web := &http.Server{
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 15 * time.Second, WriteTimeout: 30 * time.Second,
		IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
	}
	if file.TLS != nil {
		if web.TLSConfig, err = file.TLS.config(options.Log); err != nil {
			return fmt.Errorf("%s: %w", options.ConfigFile, err)
		}
	}
	dir, err := newWorkDir(file.WorkDir)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", options.Listen)
	if err != nil {
		return errors.Join(fmt.Errorf("%w; give --listen a free HOST:PORT", err), dir.remove())
	}
	children := &children{config: file, command: options.JobCommand, getenv: options.Getenv, workDir: dir.path, log: options.Log}
	s := newServer(file, options.Log, children.run)
	web.Handler = s.routes()
	return errors.Join(s.serve(ctx, web, listener), dir.remove())
}

func newServer(file *config, log *slog.Logger, run runner) *server {
	s := &server{config: file, log: log, wait: answerWithin}
	s.queue = newQueue(file.Limits, func(ctx context.Context, t turn) *reply { return s.work(ctx, t, run) })
	s.metrics = newMetrics(s.queue.state)
	return s
}

func (s *server) serve(ctx context.Context, web *http.Server, listener net.Listener) error {
	s.warnOfRisks(listener.Addr())
	s.log.Info("listening", "address", listener.Addr().String(), "tls", s.config.TLS != nil, "workers", s.config.Limits.Workers)
	failed := make(chan error, 1)
	go func() {
		if s.config.TLS != nil {
			failed <- web.ServeTLS(listener, "", "")
		} else {
			failed <- web.Serve(listener)
		}
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}

	// The port stays open during the drain, so that resends can collect results.
	s.log.Info("draining", "running", s.queue.state().running)
	s.queue.drain()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), answerWithin)
	defer cancel()
	if web.Shutdown(closing) != nil {
		_ = web.Close() // Only a stalled client is left.
	}
	s.log.Info("stopped")
	return err
}

func (s *server) warnOfRisks(listening net.Addr) {
	if tcp, ok := listening.(*net.TCPAddr); ok && s.config.TLS == nil && !tcp.IP.IsLoopback() {
		s.log.Warn("tokens arrive in clear; set tls in the server's file, unless a mesh or proxy encrypts for it")
	}
	if !canMeasureMemory {
		s.log.Warn("limits.memory is enforced only on Linux")
	}
	for _, entry := range s.config.Callers {
		if entry.isTokenShort {
			s.log.Warn("the token is short enough to guess; make one with `openssl rand -hex 32`", "caller", entry.Name)
		}
	}
}
