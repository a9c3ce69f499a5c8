package options

import (
	"encoding/base64"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

const kubeconfig = "apiVersion: v1\nclusters: []\nusers:\n- user: {token: hunter2}\n"

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func fromConfig(document string) (*Run, error) {
	return FromEnvironment(map[string]string{ConfigVariable: document})
}

func fromFlags(command string, args ...string) (*Run, error) {
	run := &Run{Command: command}
	flags := pflag.NewFlagSet(command, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	AddFlags(flags, run)
	if err := flags.Parse(args); err != nil {
		return nil, ExplainFlagError(command, err)
	}
	run.Config.Stages = flags.Args()
	return run, nil
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	check.ErrorHiding(t, err, "hunter2", want)
}

func TestEachConfigFieldHasTheOptionOfItsName(t *testing.T) {
	run := &Run{}
	config := reflect.ValueOf(&run.Config).Elem()
	for i := range config.NumField() {
		name := config.Type().Field(i).Name
		if name == "KubeconfigData" {
			break // The fields from here on have no flag.
		}
		if !slices.ContainsFunc(All(), func(option Option) bool {
			return strings.EqualFold(option.Key, name) && option.field(run) == config.Field(i).Addr().Interface()
		}) {
			t.Errorf("no option sets Config.%s", name)
		}
	}
}

func TestEveryWayInGivesTheSameRun(t *testing.T) {
	want := step.Config{
		Stages: []string{"a b", "c"}, Out: []string{"out/{path}"}, ChartVersion: []string{"1.10"},
		Set: []string{"list={a,b},c=d", "e=f"}, Push: true, Jobs: 3, QPS: 2.5, Timeout: 90 * time.Second,
	}
	for name, read := range map[string]func() (*Run, error){
		"flags": func() (*Run, error) {
			return fromFlags(Promote, "a b", "c", "--out=out/{path}", "--chart-version=1.10", "--set=list={a,b},c=d", "--set=e=f",
				"--push", "--jobs=3", "--qps=2.5", "--timeout=90s")
		},
		"JSON": func() (*Run, error) {
			return fromConfig(`{"stages": ["a b", "c"], "out": "out\/{path}", "chartVersion": "1.10", "set": ["list={a,b},c=d", "e=f"],
				"push": true, "jobs": 3, "qps": 2.5, "timeout": "90s", "base": "", "drift": false}`)
		},
		"YAML": func() (*Run, error) {
			return fromConfig("\ufeff---\r\nstages: [a b, c]\r\nout: out/{path}\r\nchartVersion: '1.10'\r\nset: ['list={a,b},c=d', e=f]\r\npush: 'true'\r\njobs: 3\r\nqps: 2.5\r\ntimeout: 90s\r\n")
		},
		"inputs": func() (*Run, error) {
			return FromEnvironment(map[string]string{
				"INPUT_STAGES": "a b\nc", "INPUT_OUT": "weaker", "RENDERGATE_OUT": "out/{path}", "INPUT_CHART-VERSION": "1.10",
				"INPUT_SET": "list={a,b},c=d\ne=f", "INPUT_PUSH": "true", "INPUT_QPS": "2.5", "INPUT_BASE": "",
				"INPUT_CONFIG": "{jobs: 3, timeout: 90s}", "INPUT_ARGS": "step",
			})
		},
		"variables": func() (*Run, error) {
			return FromEnvironment(map[string]string{
				"RENDERGATE_STAGES": `["a b", "c"]`, "RENDERGATE_OUT": "out/{path}", "RENDERGATE_CHART_VERSION": "1.10",
				"RENDERGATE_SET": "list={a,b},c=d\r\n\n e=f\n", "RENDERGATE_PUSH": "true", "RENDERGATE_JOBS": "9", "RENDERGATE_QPS": "2.5",
				"RENDERGATE_TIMEOUT": "90s", "RENDERGATE_BASE": "", ConfigVariable: "jobs: 3",
				"RENDERGATE_SERVICE_HOST": "set by Kubernetes", "RENDERGATE_PORT": "likewise", "RENDERGATE_PORT_80_TCP_ADDR": "likewise",
			})
		},
	} {
		run, err := read()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		run.Config.Getenv = nil
		if run.Command != Promote || !reflect.DeepEqual(run.Config, want) {
			t.Errorf("%s: got %+v", name, run)
		}
	}
}

func TestBadDocumentsShowTheFix(t *testing.T) {
	for document, want := range map[string]string{
		``:                                       "no configuration",
		`null`:                                   "no configuration",
		`<nil>`:                                  "holds <nil>",
		`map[gitToken:hunter2]`:                  "asJSON(config)",
		`[hunter2]`:                              "one mapping",
		"gitToken: \"hunter2\n":                  "invalid YAML",
		"out: a\nout: b":                         "each option once",
		`{"out": "a", "out": "b"}`:               "names out twice",
		`{gitToken:hunter2}`:                     "did you mean gitToken?",
		`{"chart-version": "1"}`:                 "did you mean chartVersion?",
		`{"outPath": "o"}`:                       "did you mean out?",
		`{"stgaes": "a"}`:                        "did you mean stages?",
		`{"zzzzzz": 1}`:                          "the options are command, stages",
		`{"chartVersion": 1.10}`:                 "chartVersion in RENDERGATE_CONFIG arrived as a number",
		`chartVersion: [1.10]`:                   "quote(",
		`{"chartVersion": null}`:                 "is null",
		`{"image": "web=web:<nil>"}`:             "holds <nil>",
		`{"gitToken": ["hunter2"]}`:              "not a list",
		`{"set": {"password": "hunter2"}}`:       "[RELEASE:]KEY=VALUE",
		`{"stages": ["a", ""]}`:                  "empty item",
		`{"branch": true}`:                       "must be text",
		`{"push": "yes please"}`:                 "true or false",
		`{"timeout": 300}`:                       "such as 90s",
		`{"jobs": -1}`:                           "0 or more",
		`{"qps": "NaN"}`:                         "0 or more",
		`{"layout": "singel"}`:                   "did you mean single?",
		`{"command": "serve"}`:                   "must be render, promote",
		`{"command": "verify", "push": 1}`:       "an option of promote, rollback and remove, not of verify",
		`{"out": "o"}`:                           "needs one or more stages",
		`{"stages": "a", "out": ["a", "b"]}`:     "takes one out path",
		`{"command": "diff", "stages": "a"}`:     "needs a base",
		`{"gitToken": "base64:hunter2!"}`:        "not base64",
		`{"kubeconfig": {}}`:                     "empty map",
		`{"kubeconfig": "token: hunter2"}`:       "neither a path",
		`kubeconfig: clusters:\n- hunter2`:       "drop quote()",
		"kubeconfig: " + encode(kubeconfig)[:17]: "cut short",
	} {
		t.Run(document, func(t *testing.T) {
			_, err := fromConfig(document)
			wantError(t, err, want)
		})
	}
}

func TestUnknownVariableIsRefusedInTheFormatAskedFor(t *testing.T) {
	run, err := FromEnvironment(map[string]string{"RENDERGATE_STAGE": "a", "RENDERGATE_OUTPUT": "json"})
	wantError(t, err, "did you mean RENDERGATE_STAGES?")
	if run.Output != "json" {
		t.Errorf("output is %q", run.Output)
	}
}

func TestInputsAreCheckedOnlyWhereTheyConfigureTheStep(t *testing.T) {
	_, err := FromEnvironment(map[string]string{"INPUT_STAGES": "a", "INPUT_CHART-VERSON": "hunter2"})
	wantError(t, err, "did you mean INPUT_CHART-VERSION?")
	_, err = FromEnvironment(map[string]string{"INPUT_STAGES": "a", "INPUT_CHART_VERSION": "<nil>"})
	wantError(t, err, "INPUT_CHART_VERSION holds <nil>")
	if _, err := FromEnvironment(map[string]string{"RENDERGATE_STAGES": "a", "INPUT_COLOUR": "red"}); err != nil {
		t.Error(err)
	}
}

func TestKubeconfigIsAPathOrContent(t *testing.T) {
	wrapped := encode(kubeconfig)[:20] + "\n" + encode(kubeconfig)[20:] + "\n"
	for _, test := range []struct {
		value         any
		path, content string
	}{
		{"{stage}.yaml", "{stage}.yaml", ""},
		{"kube/clusters", "kube/clusters", ""},
		{kubeconfig, "", kubeconfig},
		{encode(kubeconfig), "", kubeconfig},
		{wrapped, "", kubeconfig},
		{"base64:" + encode(kubeconfig), "", kubeconfig},
		{map[string]any{"clusters": []any{}}, "", `{"clusters":[]}`},
	} {
		run, err := Decode(map[string]any{"stages": "a", "kubeconfig": test.value}, Verify, Step)
		if err != nil || run.Config.Kubeconfig != test.path || string(run.Config.KubeconfigData) != test.content {
			t.Errorf("%v: got %+v, %v", test.value, run, err)
		}
	}
}

func TestCredentialsReachTheLibraries(t *testing.T) {
	const ageKey, pem = "AGE-SECRET-KEY-1ABC\n", "-----BEGIN X-----\nabc\n-----END X-----\n"
	run, err := FromEnvironment(map[string]string{
		ConfigVariable: fmt.Sprintf(`{"stages": "a", "ageKey": %q, "sshKey": %q, "gitToken": "token\n", "gitPassword": %q, "chartPassword": %q}`,
			encode(ageKey), pem, encode("looks encoded"), "base64:"+encode("is encoded")),
		"RENDERGATE_CA_CERT": encode(pem), "RENDERGATE_GIT_TOKEN": "weaker", "HOME": "/home/me",
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"SOPS_AGE_KEY": ageKey, "RENDERGATE_SSH_KEY": pem, "RENDERGATE_CA_CERT": pem, "RENDERGATE_GIT_TOKEN": "token",
		"RENDERGATE_GIT_PASSWORD": encode("looks encoded"), "RENDERGATE_CHART_PASSWORD": "is encoded", "HOME": "/home/me",
	} {
		if got := run.Config.Getenv(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestHTTPCallersSendNoPathCredentialOrCluster(t *testing.T) {
	for _, key := range []string{
		"command", "root", "kubeconfig", "context", "inCluster", "snapshot", "offline", "cacheDir", "plainHttp", "reportFile", "files",
		"ageKey", "gitToken", "gitHosts", "sshKey", "sshKnownHosts", "chartPassword", "chartCredentials", "caCert",
	} {
		_, err := Decode(map[string]any{"stages": "a", key: "hunter2"}, Promote, HTTP)
		wantError(t, err, key+" cannot be sent to a server")
	}
	for _, document := range []map[string]any{{"stages": "../a"}, {"stages": "/a"}, {"stages": "a", "out": "b/../../c"}} {
		_, err := Decode(document, Promote, HTTP)
		wantError(t, err, "stays inside the repository")
	}
	run, err := Decode(map[string]any{"stages": "a", "branch": "stage/prod", "wait": "1m"}, Verify, HTTP)
	if err != nil || run.Config.Branch != "stage/prod" || run.Config.Wait != time.Minute {
		t.Errorf("got %+v, %v", run, err)
	}
}

func TestBadFlagsShowTheFix(t *testing.T) {
	for flag, want := range map[string]string{
		"--git-token=hunter2":        "set RENDERGATE_GIT_TOKEN",
		"--push":                     "a flag of promote, rollback and remove, not of verify",
		"--snapshto=x":               "did you mean --snapshot?",
		"--zzzzzz":                   "rendergate help verify",
		"-phunter2":                  "flags have long names",
		"--context=":                 "--context is empty",
		"--offline=hunter2":          "--offline",
		"--wait=5":                   "--wait must be a duration",
		"--kubeconfig=" + kubeconfig: "takes a path",
	} {
		_, err := fromFlags(Verify, flag)
		wantError(t, err, want)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(`{"stages": ["a"], "kubeconfig": "YXBp", "jobs": 1e3}`)
	f.Add("stages: &a [x]\nout: *a\n1: 2\n")
	f.Fuzz(func(t *testing.T, document string) {
		if run, err := fromConfig(document); err == nil && !slices.Contains(Commands(), run.Command) {
			t.Errorf("accepted the command %q", run.Command)
		}
	})
}
