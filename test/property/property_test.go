// Package property_test promotes random charts through random changes. Each
// password must stay with its owner or the promotion stop, a harmless change
// must not be refused, and no password may show where it should not.
//
// A seed fixes the chart and its changes, though not the passwords:
//
//	go test ./test/property -seeds 500
//	go test ./test/property -seed 17
package property_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rendergate/rendergate/step"
	"github.com/rendergate/rendergate/test/check"
)

const (
	defaultSeeds   = 25
	changesPerSeed = 5
)

var (
	seeds    = flag.Int("seeds", defaultSeeds, "run the seeds from 1 to this")
	onlySeed = flag.Int("seed", 0, "run this seed alone")

	// Under refuse no password is ever committed, so one seed in seven is enough.
	policies = []string{refuse, plain, encrypted, plain, encrypted, plain, encrypted}
)

// What a promotion can come to. The default seeds must show each several times.
const (
	keptHarmless   = "a harmless change that kept passwords"
	cameBack       = "an idle password that came back"
	stoppedForLoss = "a refusal to replace a password"
	stoppedForLeak = "a refusal to write a secret"

	several = 3
)

// refusals are by the words that each is known by.
var refusals = map[string]string{
	"would replace committed passwords": stoppedForLoss,
	"would replace live passwords":      stoppedForLoss,
	"refusing to write secret material": stoppedForLeak,
}

func TestEachPasswordStaysOrThePromotionStops(t *testing.T) {
	first, last := 1, *seeds
	if *onlySeed != 0 {
		first, last = *onlySeed, *onlySeed
	}
	var mutex sync.Mutex
	seen, finished := map[string]int{}, 0
	t.Run("seed", func(t *testing.T) {
		for seed := first; seed <= last; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				outcomes := runSeed(t, seed)
				mutex.Lock()
				defer mutex.Unlock()
				finished++
				for _, outcome := range outcomes {
					seen[outcome]++
				}
			})
		}
	})
	t.Logf("%d seeds gave %v", finished, seen)
	if finished < defaultSeeds {
		return
	}
	for _, outcome := range []string{keptHarmless, cameBack, stoppedForLoss, stoppedForLeak} {
		if seen[outcome] < several {
			t.Errorf("the seeds gave %s only %d times", outcome, seen[outcome])
		}
	}
}

// run is one chart's life.
type run struct {
	*checkout
	seed   int
	policy string
	// world is the last one that was promoted.
	world   world
	history history
	// passwords are all that were ever committed.
	passwords []string
	steps     []string
	outcomes  []string
}

func runSeed(t *testing.T, seed int) []string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	policy := policies[seed%len(policies)]
	r := &run{checkout: newCheckout(t, policy), seed: seed, policy: policy, history: history{}}
	start := randomChart(random, policy != refuse)
	r.try(edit{"write the chart", func(w *world) { w.chart = start }}, 1)
	for range changesPerSeed {
		r.tryInTurn(randomEdits(random, r.world))
	}
	// Chance alone brings too few passwords back.
	if seed%3 == 0 {
		r.tryInTurn(turnOffAndOn(random, r.world), 1)
	}
	r.write(r.world)
	r.steps = append(r.steps, "verify")
	r.check(r.world, r.verify())
	return r.outcomes
}

// tryInTurn stops at the first refusal, since each edit builds on the one before.
func (r *run) tryInTurn(edits []edit, size int) {
	for _, e := range edits {
		if !r.try(e, size) {
			return
		}
	}
}

// try promotes an edit of that many changes. One that is refused is taken back, and gives false.
func (r *run) try(e edit, size int) bool {
	next := r.world.clone()
	e.apply(&next)
	// Two changes at once can hide what either would show.
	harmless := size == 1 && r.history.isHarmless(next, r.policy)
	r.write(next)
	before := r.state()
	result := step.Promote(r.t.Context(), r.config)
	r.steps = append(r.steps, fmt.Sprintf("%s -> %s", e.what, result.Verdict))
	promoted := result.ExitStatus() == 0
	if promoted {
		r.check(next, r.takeIn(next, harmless))
	} else {
		r.check(next, r.checkRefusal(result, harmless, before))
	}
	r.check(next, r.checkHidden(result))
	return promoted
}

func (r *run) takeIn(next world, harmless bool) error {
	inSecrets, content := contentOf(r.objects())
	passwords, err := passwordsOf(next.chart, content)
	if err != nil {
		return err
	}
	if harmless && len(r.history) > 0 && len(passwords) > 0 {
		r.outcomes = append(r.outcomes, keptHarmless)
	}
	returned, err := r.history.follow(next.sites(), passwords)
	if returned > 0 {
		r.outcomes = append(r.outcomes, cameBack)
	}
	for _, password := range passwords {
		if !slices.Contains(r.passwords, password) {
			r.passwords = append(r.passwords, password)
		}
	}
	r.world = next
	r.world.committed = inSecrets
	return err
}

func (r *run) checkRefusal(result *step.Result, harmless bool, before string) error {
	report := r.reportOf(result)
	if after := r.state(); after != before {
		return fmt.Errorf("a refusal changed the checkout from\n%s\nto\n%s", before, after)
	}
	if harmless {
		return fmt.Errorf("a harmless change was refused: %s", report)
	}
	for words, outcome := range refusals {
		if result.ExitStatus() == 2 && strings.Contains(report, words) {
			r.outcomes = append(r.outcomes, outcome)
			return nil
		}
	}
	return fmt.Errorf("the promotion failed, and not by a guard: %s", report)
}

func (r *run) checkHidden(result *step.Result) error {
	messages := r.reportOf(result) + "\n" + r.git("log", "-1", "--format=%B")
	if r.policy != plain {
		if err := checkAbsent("git", r.git("cat-file", "--batch-all-objects", "--batch"), r.passwords); err != nil {
			return err
		}
	}
	return errors.Join(checkAbsent("a message", messages, r.passwords), checkNoDraw("a message", messages))
}

func (r *run) verify() error {
	result := step.Verify(r.t.Context(), r.config)
	if result.ExitStatus() != 0 {
		return fmt.Errorf("the last promotion does not verify: %s", r.reportOf(result))
	}
	return r.checkHidden(result)
}

// reportOf leaves out the test's own folder, whose random name could pass for a password.
func (r *run) reportOf(result *step.Result) string {
	text, err := json.MarshalIndent(result, "", "  ")
	check.NoError(r.t, err)
	return strings.NewReplacer(r.dir, "CHECKOUT", r.config.Snapshot, "SNAPSHOT", `\n`, "\n").Replace(string(text))
}

// check ends the seed with all that is needed to understand a failure, and to see it again.
func (r *run) check(w world, err error) {
	r.t.Helper()
	if err == nil {
		return
	}
	var chart strings.Builder
	files := w.files()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(&chart, "# %s\n%s", name, files[name])
	}
	r.t.Fatalf("%v\n\nunder %s; to run it again, pass -seed %d\n\nsteps, of which an error is taken back:\n  %s\n\nthe last chart:\n%s",
		err, r.policy, r.seed, strings.Join(r.steps, "\n  "), &chart)
}
