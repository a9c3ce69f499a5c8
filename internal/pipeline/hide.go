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

// messageFinder also seeks the set values and the private files, since no trace has shown which are public.
func (r *Render) messageFinder(files []datum) *secrets.Finder {
	finder := r.Finder()
	for _, set := range r.in.Sets {
		finder.Add(set.Value, set.String())
		if set.After != "" {
			finder.Add(set.Key, set.String())
		}
	}
	for _, file := range files {
		for _, part := range file.parts() {
			finder.Add(part, "data of a file")
		}
	}
	return finder
}

// privateFiles are the decrypted files, and the ignored ones unless git cannot be read. `render` works there, and prints every secret anyway.
func (r *Render) privateFiles(ctx context.Context) []datum {
	var files []datum
	ignored, _ := ignoredInClear(context.WithoutCancel(ctx), r.in.Source)
	for _, file := range ignored {
		files = append(files, file.datum())
	}
	for _, file := range decryptedFiles(r.in.Source) {
		files = append(files, file.datum())
	}
	return files
}

func hideSecretsInWarnings(ctx context.Context, render *Render) {
	if len(render.Warnings) == 0 {
		return
	}
	finder := render.messageFinder(render.privateFiles(ctx))
	for i, warning := range render.Warnings {
		render.Warnings[i] = finder.Redact(warning)
	}
}

// hideSecretsIn gives a failed render's error with no secret in it.
func hideSecretsIn(ctx context.Context, failed *Render, failure error) error {
	files := failed.privateFiles(ctx)
	message := hideWhatVaries(ctx, failed, files, failure.Error())
	if message = failed.messageFinder(files).Redact(message); message == failure.Error() {
		return failure
	}
	return fault.Reword(failure, message)
}

// hideWhatVaries fails again with the secrets changed, and hides the words that differ.
// A chart can put a secret into its message in any form.
func hideWhatVaries(ctx context.Context, failed *Render, private []datum, message string) string {
	attempts := [][]datum{private}
	if len(private) > 0 {
		attempts = append(attempts, nil) // Other values in those files may bring another failure.
	}
	for _, files := range attempts {
		for _, scramble := range []edit{scrambleParts, scrambleEnd} {
			variations := possibleSecrets(failed, files, scramble)
			if len(variations) == 0 || ctx.Err() != nil {
				return message
			}
			_, err := renderVaried(ctx, failed.in, variations)
			if err == nil {
				continue
			}
			if hidden, alike := hideDifferingWords(message, err.Error()); alike {
				return hidden
			}
		}
	}
	return message
}

func possibleSecrets(failed *Render, files []datum, scramble edit) []variation {
	var variations []variation
	for _, file := range files {
		variations = append(variations, file.whole(scramble))
	}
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
