package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/test/apiserver"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestTheServersCertificateOverrulesTheCallers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	identity := check.Value(age.GenerateX25519Identity())(t)
	pinned, callers := apiserver.NewSealingKey(t, 1000*time.Hour), apiserver.NewSealingKey(t, 1000*time.Hour)
	w.edit(map[string]string{
		extraFile:                      "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ randAlphaNum 20 | quote }} } }",
		stagePath + "/rendergate.yaml": "secrets: {policy: sealed, certificate: own.crt}",
		stagePath + "/own.crt":         callers.Certificate,
	})
	gitserver.Write(t, w.dir, map[string]string{"age-key": identity.String(), "sealing.crt": pinned.Certificate})
	w.callerLines = fmt.Sprintf("    ageKey: {file: age-key}\n  secrets: {policy: sealed, certificate: sealing.crt, recipients: [%s]}", identity.Recipient())
	w.fileLines = w.otherCaller(fmt.Sprintf("  credentials: {gitToken: {env: SHOP_GIT}}\n  secrets: {policy: sops, recipients: [%s]}", identity.Recipient()))
	server := w.serve(anyPort)

	server.poll("promote", otherToken, w.request("unpinned", nil)).expect(t, "error", "pins no certificate")
	server.poll("promote", shopToken, w.request("sealed", nil)).expect(t, "promoted")
	server.poll("verify", shopToken, w.request("sealed", nil)).expect(t, "same")
	check.Contains(t, w.committed("*.yaml"), "kind: SealedSecret")
	// The end of a certificate is its signature, which no other has.
	signature := func(key apiserver.SealingKey) string { return strings.Split(key.Certificate, "\n")[12] }
	check.Contains(t, w.committed("*"+lock.FileName), signature(pinned))
	check.Lacks(t, w.committed("*"+lock.FileName), signature(callers))
}
