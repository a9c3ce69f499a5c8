package admission

import (
	"testing"

	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/test/check"
)

func answer(code int32, message string, causes ...meta.StatusCause) *cluster.StatusError {
	return &cluster.StatusError{Status: meta.Status{Code: code, Message: message, Details: &meta.StatusDetails{Causes: causes}}}
}

func TestAnAnswerIsJudgedAndToldWithNoSecret(t *testing.T) {
	const (
		job    = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a}\n"
		hook   = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: a, annotations: {helm.sh/hook: pre-upgrade}}\n"
		secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {key: pw1}\n"
		holder = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: holder}\ndata: {url: pw1}\n"
	)
	immutable := answer(422, "field is immutable", meta.StatusCause{Field: "spec.template", Message: `Invalid value: {"a":"b: c"}: field is immutable`})
	quoting := func(message string) *cluster.StatusError {
		return answer(422, "invalid", meta.StatusCause{Field: "data", Message: message})
	}
	for name, c := range map[string]struct {
		manifest, appliedBy string
		answer              *cluster.StatusError
		outcome             outcome
		reason              string
	}{
		"an immutable field":      {job, "", immutable, rejected, `spec.template: Invalid value: {"a":"b: c"}: field is immutable`},
		"a hook under Argo CD":    {hook, "argocd", immutable, unchecked, "it cannot be changed in place, so the GitOps tool deletes it and makes it again"},
		"a hook under Flux":       {hook, "flux", immutable, rejected, `spec.template: Invalid value: {"a":"b: c"}: field is immutable`},
		"a webhook that is down":  {job, "", answer(500, "failed calling webhook"), failed, ""},
		"a policy":                {job, "", answer(403, "denied: no latest tags"), rejected, "denied: no latest tags"},
		"a placeholder":           {job, "", quoting(`Invalid value: "${NAME}": no such choice`), unchecked, "it has a placeholder, which is filled in when it is applied"},
		"a quoted secret":         {secret, "", quoting(`Invalid value: "x: \"1wp\"": must be JSON`), rejected, "data: Invalid value: must be JSON"},
		"a secret in a rule":      {holder, "", quoting(`Invalid value: "1wp": cannot parse pw1 here`), rejected, "data: Invalid value: cannot parse (hidden) here"},
		"a secret in a webhook's": {secret, "", answer(400, `admission webhook "w" denied the request: 1wp`), rejected, `admission webhook "w" denied the request`},
	} {
		t.Run(name, func(t *testing.T) {
			in := Input{AppliedBy: c.appliedBy, Secrets: secrets.NewMaterial([]string{"ConfigMap holder data.url"}), Finder: &secrets.Finder{}}
			judged := in.judge(check.Value(object.Parse("", []byte(c.manifest)))(t)[0], c.answer)
			check.Equal(t, "the verdict", []any{judged.outcome, judged.reason}, []any{c.outcome, c.reason})
		})
	}
}
