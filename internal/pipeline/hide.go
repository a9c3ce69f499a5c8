package pipeline

import (
	"context"
	"regexp"
	"slices"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/secrets"
)

// Finder searches for all that may be secret in a render, to keep it out of
// messages. It takes no probe, so it finds more than the secrets themselves.
func (r *Render) Finder() *secrets.Finder {
	finder := &secrets.Finder{}
	for _, live := range liveSecrets(r.Asked) {
		for _, value := range liveValues(live) {
			finder.Add(value.text, value.what())
		}
	}
	for _, value := range r.in.Replay.All() {
		mayBeSecret := value.Secret || r.in.Replay.State(value.ID) != generated.Recorded
		if mayBeSecret && value.Class() != generated.Time {
			finder.Add(value.Text, "a generated secret")
		}
		finder.Add(value.PrivateKey, "a generated private key")
	}
	return finder
}

// hideSecretsIn gives a failed render's error with no secret in it. A chart can put
// anything in its message, so this fails again with the secrets changed, and
// hides the words that differ.
func hideSecretsIn(ctx context.Context, failed *Render, failure error) error {
	message := failure.Error()
	for _, scramble := range []func(string) string{scrambleParts, scrambleEnd} {
		variations := possibleSecrets(failed, scramble)
		if len(variations) == 0 || ctx.Err() != nil {
			break
		}
		_, err := renderVaried(ctx, failed.in, variations)
		if err == nil {
			continue
		}
		if hidden, alike := hideDifferingWords(message, err.Error()); alike {
			message = hidden
			break
		}
	}
	finder := failed.Finder()
	for _, set := range failed.in.Sets {
		finder.Add(set.Value, set.String())
		if set.After != "" {
			finder.Add(set.Key, set.String())
		}
	}
	if message = finder.Redact(message); message == failure.Error() {
		return failure
	}
	return fault.Reword(failure, message)
}

func possibleSecrets(failed *Render, scramble func(string) string) []variation {
	var variations []variation
	for _, live := range liveSecrets(failed.Asked) {
		for _, value := range liveValues(live) {
			variations = append(variations, value.datum().varied(scramble))
		}
	}
	for i, set := range failed.in.Sets {
		if len(set.Value) > len("false") {
			variations = append(variations, varySet(i, set, scramble))
		}
	}
	for _, value := range failed.in.Replay.Drawn() {
		texts := failed.in.Replay.Variations(value)
		if class := value.Class(); len(texts) > 0 && (class == generated.Password || class == generated.Derived) {
			variations = append(variations, varyText(value, texts[len(texts)-1]))
		}
	}
	return variations
}

var messageWord = regexp.MustCompile(`\S+`)

func hideDifferingWords(message, probed string) (hidden string, alike bool) {
	words, others := messageWord.FindAllString(message, -1), messageWord.FindAllString(probed, -1)
	// The first words say where it failed. Another failure tells nothing about this one.
	const heading = 8
	sameHeading := slices.Equal(words[:min(heading, len(words))], others[:min(heading, len(others))])
	if len(words) != len(others) && !sameHeading {
		return message, false
	}
	return messageWord.ReplaceAllStringFunc(message, func(text string) string {
		if slices.Contains(others, text) {
			return text
		}
		return secrets.Hidden
	}), true
}
