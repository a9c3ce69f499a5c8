package explain

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/pipeline"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/stage"
)

// hider knows which values may not be shown: those from a secret input, and those that
// are a Secret's data, wherever they are written.
type hider struct {
	files []string
	// sets are the secret ones. isBlind is true if there is no trace to tell them by.
	sets    []inputs.Set
	isBlind bool
	// data holds each value of the render's Secrets, and words the secret texts in its fields.
	data, words []string
	finder      *secrets.Finder
	warnings    []string
}

func tracedHider(fresh *pipeline.Render, traces secrets.Traces) *hider {
	findings := secrets.Classify(traces)
	h := &hider{files: findings.Files, sets: findings.SecretSets(), finder: fresh.Finder()}
	for _, secret := range findings.Fields {
		h.words = append(h.words, secret.Words...)
	}
	for _, o := range fresh.Objects {
		if o.IsSecret() {
			for _, value := range object.SecretData(o.Fields()) {
				h.data = append(h.data, value)
			}
		}
	}
	return h
}

// hideFiles adds the git-ignored and the encrypted files. A password in one is hidden even while no template uses it.
func (h *hider) hideFiles(ctx context.Context, loaded *stage.Stage) error {
	ignored, err := loaded.Ignored(ctx)
	for _, file := range ignored {
		h.files = append(h.files, file.Name)
	}
	h.files = slices.AppendSeq(h.files, maps.Keys(loaded.Decrypted()))
	return err
}

func (h *hider) isSecret(l *layer) bool {
	if set := l.Set; set != nil {
		isSwitch := !set.AsString && slices.Contains([]string{"true", "false", "null"}, set.Value)
		return slices.ContainsFunc(h.sets, set.Same) || (h.isBlind && !isSwitch)
	}
	return l.FromSecret || slices.Contains(h.files, l.By) || (h.isBlind && l.IsStep)
}

// shown gives a value with its secret parts hidden.
func (h *hider) shown(setters layers, value any) any {
	if slices.ContainsFunc(setters, h.isSecret) {
		return secrets.Hidden
	}
	return mapLeaves(value, func(leaf any) any {
		if h.isSecretData(leaf) {
			return secrets.Hidden
		}
		return leaf
	})
}

// isSecretData takes a part of a Secret's value for secret only if it is too long to be there by chance.
func (h *hider) isSecretData(leaf any) bool {
	if _, isSwitch := leaf.(bool); isSwitch || leaf == nil || leaf == "" {
		return false
	}
	text := fmt.Sprint(withWholeNumbers(leaf))
	return h.finder.Finds(text) || slices.ContainsFunc(h.data, func(value string) bool {
		isPart := len(text) >= secrets.ShortestSought && strings.Contains(value, text)
		return isPart || value == text || base64.StdEncoding.EncodeToString([]byte(value)) == text
	})
}

// hidesKey is true of a key that only secret layers have, if it could be secret itself: the
// tail of a password with a comma, or a token that a chart copies.
func (h *hider) hidesKey(all layers, path []string) bool {
	name, couldBeSecret := path[len(path)-1], h.isBlind
	for _, l := range all {
		if !l.touches(path) {
			continue
		}
		if !h.isSecret(l) {
			return false
		}
		if l.Set != nil {
			couldBeSecret = l.Set.After != ""
		}
	}
	isCopied := len(name) >= secrets.ShortestSought && slices.ContainsFunc(h.words, func(word string) bool { return strings.Contains(word, name) })
	return couldBeSecret || isCopied
}
