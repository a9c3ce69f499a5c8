package stage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/pipeline"
)

// Summary is what every command tells of a stage.
type Summary struct {
	SourceCommit string
	// From is the sibling, and RolledBackTo the stage's own promotion, whose source was taken.
	From, RolledBackTo string
	Charts             []inputs.Chart
	// Carried names the inputs, and has no set value.
	Carried []string
	Objects int
	// Cluster is the mode, and UsesCluster is true if an object was read from it.
	Cluster     string
	UsesCluster bool
	// Resolved lists the names that hashed valuesFrom entries resolved to.
	Resolved []string
	// Unanswered lists the lookups that an offline render left empty.
	Unanswered []string
	// Warnings may repeat. Doubts are the further ones that --strict turns into errors.
	Warnings, Doubts []string

	passedOver []inputs.Unmatched
}

// Judged gives the doubts as an error under --strict, and as warnings otherwise.
func (s Summary) Judged(strict bool) (Summary, error) {
	doubts := s.Doubts
	s.Doubts = nil
	if !strict || len(doubts) == 0 {
		return s.With(doubts...), nil
	}
	return s, fault.Errorf(fault.Refused, "under --strict: %s", strings.Join(doubts, "\n"))
}

// With gives the summary with more warnings.
func (s Summary) With(warnings ...string) Summary {
	s.Warnings = slices.Concat(s.Warnings, warnings)
	return s
}

// SummaryOfLock tells of the render that a lock records.
func SummaryOfLock(locked *lock.Lock) Summary {
	return Summary{
		SourceCommit: locked.Source.Commit, Charts: locked.Charts, Carried: locked.CarriedNames(), Objects: locked.Objects,
		Cluster: locked.Cluster.Mode, UsesCluster: len(locked.Cluster.Lookups) > 0, Resolved: locked.Cluster.Resolved,
	}
}

// Summary tells of the stage and a render of it, which is nil if there was none.
func (s *Stage) Summary(fresh *pipeline.Render) Summary {
	summary := Summary{
		SourceCommit: s.Origin.Commit, Charts: s.Source.Charts, Carried: s.Carried.Names(),
		Warnings: slices.Concat(s.Source.Warnings, s.warnings, s.Cluster.Warnings), Doubts: slices.Concat(s.Source.Doubts, s.doubts), passedOver: s.passedOver,
	}
	if earlier := s.Request.Options.Earlier; earlier.isSibling() {
		summary.From = earlier.Lock.Stage
	} else if earlier.isRollback() {
		summary.RolledBackTo = earlier.RollsBackTo
	}
	if fresh == nil {
		return summary
	}
	summary.Objects, summary.Resolved = len(fresh.Objects), ResolvedNames(fresh)
	summary.Cluster, summary.UsesCluster = ModeOf(fresh), len(fresh.Asked) > 0
	summary = summary.With(fresh.Warnings...)
	if s.Request.Options.Strict {
		// Otherwise only a promotion that commits tells of them.
		summary.Doubts = append(summary.Doubts, s.HookDoubts(fresh)...)
	}
	if summary.Cluster == string(cluster.ModeOffline) {
		for _, asked := range fresh.Asked {
			if line := asked.Subject() + ", read by " + asked.Template; !slices.Contains(summary.Unanswered, line) {
				summary.Unanswered = append(summary.Unanswered, line)
			}
			summary = summary.With(offlineWarning(asked))
		}
	}
	return summary.With(s.republishedWarnings()...).With(s.certificateWarnings()...)
}

func offlineWarning(asked cluster.Asked) string {
	if asked.Values {
		return fmt.Sprintf("%s takes values from %s, which --offline cannot read", asked.Template, asked.Subject())
	}
	return fmt.Sprintf("chart %s calls lookup, which finds nothing with --offline; a cluster could give other manifests", asked.Release)
}

// ResolvedNames lists, sorted, what each hashed valuesFrom resolved to.
func ResolvedNames(fresh *pipeline.Render) []string {
	var names []string
	for _, resolved := range fresh.Resolved {
		names = append(names, resolved.Wanted.String()+" -> "+resolved.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Republished lists the chart versions whose content is not what the lock recorded.
func (s *Stage) Republished() []inputs.Pulled {
	var pins []inputs.Pulled
	for _, locked := range []*lock.Lock{s.Request.Lock, s.Request.resolvedBy()} {
		if locked != nil {
			pins = append(pins, locked.Pins()...)
		}
	}
	var republished []inputs.Pulled
	for _, chart := range s.Source.Charts {
		for _, now := range chart.Pulled {
			otherContent := func(was inputs.Pulled) bool {
				return was.Name == now.Name && was.Repo == now.Repo && was.Version == now.Version && was.Digest != now.Digest
			}
			if slices.ContainsFunc(pins, otherContent) {
				republished = append(republished, now)
			}
		}
	}
	return republished
}

func (s *Stage) republishedWarnings() []string {
	var warnings []string
	for _, chart := range s.Republished() {
		warnings = append(warnings, fmt.Sprintf("chart %s %s was republished in %s: its content is not what was promoted", chart.Name, chart.Version, chart.Repo))
	}
	return warnings
}

const expiryNotice = 30 * 24 * time.Hour

// ExpiryWarnings tells of the certificates in use that run out soon.
func ExpiryWarnings(values []generated.Value) []string {
	var warnings []string
	for _, value := range values {
		expiry := value.Expiry()
		if expiry.IsZero() || value.Idle || time.Until(expiry) > expiryNotice {
			continue
		}
		verb := "expires"
		if time.Now().After(expiry) {
			verb = "expired"
		}
		warnings = append(warnings, fmt.Sprintf("a generated certificate %s on %s; renew it with promote --regenerate %s",
			verb, expiry.Format(time.DateOnly), phrase.ShellWord(value.String())))
	}
	return warnings
}
