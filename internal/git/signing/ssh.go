package signing

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// namespace is what git signs in, so that a commit's signature passes for nothing else.
const namespace = "git"

func parseSSH(content []byte, passphrase string) (Key, error) {
	signer, err := ssh.ParsePrivateKey(content)
	if _, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); isLocked {
		if passphrase == "" {
			return Key{}, errNeedsPassphrase
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(content, []byte(passphrase))
	}
	switch {
	case err == nil:
		return Key{Sign: func(text []byte) (string, error) { return signSSH(signer, text) }}, nil
	case errors.Is(err, x509.IncorrectPasswordError):
		return Key{}, errWrongPassphrase
	case publicKeyIn(content) != nil:
		return Key{}, errPublicKey
	}
	return Key{}, errors.New("holds no SSH or OpenPGP private key; give the key's whole content, not its path or its id")
}

func signSSH(signer ssh.Signer, text []byte) (string, error) {
	signature, err := sshsig.Sign(bytes.NewReader(text), signer, sshsig.HashSHA512, namespace)
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(signature)), nil
}

func publicKeyIn(content []byte) ssh.PublicKey {
	public, _, _, _, _ := ssh.ParseAuthorizedKey(content)
	return public
}

// configuredSSH reads user.signingkey as git does. It is a public key that the agent
// holds, or the path of either half of a key.
func configuredSSH(value, dir, passphrase, agentSocket string) (Key, error) {
	if public := publicKeyIn([]byte(strings.TrimPrefix(value, "key::"))); public != nil {
		return fromAgent(agentSocket, public)
	}
	if !filepath.IsAbs(value) {
		value = filepath.Join(dir, value)
	}
	privatePath := strings.TrimSuffix(value, ".pub")
	private, privateErr := os.ReadFile(privatePath)
	beside, _ := os.ReadFile(privatePath + ".pub")

	err := errors.New("names a file that cannot be read; correct the path")
	if privateErr == nil {
		var key Key
		if key, err = parseSSH(private, passphrase); err == nil {
			return key, nil
		}
	}
	public := cmp.Or(publicKeyIn(private), publicKeyIn(beside))
	if public == nil {
		return Key{}, err
	}
	key, agentErr := fromAgent(agentSocket, public)
	if agentErr != nil && privateErr == nil && publicKeyIn(private) == nil {
		return Key{}, err // What keeps the file shut says more.
	}
	return key, agentErr
}

var errNotInAgent = errors.New("names a public key that no SSH agent holds; add its private half with `ssh-add`")

// agentPatience leaves time to confirm on a hardware key.
const agentPatience = time.Minute

func fromAgent(socket string, public ssh.PublicKey) (Key, error) {
	_, hangUp, err := dialAgent(socket, public)
	if err != nil {
		return Key{}, err
	}
	hangUp()
	return Key{Sign: func(text []byte) (string, error) {
		signer, hangUp, err := dialAgent(socket, public)
		if err != nil {
			return "", err
		}
		defer hangUp()
		return signSSH(signer, text)
	}}, nil
}

// dialAgent gives a signer that works until hangUp.
func dialAgent(socket string, public ssh.PublicKey) (signer ssh.Signer, hangUp func(), err error) {
	connection, err := net.DialTimeout("unix", socket, agentPatience) //nolint:noctx // A local socket, with a deadline.
	if err != nil {
		return nil, nil, errNotInAgent
	}
	hangUp = func() { _ = connection.Close() }
	_ = connection.SetDeadline(time.Now().Add(agentPatience))
	held, _ := agent.NewClient(connection).Signers()
	for _, signer := range held {
		if bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return signer, hangUp, nil
		}
	}
	hangUp()
	return nil, nil, errNotInAgent
}
