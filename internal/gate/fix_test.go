package gate_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/project"
)

// paste runs a line in the real sh, and gives the arguments that rendergate would get.
func paste(line string, variables ...string) ([]string, error) {
	shell := exec.Command("sh", "-c", `rendergate() { printf '%s\0' "$@"; }`+"\n"+line)
	shell.Env = append([]string{"PATH="}, variables...)
	output, err := shell.Output()
	return strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"), err
}

// promoteWith gives the arguments of a new project's promotion, and more.
func promoteWith(more ...string) []string {
	return slices.Concat([]string{"promote", project.Stage, "--out", "out", "--snapshot", "snapshot"}, more)
}

func policyFlag(policy string, recipients ...string) changeFunc {
	return func(p *project.Project) { p.Options.Secrets = secrets.Choice{Policy: policy, Recipients: recipients} }
}

func policyFile(policy string) changeFunc {
	return commit(project.Settings, "secrets: {policy: "+policy+"}\n")
}

func set(sets ...string) changeFunc { return func(p *project.Project) { p.Set(sets...) } }

func TestTheFixRepeatsTheLocksPolicy(t *testing.T) {
	identity := check.Value(age.GenerateX25519Identity())(t)
	ours := identity.Recipient().String()
	sops, noFlag := []string{"--secrets", "sops", "--age-recipient", ours}, policyFlag("")
	for name, c := range map[string]struct {
		promote, verify changeFunc
		want            []string
	}{
		"the default":                    {noFlag, noFlag, nil},
		"plain by a flag":                {policyFlag("plain"), noFlag, []string{"--secrets", "plain"}},
		"sops by a flag":                 {policyFlag("sops", ours), noFlag, sops},
		"plain in the source":            {policyFile("plain"), noFlag, nil},
		"sops with its key in a file":    {policyFile("sops, recipients: [" + ours + "]"), noFlag, nil},
		"sops over the source's plain":   {all(policyFile("plain"), policyFlag("sops", ours)), policyFlag("sops", ours), sops},
		"refuse over the source's":       {all(policyFile("plain"), policyFlag("refuse")), noFlag, []string{"--secrets", "refuse"}},
		"verify has a weaker flag":       {noFlag, policyFlag("plain"), nil},
		"the source has since set one":   {noFlag, policyFile("plain"), nil},
		"the source is now the stricter": {policyFlag("plain"), all(noFlag, policyFile("refuse")), nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			p.Variables["SOPS_AGE_KEY"] = identity.String()
			c.promote(p)
			p.Promote()
			all(noFlag, c.verify, raiseTier)(p)
			check.Equal(t, "arguments", check.Value(paste(p.Verify().Fix))(t), promoteWith(c.want...))
		})
	}
}

func TestTheFixKeepsWhatWasCarriedAndWhereItGoes(t *testing.T) {
	onBranch := func(p *project.Project) { p.Fleet.Out, p.Fleet.Branch = nil, "stage/{stage}" }
	addOrigin := func(p *project.Project) {
		origin := p.T.TempDir()
		p.Git("clone", "--quiet", "--bare", "--template=", ".", origin)
		p.Git("remote", "add", "origin", origin)
	}
	toBranch := func(more ...string) []string {
		return slices.Concat([]string{"promote", project.Stage, "--branch", "stage/prod"}, more, []string{"--snapshot", "snapshot"})
	}
	for name, c := range map[string]struct {
		promote, verify changeFunc
		want            []string
	}{
		"a carried value": {set("tier=gold"), set(), promoteWith("--carried", "keep")},
		"the same again":  {set("tier=gold"), all(), promoteWith("--carried", "keep")},
		"another value":   {set("tier=gold"), set("tier=lead"), promoteWith("--set", "tier=lead", "--carried", "keep")},
		"a dropped value": {set("tier=gold"), all(set(), func(p *project.Project) { p.Options.KeepOrDrop = "drop" }), promoteWith("--carried", "drop")},
		"an image": {all(), func(p *project.Project) {
			p.Options.Carried.Images = []inputs.Image{{Name: "web", Reference: "mirror.test/web:*"}}
		}, promoteWith("--image", "web=mirror.test/web:*")},
		"the recorded source": {set("tier=gold"), all(set(), func(p *project.Project) { p.Options.RecordedSource = true }), promoteWith("--recorded-source")},
		"a local branch":      {onBranch, all(), toBranch()},
		"origin's branch":     {onBranch, addOrigin, toBranch("--push")},
		"a server's paths":    {all(), func(p *project.Project) { p.Workspace.Served = true }, []string{"promote", project.Stage, "--out", "out"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			c.promote(p)
			p.Promote()
			all(c.verify, raiseSize)(p)
			check.Equal(t, "arguments", check.Value(paste(p.Verify().Fix))(t), c.want)
		})
	}
}

func TestTheShellReadsEachWordOfTheFixAsItWasGiven(t *testing.T) {
	for _, odd := range []string{"two words", "it's", `"$HOME"`, "`echo a`$(echo b)", "a;b&c|d>e", "*", "~", "#1", "größe", "a\nb"} {
		t.Run(odd, func(t *testing.T) {
			stage := "web/stages/" + odd
			p := project.New(t, files{stage + "/kustomization.yaml": "resources: [../../base]\n"})
			p.Fleet.Stages, p.Fleet.Out = []string{stage}, []string{odd}
			p.Set("tier=" + odd)
			want := []string{"promote", stage, "--out", odd, "--snapshot", "snapshot", "--set", "tier=" + odd}
			check.Equal(t, "arguments", check.Value(paste(p.Verify().Fix))(t), want)
		})
	}
}

func TestTheFixDoesNotTurnAStageIntoAFlag(t *testing.T) {
	p := project.New(t, files{"-prod/kustomization.yaml": "resources: [../web/base]\n"})
	p.Fleet.Stages = []string{"-prod"}
	check.Equal(t, "the stage", check.Value(paste(p.Verify().Fix))(t)[1], "./-prod")
}

func TestTheFixTakesEachSecretValueFromAVariableOfItsOwn(t *testing.T) {
	const twoReleases = "helmCharts:\n- {name: web, releaseName: one, namespace: one}\n- {name: web, releaseName: two, namespace: two}\n"
	secret := func(data string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: {{ .Release.Name }}}\nstringData: { " + data + " }\n"
	}
	for name, c := range map[string]struct {
		files              files
		targets, variables []string
	}{
		"one key": {
			files{project.Templates + "db.yaml": secret("a: {{ .Values.db.password }}")},
			[]string{"db.password"}, []string{"VALUE_OF_DB_PASSWORD"},
		},
		"a key that needs quotes": {
			files{project.Templates + "db.yaml": secret("a: {{ first .Values.keys }}")},
			[]string{"keys[0]"}, []string{"VALUE_OF_KEYS_0_"},
		},
		"keys that are spelt alike": {
			files{project.Templates + "db.yaml": secret("a: {{ .Values.db.key }}, b: {{ .Values.db_key }}")},
			[]string{"db.key", "db_key"}, []string{"VALUE_OF_DB_KEY", "VALUE_OF_DB_KEY_2"},
		},
		"one key in two releases": {
			files{project.Templates + "web.yaml": secret("a: {{ .Values.password }}"), "web/base/kustomization.yaml": twoReleases},
			[]string{"one:password", "two:password"}, []string{"VALUE_OF_ONE_PASSWORD", "VALUE_OF_TWO_PASSWORD"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, c.files)
			p.Remove(project.Values)
			var given, variables, want []string
			for i, target := range c.targets {
				pasted := `it's "$pasted" for ` + target
				given = append(given, target+"=given-password-"+c.variables[i])
				variables, want = append(variables, c.variables[i]+"="+pasted), append(want, "--set", target+"="+pasted)
			}
			all(set(given...), policyFlag("plain"))(p)
			fix := p.Verify().Fix
			check.Lacks(t, fix, "given-password")
			check.Equal(t, "arguments", check.Value(paste(fix, variables...))(t), promoteWith(append(want, "--secrets", "plain")...))
			_, err := paste(fix, variables[1:]...)
			check.Error(t, err, "exit status")
		})
	}
}

func TestThereIsNoFixWherePromoteWouldStopOrNeedConsent(t *testing.T) {
	addPassword := write(project.Templates+"db.yaml", password)
	withPassword := all(addPassword, policyFlag("plain"))
	for name, c := range map[string]struct {
		promote, verify changeFunc
		warning         string
	}{
		"a secret in clear":                    {all(), addPassword, "promote will stop, because refusing to write secret material"},
		"only verify's flag allows the secret": {all(), withPassword, "promote will stop, because refusing to write secret material"},
		"a password would be replaced": {
			withPassword, write(project.Templates+"db.yaml", strings.Replace(password, "20", "30", 1)), "would replace committed passwords",
		},
		"a stray manifest": {all(), commit("out/stray.yaml", stray), "pass --adopt"},
		"no lock":          {all(), all(commitRemoval(project.Lock), raiseTier), "pass --adopt"},
		"another mode":     {all(), (*project.Project).Offline, "was rendered against a snapshot, and this run is offline"},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			c.promote(p)
			p.Promote()
			c.verify(p)
			verified := p.Verify()
			check.Equal(t, "differs", len(verified.Differences) > 0, true)
			check.Equal(t, "fix", verified.Fix, "")
			check.Contains(t, strings.Join(verified.Warnings, "\n"), c.warning)
		})
	}
}

func TestThereIsNoFixForAPromotionThatHadConsent(t *testing.T) {
	for name, consent := range map[string]changeFunc{
		"--adopt":       func(p *project.Project) { p.Options.Adopt = true },
		"--new-cluster": func(p *project.Project) { p.Options.NewCluster = true },
		"--regenerate":  func(p *project.Project) { p.Options.Regenerate = []string{"all"} },
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, nil)
			p.Promote()
			raiseSize(p)
			secondRender := gate.Options{Promoting: true}
			check.Contains(t, check.Value(p.TryVerify(secondRender))(t).Fix, "rendergate promote")
			consent(p)
			check.Equal(t, "fix", check.Value(p.TryVerify(secondRender))(t).Fix, "")
		})
	}
}

func TestThereIsNoFixThatShowsTheTailOfAPassword(t *testing.T) {
	p := project.New(t, files{project.Templates + "db.yaml": project.Secret("db", "password: {{ .Values.password }}")})
	all(set("password=head-of-it,tailofit=="), policyFlag("plain"))(p)
	verified := p.Verify()
	check.Equal(t, "fix", verified.Fix, "")
	check.Lacks(t, strings.Join(verified.Warnings, "\n"), "tailofit")
}
