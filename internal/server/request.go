package server

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/rendergate/rendergate/internal/fleet"
	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/options"
	"github.com/rendergate/rendergate/step"
)

const (
	maxIDLength = 253
	maxStages   = 2000
)

// request is a body that has been read and found well-formed.
type request struct {
	caller  *caller
	command string
	digest  string

	id          string
	source      sourceRef
	clusterName string
	// isAttended is true if a push may start only while a request is open.
	isAttended bool
	// options is the rest of the body, and asked is what it means.
	options map[string]any
	asked   step.Config

	// repo is the destination, and repoName the same for all its spellings.
	repo, repoName string
	// branches has no placeholders left.
	branches []string
	// writes names each branch that the request may move, with its repository.
	writes []string
}

// commits reports whether the request may move a branch. If not, its answer is not kept.
func (r *request) commits() bool { return options.Commits(r.command) && !r.asked.DryRun }

type sourceRef struct{ Repo, Commit string }

var (
	fullCommit  = regexp.MustCompile(`^[0-9a-f]{40}$`)
	badInBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\{}]|\.\.|//|(^|/)\.|\.lock(/|$)|^[/-]|[/.]$|^(refs/|HEAD$|@$)`)
)

// parseRequest reaches no network and no file. Its errors name the field.
func parseRequest(from *caller, command string, body []byte) (*request, error) {
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		where := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			where = fmt.Sprintf(" (it goes wrong at byte %d)", syntax.Offset)
		}
		return nil, fmt.Errorf("the body must be one JSON object%s; in Kargo write ${{ quote({ ... }) }}", where)
	}
	document, err := options.Parse("the body", body)
	if err != nil {
		return nil, err
	}
	r := &request{caller: from, command: command, options: maps.Clone(document)}
	if err := cmp.Or(r.takeOwnFields(), r.takeAttended(), r.takeSettled()); err != nil {
		return nil, err
	}
	run, err := options.Decode(r.options, command, options.HTTP)
	if err != nil {
		return nil, err
	}
	r.asked = run.Config
	if err := cmp.Or(r.checkFields(), r.checkValues(), r.checkSource(), r.findDestination()); err != nil {
		return nil, err
	}
	r.digest, err = r.digestOf(document)
	return r, err
}

func (r *request) takeOwnFields() error {
	source, isObject := r.options["source"].(map[string]any)
	if _, given := r.options["source"]; given && !isObject {
		return errors.New(`source must be an object: {"repo": URL, "commit": ID}`)
	}
	delete(r.options, "source")
	source = maps.Clone(source)
	err := cmp.Or(
		takeText(r.options, "id", &r.id), takeText(r.options, "cluster", &r.clusterName),
		takeText(source, "source.repo", &r.source.Repo), takeText(source, "source.commit", &r.source.Commit))
	if err == nil && len(source) > 0 {
		return fmt.Errorf("unknown field %.40q; source has repo and commit", "source."+slices.Min(slices.Collect(maps.Keys(source))))
	}
	return err
}

func (r *request) takeAttended() error {
	value, given := r.options["attended"]
	delete(r.options, "attended")
	r.isAttended = fmt.Sprint(value) == "true"
	if given && !r.isAttended && fmt.Sprint(value) != "false" {
		return errors.New("attended must be true or false")
	}
	return nil
}

// takeSettled lets a step's options repeat what a server does anyway.
func (r *request) takeSettled() error {
	for _, settled := range []struct{ key, value, why string }{
		{"command", r.command, "the URL names the command"},
		{"push", strconv.FormatBool(options.Commits(r.command)), "a server pushes every commit, and nothing else"},
		{"output", "json", "every answer is JSON"},
	} {
		if value, given := r.options[settled.key]; given && value != "" && fmt.Sprint(value) != settled.value {
			return fmt.Errorf("%s must be %s or left out: %s", settled.key, settled.value, settled.why)
		}
		delete(r.options, settled.key)
	}
	return nil
}

func takeText(from map[string]any, name string, into *string) error {
	key := strings.TrimPrefix(name, "source.")
	value, given := from[key]
	text, isText := value.(string)
	if given && (!isText || strings.Contains(text, "<nil>")) {
		return fmt.Errorf("%s must be text; check that its expression is set, and in Kargo wrap a number in quote()", name)
	}
	delete(from, key)
	*into = text
	return nil
}

func (r *request) checkFields() error {
	// A forged trailer would make another request pass for done.
	texts := slices.Concat([]string{r.asked.Message, r.asked.Author}, r.asked.Stages, r.asked.Out, r.asked.Image, r.asked.ChartVersion, r.asked.Set, r.asked.SetString, []string{r.asked.StartFrom})
	hasTrailer := func(text string) bool { return strings.Contains(strings.ToLower(text), "rendergate-request:") }
	switch {
	case r.id == "" && r.commits():
		return errors.New("id is missing; give each promotion its own, such as Kargo's ctx.promotion")
	case len(r.id) > maxIDLength || strings.ContainsFunc(r.id, unicode.IsControl):
		return fmt.Errorf("id must be one line of at most %d bytes", maxIDLength)
	case r.clusterName == "" && (r.command == options.Drift || r.asked.Drift):
		return errors.New("cluster is missing; drift needs the name of one in the server's file")
	case len(r.asked.Stages) > maxStages || len(r.asked.Out) > maxStages:
		return fmt.Errorf("stages and out take at most %d paths each; split the request", maxStages)
	case slices.ContainsFunc(texts, hasTrailer):
		return errors.New("message, author and paths may not hold a Rendergate-Request trailer, which the server writes; leave it out")
	}
	return cmp.Or(checkPaths("stages", r.asked.Stages), checkPaths("out", r.asked.Out))
}

// checkValues spares a fetch for values that the step would refuse whatever the source holds.
func (r *request) checkValues() error {
	c := &r.asked
	switch {
	case c.Namespace != "" && len(validation.IsDNS1123Label(c.Namespace)) > 0:
		return errors.New("namespace must be lower-case letters, digits and dashes")
	case c.RecordedSource && (len(c.ChartVersion)+len(c.Image)+len(c.Set)+len(c.SetString) > 0 || c.Carried == "drop"):
		return errors.New("recordedSource uses what the lock carried; leave out chartVersion, image, set, setString and carried")
	case c.RecordedSource && c.From != "":
		return errors.New("recordedSource uses the stage's own commit, and from its sibling's; leave one out")
	case c.Wait > 0 && r.command == options.Verify && !c.Drift:
		return errors.New("wait waits for the cluster to match the commit; set drift too")
	}
	_, carriedErr := inputs.ParseCarried(c.ChartVersion, c.Image, c.Set, c.SetString)
	_, shardErr := fleet.ParseShard(c.Shard)
	if err := cmp.Or(carriedErr, shardErr); err != nil || c.Author == "" {
		return err
	}
	return git.CheckAuthor(c.Author)
}

// checkPaths adds to the decoder's check, which has refused what leaves the tree.
func checkPaths(field string, paths []string) error {
	for _, each := range paths {
		if strings.ContainsFunc(each, unicode.IsControl) || slices.Contains(strings.Split(strings.ToLower(each), "/"), ".git") {
			return fmt.Errorf("%s must be a path in the repository's tree, with no .git and no control character in it", field)
		}
	}
	return nil
}

func (r *request) checkSource() error {
	needsSource := slices.Contains([]string{options.Promote, options.Verify, options.Rollback}, r.command)
	needsTree := needsSource || (r.command == options.Drift && len(r.asked.Stages) > 0)
	lockChooses := r.asked.RecordedSource || r.asked.From != "" || r.command == options.Rollback
	switch {
	case r.source.Repo == "" && (needsTree || r.source.Commit != ""):
		return errors.New("source.repo is missing; give the URL of the repository that holds the stages")
	case r.source.Commit == "" && needsTree && !lockChooses:
		return errors.New("source.commit is missing; give the commit to render, or set from or recordedSource to use a lock's")
	case r.source.Commit == "" && !r.asked.RecordedSource && needsSource && strings.ContainsAny(strings.Join(r.asked.Stages, ""), "*?["):
		return errors.New("a pattern in stages needs source.commit to look in; name the stages, so that a lock can choose the commit")
	case r.source.Commit == "" && r.asked.CurrentSettings:
		return errors.New("source.commit is missing; currentSettings takes the settings of that commit")
	case r.source.Commit != "" && !fullCommit.MatchString(r.source.Commit):
		return errors.New("source.commit must be a whole commit ID of 40 lower-case hex digits, as commitFrom(url).ID gives; a branch could move between resends")
	case r.source.Repo == "":
		return nil
	}
	if _, err := parseRepo(r.source.Repo); err != nil {
		return fmt.Errorf("source.repo %w", err)
	}
	return nil
}

func (r *request) findDestination() error {
	if r.repo = cmp.Or(r.asked.Repo, r.source.Repo); r.repo == "" {
		return errors.New("repo is missing; give the URL of the repository that holds the branch")
	}
	repo, err := parseRepo(r.repo)
	if err != nil {
		return fmt.Errorf("repo %w", err)
	}
	if strings.ContainsAny(r.repo, "{}") {
		return errors.New("repo cannot have a placeholder on a server; send one request for each repository")
	}
	r.repoName = repo.String()
	if r.asked.Branch == "" {
		return errors.New("branch is missing; a server has no work tree, so name the branch that holds the manifests")
	}
	r.branches = []string{r.asked.Branch}
	if len(r.asked.Stages) > 0 {
		r.branches = nil
		for _, stage := range r.asked.Stages {
			r.branches = append(r.branches, expand(r.asked.Branch, stage))
		}
	}
	// The branch to start from is written too, if it is missing.
	if start := r.asked.StartFrom; start != "" && len(r.asked.Stages) == 0 {
		r.branches = append(r.branches, start)
	} else if start != "" {
		for _, stage := range r.asked.Stages {
			r.branches = append(r.branches, expand(start, stage))
		}
	}
	slices.Sort(r.branches)
	r.branches = slices.Compact(r.branches)
	for _, branch := range r.branches {
		if len(branch) > 255 || badInBranch.MatchString(branch) {
			return errors.New("branch and startFrom must each be a name that git takes, without refs/, once each stage has filled in {stage}, {app} and {path}; a wildcard cannot fill them")
		}
		if r.commits() {
			r.writes = append(r.writes, r.repoName+" "+branch)
		}
	}
	return nil
}

// expand foresees the job's own expansion, so that a refusal needs no fetch.
// Where the root would lend its name, it gives a dot, which no branch may hold.
func expand(branch, stage string) string {
	stage = path.Clean(stage)
	app := path.Dir(stage)
	if slices.Contains([]string{"stages", "overlays", "envs", "environments"}, path.Base(app)) {
		app = path.Dir(app)
	}
	return strings.NewReplacer("{stage}", path.Base(stage), "{app}", path.Base(app), "{path}", stage).Replace(branch)
}

// digestOf covers the caller, the command and the whole body, whatever its
// spacing and order of keys.
func (r *request) digestOf(document map[string]any) (string, error) {
	content, err := json.Marshal([]any{r.caller.Name, r.command, document})
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	if len(r.asked.Set)+len(r.asked.SetString) > 0 {
		// The digest goes into git, where it must not help to guess a secret value.
		hash = hmac.New(sha256.New, r.caller.tokenHash[:])
	}
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// authorize refuses what the server's file does not grant to the caller.
func (r *request) authorize(timeLimit time.Duration) error {
	if r.source.Repo != "" {
		if err := r.caller.Grants.allowSource(r.source.Repo); err != nil {
			return err
		}
	}
	if r.clusterName != "" && !slices.Contains(r.caller.Clusters, r.clusterName) {
		return fmt.Errorf("cluster %.64q is not among this caller's clusters; %s", r.clusterName, askForGrant)
	}
	if r.asked.Wait >= timeLimit {
		return fmt.Errorf("wait must be shorter than %s, the server's time limit for a job", timeLimit)
	}
	return cmp.Or(
		r.caller.Grants.allowDestination(r.repo, r.branches...),
		r.caller.Secrets.allow(r.asked.Secrets, r.asked.AgeRecipient))
}
