package gitserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gliderlabs/ssh"
	gossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/rendergate/rendergate/test/check"
)

// NewKey makes a key pair, and gives its private half also as OpenSSH writes it.
func NewKey(t testing.TB) (gossh.Signer, string) {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	check.NoError(t, err)
	signer, err := gossh.NewSignerFromKey(private)
	check.NoError(t, err)
	block, err := gossh.MarshalPrivateKey(private, "")
	check.NoError(t, err)
	return signer, string(pem.EncodeToMemory(block))
}

func (s *Server) startSSH(t testing.TB) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check.NoError(t, err)
	host, _ := NewKey(t)
	client, key := NewKey(t)
	s.sshAddress, s.SSHKey = listener.Addr().String(), key
	s.KnownHosts = knownhosts.Line([]string{s.sshAddress}, host.PublicKey()) + "\n"
	var running sync.RWMutex
	server := &ssh.Server{
		HostSigners:      []ssh.Signer{host},
		PublicKeyHandler: func(_ ssh.Context, key ssh.PublicKey) bool { return ssh.KeysEqual(key, client.PublicKey()) },
		Handler: func(session ssh.Session) {
			running.RLock()
			defer running.RUnlock()
			if err := s.serveSSH(session); err != nil {
				_, _ = fmt.Fprintln(session.Stderr(), err)
				_ = session.Exit(1)
			}
		},
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() {
		_ = listener.Close()
		_ = server.Close()
		// Git must have left the repositories before they are removed.
		running.Lock()
		defer running.Unlock()
	})
}

func (s *Server) serveSSH(session ssh.Session) error {
	words := session.Command()
	if len(words) != 2 || words[0] != "git-upload-pack" && words[0] != "git-receive-pack" {
		return fmt.Errorf("not a git command: %q", words)
	}
	hangUp := session.Context().Value(ssh.ContextKeyConn).(io.Closer).Close
	client := io.ReadWriter(session)
	switch failure := s.failure(words[0] == "git-receive-pack"); failure {
	case Before:
		return hangUp()
	case After, Midway:
		client = &failingSession{ReadWriter: session, failure: failure, hangUp: hangUp}
	}
	command := exec.Command("git", strings.TrimPrefix(words[0], "git-"), filepath.Join(s.dir, path.Clean("/"+words[1])))
	command.Env, command.Stdout, command.Stderr = Env(), client, session.Stderr()
	for _, variable := range session.Environ() {
		if strings.HasPrefix(variable, "GIT_PROTOCOL=") && !s.options.OldProtocol {
			command.Env = append(command.Env, variable)
		}
	}
	// With the session as Stdin, Run would wait for the client even after git has ended.
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, client)
		_ = stdin.Close()
	}()
	return command.Run()
}
