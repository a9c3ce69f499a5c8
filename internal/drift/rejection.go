package drift

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
)

// rejection is why a dry run failed.
type rejection struct {
	// noDryRun is true where the commit is not at fault.
	noDryRun bool
	// invalid is true where the server named fields, and immutable where one of
	// them cannot change, which proves that it differs.
	invalid, immutable bool
	reason             string
}

var (
	lacksRights = regexp.MustCompile(`cannot patch resource|attempting to grant RBAC permissions|must have cluster-admin privileges`)
	// Client-side apply accepts a repeated env name or port, and server-side apply does not.
	cannotDryRun = regexp.MustCompile(`does not support dry run|duplicate entries for key`)
	cannotChange = regexp.MustCompile(`immutable|may not change|updates to .* are forbidden|cannot change`)
)

// readRejection keeps the server's words, which can quote values, out of the
// reason if the object holds secrets.
func readRejection(err error, holdsSecrets bool) rejection {
	status, isStatus := errors.AsType[*cluster.StatusError](err)
	if !isStatus {
		return rejection{reason: "the dry run failed: " + err.Error()}
	}
	refused := status.Code == http.StatusForbidden && (status.Message == "" || lacksRights.MatchString(status.Message))
	if refused || status.Code == http.StatusMethodNotAllowed || cannotDryRun.MatchString(status.Message) {
		return rejection{noDryRun: true}
	}
	var fields, immutable []string
	if status.Code == http.StatusUnprocessableEntity && status.Details != nil {
		for _, cause := range status.Details.Causes {
			if cause.Field == "" {
				continue
			}
			fields = append(fields, cause.Field)
			if cannotChange.MatchString(cause.Message) {
				immutable = append(immutable, cause.Field)
			}
		}
	}
	switch {
	case len(immutable) > 0:
		return rejection{invalid: true, immutable: true,
			reason: strings.Join(slices.Compact(immutable), ", ") + " cannot be changed in place; to apply the commit, delete the object first"}
	case len(fields) > 0:
		return rejection{invalid: true,
			reason: "the server would reject the commit's apply because of " + strings.Join(slices.Compact(fields), ", ")}
	case holdsSecrets:
		return rejection{reason: fmt.Sprintf("the server rejected the dry run with status %d; its message may quote a secret, "+
			"and `kubectl apply --server-side --dry-run=server` shows it", status.Code)}
	}
	return rejection{reason: "the dry run was rejected: " + status.Error()}
}
