package gate_test

import (
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/gate"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/project"
)

func TestARenderIsSkippedOnlyWhereTheLockProvesItTheSame(t *testing.T) {
	const skipped, rendered = true, false
	const findOwn = `lookup "v1" "ConfigMap" "shop" "own"`
	own := project.ConfigMap("shop", "own", "a: b")
	reading := func(expression string) files {
		return files{
			project.Templates + "own.yaml":    own,
			project.Templates + "reader.yaml": project.ConfigMap("shop", "reader", "read: {{ "+expression+" | quote }}"),
		}
	}
	readsData := reading(findOwn + ` | dig "data" "a" "b"`)
	testsLabel := reading(`eq "shop" (` + findOwn + ` | dig "metadata" "labels" "app.kubernetes.io/instance" "")`)
	readsSecret := reading(`lookup "v1" "Secret" "shop" "db" | empty`)
	readsSecret["snapshot/db.yaml"] = project.Secret("db", "password: live-password")
	applyTracked := write("snapshot/own.yaml", strings.Replace(own, "name: own", "name: own, uid: u1, labels: {app.kubernetes.io/instance: shop}", 1))

	for name, c := range map[string]struct {
		files   files
		change  changeFunc
		skipped bool
	}{
		"nothing":                      {nil, all(), skipped},
		"a file that it does not read": {nil, commit("README.md", "Shop"), skipped},
		"an object that nothing reads": {nil, write("snapshot/stray.yaml", stray), skipped},
		"its own object is applied":    {readsData, applyTracked, skipped},

		"a value":                 {nil, raiseTier, rendered},
		"a comment in the source": {nil, write(project.Values, "tier: silver # For now.\n"), rendered},
		"a new template":          {nil, write(project.Templates+"more.yaml", stray), rendered},
		"a flag":                  {nil, func(p *project.Project) { p.Set("tier=gold") }, rendered},
		"the renderer":            {nil, upgradeHelm, rendered},
		"an answer":               {nil, raiseSize, rendered},
		"an answer is gone":       {nil, write(project.Sizing, stray), rendered},
		"another mode":            {nil, (*project.Project).Offline, rendered},
		"an edited manifest":      {nil, editTier, rendered},
		"a deleted manifest":      {nil, commitRemoval(project.Manifest), rendered},
		"a stray manifest":        {nil, commit("out/stray.yaml", stray), rendered},
		"an ignore file above":    {nil, commit(".sourceignore", "out/\n"), rendered},
		"an edited lock":          {nil, commitEdit(project.Lock, "objects: 1", "objects: 2"), rendered},
		"no lock":                 {nil, commitRemoval(project.Lock), rendered},

		"its own object is edited":         {readsData, write("snapshot/own.yaml", project.ConfigMap("shop", "own", "a: c")), rendered},
		"a tracking label that it tests":   {testsLabel, applyTracked, rendered},
		"a Secret that is from a snapshot": {readsSecret, all(), rendered},
	} {
		t.Run(name, func(t *testing.T) {
			p := project.New(t, c.files)
			p.Options.Secrets.Policy = "plain"
			p.Promote()
			c.change(p)
			quick, full := check.Value(p.TryVerify(gate.Options{IfChanged: true}))(t), p.Verify()
			check.Equal(t, "skipped", quick.Skipped, c.skipped)
			check.Equal(t, "skipped unasked", full.Skipped, false)
			check.Equal(t, "differences", differencesOf(quick), differencesOf(full))
			check.Equal(t, "objects", quick.Objects, full.Objects)
			check.Equal(t, "source commit", quick.SourceCommit, p.Head())
		})
	}
}

func TestASkipNeedsTheKeyThatAFullCheckNeeds(t *testing.T) {
	for name, secret := range map[string]string{"a generated password": password, "one from the source": project.Secret("db", "password: written")} {
		t.Run(name, func(t *testing.T) {
			p, identity := project.New(t, files{project.Templates + "db.yaml": secret}), check.Value(age.GenerateX25519Identity())(t)
			p.Options.Secrets = secrets.Choice{Policy: "sops", Recipients: []string{identity.Recipient().String()}}
			p.Variables["SOPS_AGE_KEY"] = identity.String()
			p.Promote()
			check.Equal(t, "skipped", check.Value(p.TryVerify(gate.Options{IfChanged: true}))(t).Skipped, true)

			delete(p.Variables, "SOPS_AGE_KEY")
			_, err := p.TryVerify(gate.Options{IfChanged: true})
			check.Kind(t, err, fault.Options, "SOPS_AGE_KEY")
		})
	}
}
