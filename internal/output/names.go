package output

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

const (
	extension = ".yaml"
	// maxStem keeps a name to 160 bytes, which leaves 100 of Windows' 260 for the folder.
	maxStem = 160 - len(extension)
	// digestStep is how many digits a name gains each time that it clashes.
	digestStep = 8
)

// Windows reserves these names whatever follows the first dot.
var deviceName = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d|conin\$|conout\$) *\.`)

// portable lowers a stem, and replaces what a file system would refuse or (as
// macOS does outside ASCII) fold together. A leading dot would hide the file,
// or make it one of Argo CD's .argocd-source files. No stem is "kustomization",
// since each joins a kind and a name with a dash or an underscore.
func portable(stem string) string {
	stem = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' || strings.ContainsRune(`<>:"/\|?*`, r) {
			return '_'
		}
		return r
	}, strings.ToLower(stem))
	if strings.HasPrefix(stem, ".") || deviceName.MatchString(stem) {
		return "_" + stem
	}
	return stem
}

// candidate is a name that an object would take, if no other does.
type candidate struct {
	stem string
	id   object.ID
}

func (c candidate) name(digits int) string {
	if digits == 0 && len(c.stem) <= maxStem {
		return c.stem + extension
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{c.stem, c.id.Group, c.id.Kind, c.id.Namespace, c.id.Name}))
	digest := hex.EncodeToString(sum[:])[:min(max(digits, digestStep), 2*sha256.Size)]
	return c.stem[:min(len(c.stem), maxStem-len(digest)-1)] + "-" + digest + extension
}

// uniqueNames adds a digest to every name in a clash, so that no object wins by
// coming first, and repeats in case the new name is another object's own.
func uniqueNames(candidates map[candidate][]*object.Object) map[string]candidate {
	digits := map[candidate]int{}
	for {
		names := make(map[string]candidate, len(candidates))
		clashing := map[candidate]bool{}
		for c := range candidates {
			name := c.name(digits[c])
			if other, taken := names[name]; taken {
				clashing[c], clashing[other] = true, true
			}
			names[name] = c
		}
		if len(clashing) == 0 {
			return names
		}
		for c := range clashing {
			digits[c] += digestStep
		}
	}
}
