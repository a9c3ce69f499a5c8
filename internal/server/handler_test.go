package server

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

func TestRefusalsStartNoJob(t *testing.T) {
	source := func(repo, commit any) fields { return fields{"source": fields{"repo": repo, "commit": commit}} }
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		for _, token := range []string{"", "wrong", shopToken + "x", shopToken[:10]} {
			h.expect("promote", token, body(nil), 401, "error")
		}
		for _, c := range []struct {
			status int
			body   string
			want   string
		}{
			{413, body(fields{"message": strings.Repeat("x", maxRequestBytes)}), "1 MiB"},
			{400, "", "JSON object"},
			{400, "[]", "JSON object"},
			{400, "id: p1", "JSON object"},
			{400, body(nil) + "{}", "JSON object"},
			{400, `{"id": "a", "id": "b"}`, "id twice"},
			{400, body(fields{"brnch": "x"}), `"brnch"; did you mean branch`},
			{400, body(fields{"id": nil}), "id is missing"},
			{400, body(fields{"attended": "yes"}), "attended must be"},
			{400, body(fields{"id": 7}), "id must be text"},
			{400, body(fields{"id": "a\nb"}), "id must be one line"},
			{400, body(fields{"source": shopRepo}), "source must be an object"},
			{400, body(fields{"source": nil}), "source.repo is missing"},
			{400, body(fields{"source": fields{"repo": shopRepo, "ref": "main"}}), `"source.ref"`},
			{400, body(source(shopRepo, "")), "source.commit is missing"},
			{400, body(source(shopRepo, "main")), "source.commit must be"},
			{400, body(source("/srv/git/web", someCommit)), "source.repo must be"},
			{400, body(source("file:///srv/git/web", someCommit)), "source.repo must be"},
			{400, body(source("https://me:hunter2@git.example.com/shop/web", someCommit)), "no user name or password"},
			{400, body(fields{"repo": "me:hunter2@git.example.com:shop/web"}), "no user name or password"},
			{400, body(fields{"repo": "https://git.example.com/shop/../bank/web"}), "repo must have a plain path"},
			{400, body(fields{"stages": nil}), "stages"},
			{400, body(fields{"stages": []string{"../other"}}), "stages must be a relative path"},
			{400, body(fields{"out": "/etc"}), "out must be a relative path"},
			{400, body(fields{"out": "a/.git/hooks"}), "out must be a path"},
			{400, body(fields{"branch": nil}), "branch is missing"},
			{400, body(fields{"branch": "stage/../main"}), "must each be a name that git takes"},
			{400, body(fields{"branch": "stage/{app}", "stages": []string{"stages/prod"}}), "must each be a name that git takes"},
			{400, body(fields{"kubeconfig": "/etc/admin.yaml"}), "kubeconfig cannot be sent"},
			{400, body(fields{"gitToken": "hunter2"}), "gitToken cannot be sent"},
			{400, body(fields{"push": false}), "push must be true"},
			{400, body(fields{"command": "verify"}), "command must be promote"},
			{400, body(fields{"root": "/"}), "root cannot be sent"},
			{400, body(fields{"offline": true}), "offline cannot be sent"},
			{400, body(fields{"chartVersion": 1.10}), "chartVersion arrived as a number"},
			{400, body(fields{"message": "Hi\n\nRendergate-Request: abc"}), "trailer"},
			{400, body(fields{"set": "hunter2"}), "set"},
			{400, body(fields{"shard": "3/2"}), "shard"},
			{400, body(fields{"author": "nobody"}), "author"},
			{400, body(fields{"namespace": "Shop"}), "namespace"},
			{400, body(fields{"recordedSource": true, "image": "a=b:1"}), "recordedSource"},
			{403, body(source("https://git.example.com/bank/web", someCommit)), "sources"},
			{403, body(source("https://git.example.com/shared/web", someCommit)), "destinations"},
			{403, body(fields{"repo": "https://other.invalid/shop/web"}), "destinations"},
			{403, body(fields{"branch": "main"}), `branch "main"`},
			{403, body(fields{"branch": "{app}/{stage}", "stages": []string{"stage/envs/a", "web/envs/b"}}), `branch "web/b"`},
			{403, body(fields{"cluster": "vault"}), `cluster "vault"`},
			{403, body(fields{"cluster": "unknown"}), `cluster "unknown"`},
			{403, body(fields{"secrets": "plain"}), "weaker than refuse"},
			{403, body(fields{"ageRecipient": newRecipient(t)}), "ageRecipient"},
		} {
			if message := h.expect("promote", shopToken, c.body, c.status, "error"); !strings.Contains(message, c.want) || strings.Contains(message, "hunter2") {
				t.Errorf("%.300s: want %q and no secret, got %q", c.body, c.want, message)
			}
		}
		h.expect("drift", shopToken, body(fields{"cluster": nil}), 400, "error")
		h.expect("drift", shopToken, body(fields{"wait": "1h"}), 403, "error")
		h.expect("promote?secrets=plain", shopToken, body(nil), 400, "error")
		h.expect("render", shopToken, body(nil), 404, "error")
		if got := h.send(http.MethodGet, "/v1/promote", shopToken, "").Code; got != 405 {
			t.Errorf("GET gave %d", got)
		}
		h.expectStarted()
	})
}

func TestWhatEachCommandMayLeaveOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		h.expect("verify", shopToken, body(fields{"id": nil, "cluster": nil}), 202, "running")
		h.expect("verify", shopToken, body(fields{"source": fields{"repo": shopRepo}, "recordedSource": true}), 202, "running")
		h.expect("drift", shopToken, body(fields{"source": nil, "stages": nil, "repo": shopRepo}), 202, "running")
		h.expect("promote", shopToken, body(fields{"command": "promote", "push": true, "output": "json"}), 202, "running")
		h.expect("promote", shopToken, body(fields{"branch": "stage/{app}-{stage}", "image": []string{}}), 202, "running")
	})
}

func TestDigestHidesSetValuesAndOtherwiseOutlivesTheToken(t *testing.T) {
	digest := func(tokenByte byte, changes fields) string {
		r, err := parseRequest(&caller{Name: "shop", tokenHash: [32]byte{tokenByte}}, "promote", []byte(body(changes)))
		check.NoError(t, err)
		return r.digest
	}
	if digest(1, nil) != digest(2, nil) {
		t.Error("a new token changed a plain request's digest")
	}
	if set := (fields{"set": "password=1234"}); digest(1, set) == digest(2, set) || digest(1, set) == digest(1, nil) {
		t.Error("the digest of a request with set must need the token")
	}
}

func TestHugeResultsShrinkToFit(t *testing.T) {
	tool.SkipIfShort(t, "is slow")
	for _, c := range []struct {
		stages, fieldsEach    int
		isTruncated, isListed bool
	}{{1, 1, false, true}, {2, 2000, true, true}, {7000, 1, true, false}} {
		change := step.ObjectChange{Kind: "ConfigMap", Name: "big", Change: "changed"}
		for range c.fieldsEach {
			change.Fields = append(change.Fields, step.FieldChange{Path: "data.key", Change: "changed", Old: strings.Repeat("<", 200), New: "b"})
		}
		result := &step.Result{Command: "verify"}
		for range c.stages {
			result.Stages = append(result.Stages, step.StageResult{Stage: "web/stages/prod", Verdict: step.Differs, Differences: []step.ObjectChange{change}})
		}
		text := newOutcome("digest", result, "").Answer
		var got answer
		check.NoError(t, json.Unmarshal(text, &got))
		if len(text) > maxAnswerBytes || got.Result != step.Differs || got.Message == "" || len(got.Message) > maxMessageBytes ||
			got.Truncated != c.isTruncated || (got.Report != nil) != c.isListed {
			t.Errorf("%+v: got %d bytes: %.500s", c, len(text), text)
		}
	}
}

func TestAPatchIsWholeOrAbsent(t *testing.T) {
	for patch, want := range map[string]string{"kind: Service\n": "kind: Service\n", strings.Repeat("x", maxAnswerBytes): ""} {
		var got answer
		check.NoError(t, json.Unmarshal(newOutcome("digest", &step.Result{Command: "drift"}, patch).Answer, &got))
		if got.Patch != want || got.Truncated != (want == "") {
			t.Errorf("a patch of %d bytes gave %d, truncated: %v", len(patch), len(got.Patch), got.Truncated)
		}
	}
}

func TestMetricsFollowEachStagesLatestVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(t, "")
		const differs = `rendergate_stage_differs{branch="stage/prod",caller="shop",cluster="prod",command="verify",repo="https://git.example.com/shop/web",stage="web/stages/prod"} 1`
		var page string
		for _, c := range []struct {
			command string
			verdict step.Verdict
			want    bool
		}{
			{"verify", step.Differs, true}, {"verify", step.Failed, true}, {"drift", step.Same, true}, {"verify", step.Same, false},
			{"verify", step.Differs, true}, {"promote", step.Promoted, false},
		} {
			h.verdicts <- c.verdict
			h.expect(c.command, shopToken, body(nil), 200, string(c.verdict))
			if page = h.send(http.MethodGet, "/metrics", "", "").Body.String(); strings.Contains(page, differs) != c.want {
				t.Errorf("after %+v the stage is listed: %v", c, !c.want)
			}
		}
		for _, want := range []string{
			`rendergate_jobs_total{caller="shop",command="verify",result="differs"} 2`,
			`rendergate_job_duration_seconds_count{command="verify"} 4`,
			`rendergate_answers_total{code="200"} 6`, "rendergate_results_kept 1",
		} {
			if !strings.Contains(page, want) {
				t.Errorf("the metrics lack %s", want)
			}
		}
	})
}
