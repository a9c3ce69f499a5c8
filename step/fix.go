package step

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/ledger"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/settings"
)

// fix gives the promotion that would commit the fresh render.
func (a *against) fix(outcome *ledger.Outcome) (string, error) {
	r := a.run
	words := []string{"rendergate", commandPromote, a.argument}
	option := func(flag, value string) {
		if value != "" {
			words = append(words, flag, value)
		}
	}
	toggle := func(flag string, on bool) {
		if on {
			words = append(words, flag)
		}
	}
	if !a.onBranch() || a.out != "." {
		option("--out", a.out)
	}
	option("--branch", a.branch)
	option("--repo", git.StripCredentials(r.Repo))
	toggle("--push", r.Push || a.checksOrigin())
	if r.Service == nil {
		// A server's own paths mean nothing to its caller.
		option("--root", r.Root)
		option("--kubeconfig", a.cluster.kubeconfig)
		option("--context", a.cluster.context)
		option("--snapshot", a.cluster.snapshot)
		toggle("--in-cluster", r.InCluster)
	}
	toggle("--offline", r.Offline)
	toggle("--plain-http", r.PlainHTTP)
	option("--namespace", r.Namespace)
	option("--layout", r.Layout)
	toggle("--recorded-source", r.RecordedSource)
	if !r.RecordedSource {
		words = append(words, a.carriedWords()...)
	}
	if a.policy.Name != settings.Refuse && a.policy.Name != a.source.Secrets.Policy {
		option("--secrets", a.policy.Name)
	}
	if len(a.source.Secrets.Recipients) == 0 {
		for _, recipient := range a.policy.Recipients.Strings() {
			option("--age-recipient", recipient)
		}
	}
	for _, wish := range r.Regenerate {
		option("--regenerate", wish)
	}
	unlisted, err := a.folder.Unlisted()
	toggle("--adopt", len(unlisted) > 0 || r.Adopt)
	toggle("--new-cluster", r.NewCluster ||
		(a.lock != nil && a.lock.Cluster.Mode != lock.NoCluster && outcome.Cluster != nil && a.lock.Cluster.Mode != modeOf(outcome.Result)))
	for i, word := range words {
		words[i] = quote(word)
	}
	return strings.Join(words, " "), err
}

// checksOrigin is true if verify read origin's branch, which only a push can mend.
func (t *task) checksOrigin() bool {
	if t.run.command != commandVerify || t.branch == "" || t.run.Repo != "" {
		return false
	}
	checkout, err := t.sourceCheckout()
	return err == nil && checkout.Origin() != ""
}

// carriedWords never show a set value, which may be secret.
func (a *against) carriedWords() []string {
	var words []string
	for _, version := range a.run.carried.ChartVersions {
		words = append(words, strings.SplitN(version.String(), " ", 2)...)
	}
	for _, image := range a.run.carried.Images {
		words = append(words, strings.SplitN(image.String(), " ", 2)...)
	}
	for _, set := range a.run.carried.Sets {
		if a.run.command == commandPromote || !slices.Contains(a.contents.Carried.Sets, set) {
			words = append(words, strings.SplitN(set.String()+"=<value>", " ", 2)...)
		}
	}
	was := a.contents.Carried
	switch {
	case a.run.Carried != "":
		words = append(words, "--carried", a.run.Carried)
	case a.run.command != commandPromote && len(was.ChartVersions)+len(was.Images)+len(was.Sets) > 0:
		words = append(words, "--carried", keepCarried)
	}
	return words
}

var safeInShell = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

func quote(word string) string {
	if safeInShell.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
