package secrets

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/settle"
)

// Known gathers all that may be secret in a render, for keeping out of messages.
// It takes no probe, so it holds more than the material itself.
func Known(in settle.Inputs, asked []cluster.Asked) *Net {
	net := &Net{}
	for _, live := range liveSecrets(asked) {
		for _, value := range liveValues(live, false) {
			net.Add(value.text, value.what())
		}
	}
	for _, value := range in.Tape.All() {
		if (value.Secret || in.Tape.IsNew(value.ID)) && value.Class() != generated.Time {
			net.Add(value.Text, "a generated secret")
		}
		net.Add(value.PrivateKey, "a generated private key")
	}
	return net
}

var word = regexp.MustCompile(`\S+`)

// Explain gives a failed render's error with no secret in it. A chart can put
// anything in its message, so this fails again with the secrets changed, and
// hides the words that differ.
func Explain(ctx context.Context, in settle.Inputs, asked []cluster.Asked, failure error) error {
	net := Known(in, asked)
	var values []liveValue
	for _, live := range liveSecrets(asked) {
		values = append(values, liveValues(live, false)...)
	}
	sets := slices.Clone(in.Sets)
	for i, set := range sets {
		net.Add(set.Value, set.String())
		if len(set.Value) > len("false") {
			sets[i].Value = vary(set.Value)
		}
	}
	var drawn []generated.Value
	for _, value := range in.Tape.Drawn() {
		if class := value.Class(); class == generated.Password || class == generated.Derived {
			drawn = append(drawn, in.Tape.Variations(value)...)
		}
	}
	message := failure.Error()
	for _, scramble := range []func(string) string{scrambleValue, scrambleEnd} {
		if len(values)+len(sets)+len(drawn) == 0 || ctx.Err() != nil {
			break
		}
		probe := in
		probe.Tape, probe.Sets, probe.AlterLive = in.Tape.Probe(drawn...), sets, alterValues(values, scramble)
		if _, err := settle.Run(ctx, probe); err != nil {
			if hidden, alike := hideDifferingWords(message, err.Error()); alike {
				message = hidden
				break
			}
		}
	}
	if message = net.Redact(message); message == failure.Error() {
		return failure
	}
	return errors.New(message)
}

func hideDifferingWords(message, probed string) (hidden string, alike bool) {
	others := word.FindAllString(probed, -1)
	words := word.FindAllString(message, -1)
	// The first words say where it failed. Another failure tells nothing about this one.
	const heading = 8
	if len(words) != len(others) && !slices.Equal(words[:min(heading, len(words))], others[:min(heading, len(others))]) {
		return message, false
	}
	return word.ReplaceAllStringFunc(message, func(text string) string {
		if slices.Contains(others, text) {
			return text
		}
		return Hidden
	}), true
}
