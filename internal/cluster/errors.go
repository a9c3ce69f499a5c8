package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/transfer"
)

// ErrUnreachable marks a failure of the connection or the credentials, which
// any other request would meet too.
var ErrUnreachable = errors.New("cannot reach the cluster")

// StatusError is an API server's refusal of one request.
type StatusError struct {
	// Status has only its Code where the answer was not Kubernetes' own. For a
	// dry run, its Message and Details can quote the manifest.
	meta.Status
	server string
}

// newStatusError gives a *StatusError, marked with its kind.
func newStatusError(server string, code int, body []byte) error {
	e := &StatusError{server: server}
	if json.Unmarshal(body, &e.Status) != nil || e.Kind != "Status" {
		e.Status = meta.Status{}
	}
	e.Code = int32(code)
	if kind := transfer.KindOfStatus(code); kind != "" {
		return fault.Mark(kind, e)
	}
	if e.Kind != "Status" {
		return fault.Mark(fault.Options, e) // Something other than an API server answered.
	}
	return fault.Mark(fault.Source, e)
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("%s answered %d %s", e.server, e.Code, http.StatusText(int(e.Code)))
	switch {
	case e.Code == http.StatusUnauthorized:
		return text + "; log in again, or renew the kubeconfig's credentials"
	case e.Code == http.StatusTooManyRequests:
		return text + "; lower --qps or --jobs, or try later"
	case e.Message != "":
		return text + ": " + e.Message
	case e.Code >= http.StatusInternalServerError:
		return text + "; try again when it is healthy"
	}
	return text + "; check that the kubeconfig names a Kubernetes API server"
}

// Is makes rejected credentials an ErrUnreachable.
func (e *StatusError) Is(target error) bool {
	return target == ErrUnreachable && e.Code == http.StatusUnauthorized
}

func hasStatus(err error, code int32) bool {
	status, is := errors.AsType[*StatusError](err)
	return is && status.Code == code
}

func (c *client) unreachable(err error) error {
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case badCertificate:
		return fault.Errorf(fault.Options, "%w at %s: %w; correct the kubeconfig's certificate-authority", ErrUnreachable, c.server(), err)
	case strings.Contains(err.Error(), "getting credentials"):
		problem, _, _ := strings.Cut(err.Error(), "\n")
		if strings.Contains(problem, "decoding stdout") {
			problem = "its credential plugin printed no ExecCredential" // The rest can quote a token.
		}
		return fault.Errorf(fault.Options, "%w at %s: %s; install or log in to the kubeconfig's exec plugin, or use a kubeconfig with a token", ErrUnreachable, c.server(), problem)
	case errors.Is(err, context.DeadlineExceeded):
		return c.timedOut()
	}
	return fault.Errorf(transfer.KindOfFailure(err), "%w at %s: %w; %s", ErrUnreachable, c.server(), err, checkTheAddress)
}

const checkTheAddress = "check the network, --kubeconfig and --context, or render with --snapshot or --offline"

func (c *client) timedOut() error {
	return fmt.Errorf("%w at %s: no answer in time (%w); %s", ErrUnreachable, c.server(), context.DeadlineExceeded, checkTheAddress)
}

// IsForbidden reports whether the account may not read what Lookup asked for. A
// refusal of discovery, or of the credentials themselves, is another matter.
func IsForbidden(err error) bool {
	_, is := errors.AsType[forbiddenError](err)
	return is
}

type forbiddenError struct{ error }

func (e forbiddenError) Unwrap() error { return e.error }

// explain names what was asked for, and for a refusal the rule that would allow it.
func explain(err error, verb string, resource Resource, query Query) error {
	if !hasStatus(err, http.StatusForbidden) {
		return fmt.Errorf("reading %s: %w", query.subject(), err)
	}
	where := "a ClusterRole"
	if query.Namespace != "" {
		where = "a Role in namespace " + query.Namespace
	}
	refusal := fmt.Errorf("the account may not read %s (%w); grant it this rule in %s: {apiGroups: [%q], resources: [%q], verbs: [%q]}",
		query.subject(), err, where, groupOf(resource.APIVersion), resource.Plural, verb)
	return forbiddenError{refusal}
}

var userInfo = regexp.MustCompile(`[^\s/"]+@`)

func withoutPasswords(err error) string { return userInfo.ReplaceAllString(err.Error(), "") }
