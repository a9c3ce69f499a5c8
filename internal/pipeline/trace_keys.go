package pipeline

import (
	"context"
	"maps"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/secrets"
)

// copiedKey is where one key of a document goes. of is the document's index.
type copiedKey struct {
	of    int
	key   string
	trace secrets.Trace
}

// copiedKeys finds copies of the keys of documents. It goes one level at a time,
// since a chart that misses a renamed key does not come to the keys below it.
func copiedKeys(ctx context.Context, data []datum, follow func(context.Context, []variation, filter) []followed) []copiedKey {
	var copied []copiedKey
	ended := make([]bool, len(data))
	for depth := 0; slices.Contains(ended, false); depth++ {
		var variations []variation
		var owners []int
		for i, document := range data {
			if ended[i] {
				continue
			}
			keys, goesDeeper := keysAt(document.text, depth)
			ended[i] = !goesDeeper
			for _, key := range keys {
				rename := func(c *changes) { document.apply(c, renamingKey(key, depth)) }
				variations = append(variations, variation{text: key, varied: generated.Scramble(key), apply: rename})
				owners = append(owners, i)
			}
		}
		// A chart that fails without a key knows it, so that key is in the source.
		for i, found := range follow(ctx, variations, onlyCopies) {
			if !found.failed && len(found.Words)+len(found.Relabels)+len(found.Questions) > 0 {
				copied = append(copied, copiedKey{of: owners[i], key: variations[i].text, trace: found.Trace})
			}
		}
	}
	return copied
}

// onlyCopies tells a copy of a key, which keeps its length, from a value that a chart no longer finds by it.
func onlyCopies(observed observation) observation {
	observed.vanished = nil
	maps.DeleteFunc(observed.effects, func(e effect, seen sighting) bool {
		isCopy := e.kind == movesWord && !seen.checksum && len(seen.text) == len(seen.probed)
		return !isCopy && e.kind != relabelsValue && e.kind != changesQuestion
	})
	return observed
}
