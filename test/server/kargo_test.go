package server_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/expr-lang/expr"
	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/tool"
)

// The client keeps to Kargo's rules, but not to its 10 s between resends.
const (
	kargoTimeout = 10 * time.Second
	resendAfter  = 50 * time.Millisecond
	// firstBackOff doubles with each transport error.
	firstBackOff = 5 * time.Millisecond
)

type fields = map[string]any

type variable struct{ Name, Value string }

type taskStep struct {
	Uses, As, If string
	Vars         []variable
	Retry        struct {
		ErrorThreshold int `yaml:"errorThreshold"`
	}
	Config fields
}

func readExample(t testing.TB, name string, into any) {
	t.Helper()
	check.NoError(t, yaml.Unmarshal(check.Value(os.ReadFile(filepath.Join(tool.Repository(), "examples/server/kargo", name)))(t), into))
}

var expression = regexp.MustCompile(`(?s)\$\{\{(.*?)\}\}`)

// evaluate fills in ${{ }} as Kargo does: an expression ends at the first }},
// and text that then reads as JSON is taken for it, unless it is quoted.
func evaluate(value any, env fields) (any, error) {
	var problem error
	switch value := value.(type) {
	case fields:
		filled := fields{}
		for key, item := range value {
			if filled[key], problem = evaluate(item, env); problem != nil {
				break
			}
		}
		return filled, problem
	case []any:
		filled := make([]any, len(value))
		for i, item := range value {
			if filled[i], problem = evaluate(item, env); problem != nil {
				break
			}
		}
		return filled, problem
	case string:
		if !expression.MatchString(value) {
			return value, nil
		}
		text := strings.TrimSuffix(expression.ReplaceAllStringFunc(value, func(found string) string {
			result, err := expr.Eval(found[len("${{"):len(found)-len("}}")], env)
			problem = errors.Join(problem, err)
			return asText(result)
		}), "\n")
		var parsed any
		if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
			return text[1 : len(text)-1], problem
		} else if json.Unmarshal([]byte(text), &parsed) == nil {
			return parsed, problem
		}
		return text, problem
	}
	return value, nil
}

func asText(value any) string {
	if text, isText := value.(string); isText {
		return text
	}
	text, _ := json.Marshal(value)
	return string(text)
}

// promotion is one run of an example's PromotionTask, as the example's Stage calls it. Like
// Kargo, it tells the server nothing of an abort: a test just stops calling attempt.
type promotion struct {
	steps  []taskStep
	env    fields
	client *http.Client
	// builtIn stands in for Kargo's other steps. It gives a step's outputs, or nil if it was skipped.
	builtIn map[string]func(config fields) fields

	// statuses are those of all answers, with 0 for a transport error.
	statuses []int
	// configs holds the evaluated config of each later step that ran.
	configs map[string]any
	outputs fields
}

// newPromotion takes vars that replace the Stage's. With a provider it runs the pull request task.
func newPromotion(t testing.TB, client *http.Client, name, token, commit string, vars map[string]string) *promotion {
	t.Helper()
	var task struct {
		Spec struct {
			Vars  []variable
			Steps []taskStep
		}
	}
	var stage struct {
		Spec struct {
			Template struct{ Spec struct{ Steps []taskStep } } `yaml:"promotionTemplate"`
		}
	}
	file := "promotion-task.yaml"
	if vars["provider"] != "" {
		file = "promotion-task-pull-request.yaml"
	}
	readExample(t, file, &task)
	readExample(t, "stage.yaml", &stage)
	given := map[string]string{}
	for _, each := range stage.Spec.Template.Spec.Steps[0].Vars {
		given[each.Name] = each.Value
	}
	maps.Copy(given, vars)
	p := &promotion{steps: task.Spec.Steps, client: client, configs: fields{}, outputs: fields{}}
	values := fields{}
	p.env = fields{
		"ctx": fields{"promotion": name, "stage": "prod"}, "vars": values,
		"task": fields{"outputs": fields{task.Spec.Steps[0].As: p.outputs}},
		// A Secret made from a file ends in a newline, which Kargo keeps.
		"secret":     func(string) map[string]string { return map[string]string{"token": token + "\n"} },
		"commitFrom": func(string) fields { return fields{"ID": commit} },
		"imageFrom":  func(string) fields { return fields{"Tag": "1.10"} },
		"quote":      func(value any) string { return `"` + asText(value) + `"` },
	}
	// Kargo evaluates all the task's defaults first, so they see none of the Stage's values.
	for _, each := range task.Spec.Vars {
		if each.Value != "" {
			values[each.Name] = check.Value(evaluate(each.Value, p.env))(t)
		} else if given[each.Name] == "" {
			t.Fatalf("the Stage gives the task no %s", each.Name)
		}
	}
	for name, value := range given {
		values[name] = check.Value(evaluate(value, p.env))(t)
	}
	return p
}

// errFailed is a failure expression that held, which Kargo never retries.
var errFailed = errors.New("the response met the failure criteria")

func (p *promotion) run(ctx context.Context) error {
	for errorCount := 0; ; {
		isDone, err := p.attempt(ctx)
		if isDone {
			break
		}
		if err != nil {
			if errorCount++; errors.Is(err, errFailed) || errorCount >= max(p.steps[0].Retry.ErrorThreshold, 1) {
				return err
			}
			time.Sleep(firstBackOff << (errorCount - 1))
			continue
		}
		time.Sleep(resendAfter)
	}
	return p.runLaterSteps()
}

func (p *promotion) runLaterSteps() error {
	phases := map[string]string{}
	p.env["success"] = func() bool { return true }
	p.env["status"] = func(step string) string { return phases[step] }
	for _, later := range p.steps[1:] {
		phases[later.As] = "Skipped"
		if isDue, err := evaluate(cmp.Or(later.If, "${{ true }}"), p.env); err != nil {
			return err
		} else if !isDue.(bool) {
			continue
		}
		config, err := evaluate(later.Config, p.env)
		if err != nil {
			return err
		}
		p.configs[later.Uses] = config
		if run := p.builtIn[later.Uses]; run != nil {
			outputs := run(config.(fields))
			if outputs == nil {
				continue
			}
			p.env["task"].(fields)["outputs"].(fields)[later.As] = outputs
		}
		phases[later.As] = "Succeeded"
	}
	return nil
}

// attempt sends the request once. With neither success nor an error, Kargo sends it again.
func (p *promotion) attempt(ctx context.Context) (bool, error) {
	evaluated, err := evaluate(p.steps[0].Config, p.env)
	if err != nil {
		return false, err
	}
	var config struct {
		Method, URL, Body                                     string
		Headers                                               []variable
		SuccessExpression, FailureExpression, ErrorExpression string
		Outputs                                               []struct{ Name, FromExpression string }
	}
	if err := json.Unmarshal([]byte(asText(evaluated)), &config); err != nil {
		return false, err
	}
	status, body, err := send(ctx, p.client, config.Method, config.URL, config.Body, config.Headers...)
	if p.statuses = append(p.statuses, status); err != nil {
		return false, err
	}
	env := fields{"response": fields{"status": int64(status), "body": body}}
	succeeded, successErr := expr.Eval(config.SuccessExpression, env)
	failed, failureErr := expr.Eval(config.FailureExpression, env)
	if err := errors.Join(successErr, failureErr); err != nil {
		return false, err
	}
	if failed.(bool) {
		message, _ := expr.Eval(config.ErrorExpression, env)
		return false, fmt.Errorf("HTTP %d: %w: %q", status, errFailed, message)
	}
	if !succeeded.(bool) {
		return false, nil
	}
	for _, output := range config.Outputs {
		if p.outputs[output.Name], err = expr.Eval(output.FromExpression, env); err != nil {
			return false, err
		}
	}
	return true, nil
}

// send gives the body as Kargo's expressions see it.
func send(ctx context.Context, client *http.Client, method, url, body string, headers ...variable) (int, any, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	for _, header := range headers {
		request.Header.Add(header.Name, header.Value)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, 2<<20))
	if err != nil || strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") {
		return response.StatusCode, string(text), err
	}
	var parsed any = fields{}
	if json.Valid(text) {
		err = json.Unmarshal(text, &parsed)
	}
	return response.StatusCode, parsed, err
}

var analysisArgument = regexp.MustCompile(`\{\{ args\.(\w+) \}\}`)

// measure takes one measurement of the example's AnalysisTemplate, as Argo
// Rollouts' web metric does, and gives its phase. Args replace the Stage's.
func measure(t *testing.T, client *http.Client, args map[string]string) string {
	t.Helper()
	var template struct {
		Spec struct {
			Args    []variable
			Metrics []fields
		}
	}
	var stage struct {
		Spec struct{ Verification struct{ Args []variable } }
	}
	readExample(t, "analysis-template.yaml", &template)
	readExample(t, "stage.yaml", &stage)
	values := map[string]string{}
	env := fields{"ctx": fields{"stage": "prod"}, "stageMetadata": func(string) fields { return fields{"promotion": "p1"} }}
	for _, each := range append(template.Spec.Args, stage.Spec.Verification.Args...) {
		values[each.Name] = asText(check.Value(evaluate(each.Value, env))(t))
	}
	maps.Copy(values, args)
	var metric struct {
		SuccessCondition, FailureCondition string
		Provider                           struct {
			Web struct {
				Method, URL, JSONPath string
				Headers               []struct{ Key, Value string }
				JSONBody              json.RawMessage
			}
		}
	}
	check.NoError(t, json.Unmarshal([]byte(analysisArgument.ReplaceAllStringFunc(asText(template.Spec.Metrics[0]), func(found string) string {
		return values[analysisArgument.FindStringSubmatch(found)[1]]
	})), &metric))
	web := metric.Provider.Web
	status, body, err := send(t.Context(), client, web.Method, web.URL, string(web.JSONBody), variable{web.Headers[0].Key, web.Headers[0].Value})
	if err != nil || status/100 != 2 {
		return "Error"
	}
	t.Log(body.(fields)["message"])
	env = fields{"result": body.(fields)[strings.Trim(web.JSONPath, "{$.}")]}
	switch {
	case check.Value(expr.Eval(metric.FailureCondition, env))(t).(bool):
		return "Failed"
	case check.Value(expr.Eval(metric.SuccessCondition, env))(t).(bool):
		return "Successful"
	}
	return "Inconclusive"
}
