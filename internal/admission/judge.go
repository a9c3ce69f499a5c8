package admission

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/gitops"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
)

// This file reads the server's refusal of one object. Its status codes say too little, so the words count.

var (
	escalates    = regexp.MustCompile(`attempting to grant RBAC permissions|must have cluster-admin privileges`)
	cannotDryRun = regexp.MustCompile(`does not support dry run`)
	// The server answers 500 to a manifest that does not fit its type.
	unfitForType = regexp.MustCompile(`failed to create typed patch object|failed to convert|cannot unmarshal|unrecognized type|illegal base64`)
	cannotChange = regexp.MustCompile(`immutable|may not change|updates (to .* are forbidden|may not)|cannot change`)
	notFound     = regexp.MustCompile(`([A-Za-z.0-9]+) "([^"]+)" not found`)
	placeholder  = regexp.MustCompile(`\$\{\w[^}]*\}|<path:[^>]+>`)
)

func (in Input) judge(o *object.Object, status *cluster.StatusError) verdict {
	words := in.words(o, status)
	switch {
	case escalates.MatchString(status.Message):
		return verdict{outcome: unchecked, reason: "it grants rights that this account lacks, so the server does not let it try"}
	case cannotDryRun.MatchString(status.Message), status.Code == http.StatusMethodNotAllowed:
		return verdict{outcome: unchecked, reason: words}
	case status.Code >= http.StatusInternalServerError && !unfitForType.MatchString(status.Message), status.Code == http.StatusConflict:
		return verdict{outcome: failed, err: fault.Errorf(fault.Temporary, "the server could not try a %s: %s", o.Kind, words)}
	case o.HoldsPlaceholder(), blamesPlaceholder(o, status):
		return verdict{outcome: unchecked, reason: "it has a placeholder, which is filled in when it is applied"}
	case cannotChange.MatchString(status.Message) && gitops.IsMadeAnew(o, in.AppliedBy):
		return verdict{outcome: unchecked, reason: "it cannot be changed in place, so the GitOps tool deletes it and makes it again"}
	}
	refusal := verdict{outcome: rejected, reason: words, lacks: lack{schemaOf: o.APIVersion + "/" + o.Kind}}
	if missing := notFound.FindStringSubmatch(status.Message); missing != nil {
		refusal.lacks.resource, refusal.lacks.name = missing[1], missing[2]
	}
	return refusal
}

// blamesPlaceholder reports whether every fault that the server found is in a value that will be
// replaced. A placeholder elsewhere, such as a shell variable, excuses nothing.
func blamesPlaceholder(o *object.Object, status *cluster.StatusError) bool {
	if causes := fieldCauses(status); len(causes) > 0 {
		return !slices.ContainsFunc(causes, func(cause meta.StatusCause) bool {
			return len(cause.Message) > 2*longestValue || !placeholder.MatchString(cause.Message) || cannotChange.MatchString(cause.Message)
		})
	}
	// A value of the wrong type is not quoted, and only its field is named.
	blamed := false
	diff.Leaves(o.Fields(), func(path diff.Path, value any) {
		text, _ := value.(string)
		if key := path[len(path)-1].Key; text != "" && key != "" && placeholder.FindString(text) == text {
			blamed = blamed || regexp.MustCompile(`\.`+regexp.QuoteMeta(key)+`(: expected| of type)`).MatchString(withoutObject(status))
		}
	})
	return blamed
}

// fieldCauses leaves out the cause that quotes the whole patch.
func fieldCauses(status *cluster.StatusError) []meta.StatusCause {
	if status.Details == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(status.Details.Causes), func(cause meta.StatusCause) bool { return cause.Field == "" || cause.Field == "patch" })
}

// withoutObject gives the server's message, less the whole object that it quotes for a bad patch.
func withoutObject(status *cluster.StatusError) string {
	if _, rest, quotes := strings.Cut(status.Message, "patch: Invalid value: "); quotes {
		return cmp.Or(afterValue(rest), "the patch is invalid")
	}
	return status.Message
}

const (
	mostCauses = 5
	// longestValue keeps a whole pod template, which the server quotes, out of the report.
	longestValue = 200
	longestWords = 1000
)

// words gives the server's message. Of an object that holds a secret it gives only the
// fields at fault and the rules that they break, since the rest can quote any value in any form.
func (in Input) words(o *object.Object, status *cluster.StatusError) string {
	holdsSecret := o.IsSecret() || in.Secrets.InObject(o.ID) || in.Finder.Finds(string(o.YAML))
	var causes []string
	for _, cause := range fieldCauses(status) {
		causes = append(causes, cause.Field+": "+withoutValue(cause, holdsSecret))
	}
	causes = slices.Compact(causes)
	message := strings.Join(causes[:min(len(causes), mostCauses)], "; ")
	switch {
	case message != "":
	case !holdsSecret:
		message = withoutObject(status)
	case showsNoValue.MatchString(withoutObject(status)):
		message = strings.Join(showsNoValue.FindAllString(withoutObject(status), mostCauses), "; ")
	default:
		return fmt.Sprintf("the server answered %d %s; its message may quote a secret, and `kubectl apply --dry-run=server` shows it", status.Code, status.Reason)
	}
	message = in.hide(o, message)
	if len(message) > longestWords {
		message = strings.ToValidUTF8(message[:longestWords], "") + "..."
	}
	return message
}

// showsNoValue matches the parts of a message that name only a field, an object or a webhook.
var showsNoValue = regexp.MustCompile(`unknown field \\?"[^"]*"|\.[\w.\[\]="/-]+: (field not declared in schema|expected \w+)|` +
	`\w+ "[^"]+" not found|admission webhook "[^"]+" denied the request`)

// withoutValue takes a cause of the form `Invalid value: VALUE: RULE`.
func withoutValue(cause meta.StatusCause, holdsSecret bool) string {
	if !holdsSecret && len(cause.Message) <= longestValue {
		return cause.Message
	}
	problem, rest, _ := strings.Cut(cause.Message, ": ")
	if problem == "Required value" || problem == "Forbidden" {
		// These quote no value, but the one about a Pod has a diff after its first line.
		rule, _, _ := strings.Cut(rest, "\n")
		return strings.TrimSuffix(problem+": "+rule, ": ")
	}
	return strings.TrimSuffix(problem+": "+afterValue(rest), ": ")
}

// afterValue gives what follows the first ": " outside quotes and brackets, or "".
func afterValue(text string) string {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case strings.IndexByte("{[(", c) >= 0:
			depth++
		case strings.IndexByte("}])", c) >= 0:
			depth--
		case depth == 0 && strings.HasPrefix(text[i:], ": "):
			return text[i+len(": "):]
		}
	}
	return ""
}

// hide takes the object's own secret values out of a message, however short, since a rule's text may repeat them.
func (in Input) hide(o *object.Object, message string) string {
	var values []string
	for path, text := range field.Texts(o) {
		if in.Secrets.Has(field.ID{Object: o.ID, Path: path}) {
			values = append(values, text)
		}
	}
	if o.IsSecret() {
		for _, value := range object.SecretData(o.Fields()) {
			values = append(values, value)
		}
	}
	message = in.Finder.Redact(message)
	for _, value := range values {
		if value != "" {
			message = regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(value, ""))+`($|\W)`).ReplaceAllString(message, "${1}"+secrets.Hidden+"${2}")
		}
	}
	return message
}
