package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kevinburke/ssh_config"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/disk"
)

type sshDialer struct {
	opts    Options
	config  *config.Config
	address *url.URL
	shown   string
	// base is where a relative path starts.
	base string
}

func (d *sshDialer) redact(text string) string { return text }

func (d *sshDialer) dial(ctx context.Context, service string) (conversation, error) {
	if err := d.opts.allow(d.shown); err != nil {
		return nil, err
	}
	host := net.JoinHostPort(cmp.Or(d.setting("HostName"), d.address.Hostname()), cmp.Or(d.address.Port(), d.setting("Port"), "22"))
	known, err := d.knownHosts()
	if err != nil {
		return nil, err
	}
	signers, hangUp, err := d.signers(ctx)
	if err != nil {
		return nil, err
	}
	defer hangUp()
	socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", host)
	if err != nil {
		return nil, fault.Errorf(fault.Temporary, "%w; check the URL and the network", err)
	}
	c := &sshConversation{complaint: d.opts.misnamed(), socket: socket, stop: context.AfterFunc(ctx, func() { _ = socket.Close() })}
	_ = socket.SetDeadline(time.Now().Add(connectTimeout))
	connection, channels, requests, err := ssh.NewClientConn(socket, host, &ssh.ClientConfig{
		User:              cmp.Or(d.address.User.Username(), d.setting("User"), "git"),
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(signers...)},
		HostKeyCallback:   known.HostKeyCallback(),
		HostKeyAlgorithms: known.HostKeyAlgorithms(host),
	})
	if err == nil {
		_ = socket.SetDeadline(time.Time{})
		err = c.start(ssh.NewClient(connection, channels, requests), service, d.address.Path)
	}
	if err != nil {
		_ = socket.Close()
		c.stop()
		return nil, connectionError(handshakeKind(err), explainSSH(err, host))
	}
	return c, nil
}

// handshakeKind tells a connection that broke from one on which the two sides did not accept each other.
func handshakeKind(err error) fault.Kind {
	_, broke := errors.AsType[net.Error](err)
	_, noSession := errors.AsType[*ssh.OpenChannelError](err)
	if broke || noSession || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Temporary
	}
	return fault.Options
}

func explainSSH(err error, host string) error {
	switch {
	case knownhosts.IsHostKeyChanged(err):
		return fmt.Errorf("the host key of %s is not the known one; if the host really changed its key, update RENDERGATE_SSH_KNOWN_HOSTS or known_hosts", host)
	case knownhosts.IsHostUnknown(err):
		return fmt.Errorf("the host key of %s is unknown; put its line (see ssh-keyscan) in RENDERGATE_SSH_KNOWN_HOSTS or ~/.ssh/known_hosts", host)
	case strings.Contains(err.Error(), "unable to authenticate"):
		return errors.New("authentication failed: the server accepted no key; check the URL's user and RENDERGATE_SSH_KEY or the SSH agent")
	}
	return err
}

// matchBlock finds what the parser refuses, so that it can become a block for no host.
var matchBlock = regexp.MustCompile(`(?im)^[ \t]*Match[ \t=].*$`)

// setting reads ~/.ssh/config. A file that the parser cannot follow says nothing.
func (d *sshDialer) setting(key string) string {
	data, _ := os.ReadFile(disk.Under(d.config.Home, ".ssh/config"))
	parsed, err := ssh_config.DecodeBytes(matchBlock.ReplaceAll(data, []byte("Host !*")))
	if err != nil {
		return ""
	}
	value, _ := parsed.Get(d.address.Hostname(), key)
	return strings.ReplaceAll(value, "%h", d.address.Hostname())
}

func (d *sshDialer) userFiles(names ...string) []string {
	var files []string
	for _, home := range []string{d.config.Home, d.config.KargoHome()} {
		for _, name := range names {
			files = append(files, disk.Under(home, ".ssh/"+name))
		}
	}
	return files
}

// plainOrBase64 relies on keys and known_hosts lines not being valid base64 themselves.
func plainOrBase64(content string) []byte {
	if decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(content)); err == nil {
		return decoded
	}
	return []byte(strings.TrimSpace(content) + "\n")
}

func (d *sshDialer) knownHosts() (*knownhosts.HostKeyDB, error) {
	content := d.opts.env("RENDERGATE_SSH_KNOWN_HOSTS")
	if content == "" {
		files := append(d.userFiles("known_hosts"), d.config.Expand(d.setting("UserKnownHostsFile")), "/etc/ssh/ssh_known_hosts")
		files = append(files, d.commandFiles().knownHosts...)
		known, err := knownhosts.NewDB(slices.DeleteFunc(files, func(file string) bool { return !disk.Exists(file) })...)
		if err != nil {
			return nil, fault.Errorf(fault.Options, "%w; correct that file, or set RENDERGATE_SSH_KNOWN_HOSTS", err)
		}
		return known, nil
	}
	// The parser reads only files.
	file, err := os.CreateTemp(d.opts.Scratch, "known_hosts")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(plainOrBase64(content))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	known, err := knownhosts.NewDB(file.Name())
	if err != nil {
		return nil, fault.Errorf(fault.Options, "RENDERGATE_SSH_KNOWN_HOSTS must hold the lines of a known_hosts file, plain or base64, not its path")
	}
	return known, nil
}

// signers gives the keys to offer. Those of an agent work until hangUp.
func (d *sshDialer) signers(ctx context.Context) (signers []ssh.Signer, hangUp func(), err error) {
	hangUp = func() {}
	if content := d.opts.env("RENDERGATE_SSH_KEY"); content != "" {
		signer, err := ssh.ParsePrivateKey(plainOrBase64(content))
		if err != nil {
			return nil, nil, fault.Errorf(fault.Options, "RENDERGATE_SSH_KEY must hold a private key with no passphrase, plain or base64, not its path")
		}
		return []ssh.Signer{signer}, hangUp, nil
	}
	addFiles := func(files ...string) {
		for _, file := range files {
			data, _ := os.ReadFile(file)
			if signer, err := ssh.ParsePrivateKey(data); err == nil {
				signers = append(signers, signer)
			}
		}
	}
	addFiles(d.commandFiles().keys...)
	addFiles(d.config.Expand(d.setting("IdentityFile")))
	if path := d.opts.env("SSH_AUTH_SOCK"); path != "" {
		if socket, err := (&net.Dialer{}).DialContext(ctx, "unix", path); err == nil {
			stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
			hangUp = func() { stop(); _ = socket.Close() }
			held, _ := agent.NewClient(socket).Signers()
			signers = append(signers, held...)
		}
	}
	addFiles(d.userFiles("id_ed25519", "id_ecdsa", "id_rsa")...)
	if len(signers) == 0 {
		hangUp()
		return nil, nil, fault.Errorf(fault.Options, "there is no SSH key; set RENDERGATE_SSH_KEY, or add a key to the SSH agent (a key file with a passphrase needs the agent)")
	}
	return signers, hangUp, nil
}

type sshConversation struct {
	socket net.Conn
	stop   func() bool
	stdin  io.WriteCloser
	stdout *bufio.Reader
	// stderr delivers the server's complaints once it has finished.
	stderr chan []byte
	// complaint is their kind. A server that complains before it has answered at
	// all has no such repository for us; one that does so later broke off.
	complaint fault.Kind
}

func (c *sshConversation) start(client *ssh.Client, service, path string) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	if service == uploadPack {
		// A server that refuses this answers in the older protocol.
		_ = session.Setenv("GIT_PROTOCOL", "version=2")
	}
	// These fail only after Start.
	c.stdin, _ = session.StdinPipe()
	stdout, _ := session.StdoutPipe()
	stderr, _ := session.StderrPipe()
	c.stdout, c.stderr = bufio.NewReaderSize(stdout, 1<<16), make(chan []byte, 1)
	go func() {
		words, _ := io.ReadAll(io.LimitReader(stderr, maxServerWords))
		_, _ = io.Copy(io.Discard, stderr)
		c.stderr <- words
		close(c.stderr)
	}()
	return session.Start(service + " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'")
}

func (c *sshConversation) Read(buffer []byte) (int, error) {
	n, err := c.stdout.Read(buffer)
	if n > 0 {
		c.complaint = fault.Temporary
	}
	if err != nil {
		if words := bytes.TrimSpace(<-c.stderr); len(words) > 0 {
			err = fault.Errorf(c.complaint, "the server said: %s", words)
		}
	}
	return n, err
}

func (c *sshConversation) send(request []byte) error {
	// A server that stops listening says why in what we read next.
	_, _ = c.stdin.Write(request)
	return nil
}

func (c *sshConversation) close() {
	// A flush tells a waiting server that we want nothing more.
	_, _ = c.stdin.Write([]byte(flushPacket))
	c.stop()
	_ = c.socket.Close()
}
