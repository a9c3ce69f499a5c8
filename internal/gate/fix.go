package gate

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/stage"
)

// This file is the rule that a printed fix is safe to paste. The command repeats the
// lock's policy, adds no consent, and is left out wherever it would not work.

// fix gives the promotion that would commit the fresh render, or else a warning that says what
// stands in its way. It gives neither to a promotion that was given consent.
func fix(ctx context.Context, loaded *stage.Stage, committed *output.Reader, traced *pipeline.Traced, options Options) (line string, warnings []string) {
	if warning := otherMode(loaded, traced.Render); warning != "" {
		return "", []string{warning}
	}
	policyFlags := repeatedPolicy(loaded, options)
	policy, err := secrets.Decide(loaded.Source, policyFlags, secrets.Choice{}, "")
	if err == nil {
		err = wouldStop(ctx, loaded, policy, committed, traced)
	}
	if err != nil {
		return "", []string{"promote will stop, because " + err.Error()}
	}
	if !policy.SameKeys(loaded.Policy) {
		return "", []string{otherPolicy(loaded)}
	}
	if given := options.Stage; given.Adopt || given.NewCluster || len(given.Regenerate) > 0 {
		return "", nil // It would need that consent again, which only the user may give.
	}
	w, target := loaded.Request.Pass.Workspace, loaded.Request.Target
	promote := promoteCommand(target.Argument)
	promote.addDestination(w, target, options)
	promote.addCluster(w, target)
	promote.toggle("--plain-http", w.Options.PlainHTTP)
	promote.option("--namespace", options.Stage.Namespace)
	promote.option("--layout", options.Stage.Layout)
	promote.addSource(options.Stage)
	promote.toggle("--check-apply", options.CheckApply && options.Promoting)
	if !options.Stage.RecordedSource && !promote.addCarried(loaded, traced.Secrets.SecretSets(), options) {
		return "", []string{"no fix is printed, because a --set with a comma holds a secret; run promote with this run's --set options"}
	}
	promote.option("--secrets", policyFlags.Policy)
	promote.option("--sealed-cert", policyFlags.CertificateFile)
	for _, recipient := range policyFlags.Recipients {
		promote.option("--age-recipient", recipient)
	}
	return strings.Join(promote.words, " "), nil
}

// otherMode tells of a check whose lookups were answered in another way than the promotion's.
func otherMode(loaded *stage.Stage, fresh *pipeline.Render) string {
	locked, now := loaded.Request.Lock, stage.ModeOf(fresh)
	if locked == nil || locked.Cluster.Mode == lock.NoCluster || now == lock.NoCluster || now == locked.Cluster.Mode {
		return ""
	}
	way := "verify it as it was promoted, or promote with --new-cluster to change that"
	if locked.Cluster.Mode == string(cluster.ModeLive) {
		way = "verify against the cluster before you act on these differences"
	}
	return fmt.Sprintf("%s was rendered %s, and this run is %s, so lookups could give other answers; %s",
		loaded.Request.Target.Destination(), stage.ModeInWords(locked.Cluster.Mode), stage.ModeInWords(now), way)
}

// otherPolicy tells of a check that would still fail after a promotion under the lock's policy.
func otherPolicy(loaded *stage.Stage) string {
	return fmt.Sprintf("this run's secrets policy (%s) or its recipients are not those that %s was promoted with; "+
		"verify it as it was promoted, or promote with this run's to change that", loaded.Policy.Name, loaded.Request.Target.Destination())
}

// repeatedPolicy gives the flags that keep the lock's policy and recipients, as far as the source lets a flag do that.
func repeatedPolicy(loaded *stage.Stage, options Options) secrets.Choice {
	if loaded.Request.Lock == nil {
		return options.Stage.Secrets
	}
	locked, written := loaded.Request.Lock.Secrets, loaded.Source.Secrets
	var flags secrets.Choice
	isStricter := settings.Strength(locked.Policy) > settings.Strength(written.Policy)
	isAsStrict := locked.Policy != written.Policy && settings.Strength(locked.Policy) == settings.Strength(written.Policy)
	if (isStricter && locked.Policy != settings.Refuse) || ((isStricter || isAsStrict) && overrodeSource(loaded)) {
		flags.Policy = locked.Policy
	}
	policy, given := cmp.Or(flags.Policy, written.Policy), options.Stage.Secrets
	if settings.Encrypts(policy) && len(written.Recipients) == 0 {
		flags.Recipients = locked.Recipients
	}
	// The lock has no path to repeat, so only this run's will do, and only for the lock's certificate.
	if policy == settings.Sealed && written.Certificate == "" && loaded.Policy.Certificate.PEM() == string(locked.Certificate) {
		flags.Certificate, flags.CertificateFile = given.Certificate, given.CertificateFile
	}
	return flags
}

// overrodeSource reports whether the promotion had the policy that the source has now, so
// that only a flag can have given the lock another. Otherwise refuse may be just the default.
func overrodeSource(loaded *stage.Stage) bool {
	file := loaded.Source.SecretsFile
	return loaded.Source.Secrets.Policy != "" && loaded.Request.Lock.Source.Files[file] == loaded.Source.Files[file]
}

// wouldStop gives the refusal that a promotion with this policy, and no consent, would meet.
func wouldStop(ctx context.Context, loaded *stage.Stage, policy secrets.Policy, committed *output.Reader, traced *pipeline.Traced) error {
	target := loaded.Request.Target
	claimant := output.Claimant{Stage: target.Names.Path, Destination: target.Destination()}
	claim, err := loaded.Request.Location.Claim(ctx, committed.Folder, claimant)
	if err != nil {
		return err
	}
	if err := loaded.RefuseOutOverSource(claim.Adopted); err != nil {
		return err
	}
	if err := cmp.Or(policy.CheckExpiry(), loaded.Encryption(traced.Render, traced.Secrets.List()).CheckSealable(traced.Objects)); err != nil {
		return err
	}
	if _, err := committed.Folder.Plan(claim, loaded.Layout, traced.Objects); err != nil {
		return err
	}
	_, err = Guard(loaded, policy, committed, traced)
	return err
}
