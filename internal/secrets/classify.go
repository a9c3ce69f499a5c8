package secrets

import (
	"bytes"
	"cmp"
	"encoding/pem"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/field"
	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
)

// This file is the one definition of a secret. These inputs are secret:
//
//   - data of a cluster Secret, and the keys of a document in it;
//   - each value that was decrypted from the source;
//   - a generated private key;
//   - a generated, set or git-ignored value that reaches a Secret's data, or once did;
//   - a random value of 8 or more characters anywhere but in a name, a label, an
//     annotation or a reference to one of those.
//
// So is every field that one of them moves, unless only a checksum moves there.
// The pipeline package measures what moves, and Policy.Check refuses what would be left in clear.

// Findings are the secrets of one render.
type Findings struct {
	Fields map[field.ID]Secret
	// Values holds each generated value that was traced.
	Values map[generated.ID]ValueFinding
	// Sets holds the secret set values.
	Sets []SetFinding
	// Decrypted holds those of Fields that an encrypted input moves.
	Decrypted map[field.ID]bool
	// Files are the source files that hold a secret.
	Files []string
	// Questions are the lookups that ask for a name made from a secret.
	Questions map[cluster.Query]bool
	Warnings  []string
}

// Secret is what one field holds.
type Secret struct {
	// What says where it is from.
	What string
	// Words are the secret texts in the field.
	Words []string
}

// ValueFinding is where a generated value shows, and what that makes it.
type ValueFinding struct {
	// Words hold the value, and KeyWords a certificate's private key. Neither has checksums.
	Words, KeyWords []Word
	// Secret and SecretKey are as in generated.Value.
	Secret, SecretKey bool
}

// SetFinding is a set value that is secret.
type SetFinding struct {
	Set inputs.Set
	// Shown is false if only the lock would hold it.
	Shown bool
}

const (
	aGeneratedSecret = "a generated secret"
	aPrivateKey      = "a generated private key"
)

type classifier struct {
	traces   Traces
	findings Findings
	finder   Finder
	// fed and relabelled are the generated values with a secret in their arguments, and in their keys.
	fed, relabelled map[generated.ID]bool
}

// Classify finds the secrets of a render.
func Classify(traces Traces) Findings {
	c := &classifier{traces: traces, fed: map[generated.ID]bool{}, relabelled: map[generated.ID]bool{}}
	c.findings = Findings{
		Fields: map[field.ID]Secret{}, Decrypted: map[field.ID]bool{}, Values: map[generated.ID]ValueFinding{},
		Questions: map[cluster.Query]bool{}, Warnings: traces.Warnings,
	}
	for _, traced := range traces.Generated {
		c.classifyValue(traced)
	}
	c.classifySets()
	for _, traced := range traces.Data {
		if traced.OfSecret || traced.Decrypted || traced.Trace.InSecret {
			c.classifyData(traced)
		}
	}
	c.search()
	for id, finding := range c.findings.Values {
		finding.SecretKey = c.relabelled[id]
		// The digest of a hash's arguments is a far weaker hash of them.
		finding.Secret = finding.Secret || finding.SecretKey || (id.Class() == generated.Derived && c.fed[id])
		c.findings.Values[id] = finding
	}
	return c.findings
}

func (c *classifier) classifyData(traced DataTrace) {
	c.mark(traced.Trace, traced.What)
	for _, word := range traced.Trace.Shown() {
		c.findings.Decrypted[word.Field] = c.findings.Decrypted[word.Field] || traced.Decrypted
	}
	if traced.File != "" && !slices.Contains(c.findings.Files, traced.File) {
		c.findings.Files = append(c.findings.Files, traced.File)
	}
	for _, text := range traced.Sought {
		c.finder.Add(text, traced.What)
	}
}

func (c *classifier) classifyValue(traced ValueTrace) {
	value, text := traced.Value, c.withDisguisesLifted(traced)
	finding := ValueFinding{Words: text.Shown(), KeyWords: traced.Key.Shown()}
	switch {
	case value.Class() == generated.Certificate:
		c.mark(traced.Key, aPrivateKey)
		c.finder.Add(value.PrivateKey, aPrivateKey)
	case value.Class() == generated.Time:
		finding.Secret = text.InSecret || value.Secret
		if finding.Secret {
			c.mark(text, aGeneratedSecret)
		}
	case value.Function() == "genPrivateKey":
		finding.Secret = true
		c.mark(text, aPrivateKey)
		c.finder.Add(value.Text, aPrivateKey)
	// What was secret once may still be in use, wherever its Secret has gone.
	case text.InSecret || value.Secret || c.isExposedRandom(value, finding.Words):
		finding.Secret = true
		c.mark(text, aGeneratedSecret)
		c.finder.Add(value.Text, aGeneratedSecret)
		for _, word := range finding.Words {
			if word.Field.InSecret() && c.isHash(word) {
				c.finder.Add(word.Text, aGeneratedSecret) // A hash that serves as the password is no checksum elsewhere.
			}
		}
	}
	c.findings.Values[value.ID] = finding
}

func (c *classifier) isHash(word Word) bool { return slices.Contains(c.traces.Checksums, word.Text) }

// withDisguisesLifted tells a checksum of a random value from a random value that is
// made by hashing. A checksum covers something: a value that shows elsewhere or once did, or a whole document.
func (c *classifier) withDisguisesLifted(traced ValueTrace) Trace {
	value, trace := traced.Value, traced.Text
	if value.Class() != generated.Password || len(trace.Shown()) > 0 {
		return trace
	}
	trace.Words = slices.Clone(trace.Words)
	for i, word := range trace.Words {
		hashesOneWord := slices.ContainsFunc(c.traces.WordHashes, func(hash string) bool { return strings.Contains(hash, word.Varying) })
		showedElsewhere := value.Secret && !slices.Contains(value.Fields, word.Field.String())
		trace.Words[i].Checksum = !hashesOneWord || showedElsewhere
	}
	return trace
}

// shortestRandomSecret is how many random characters make a password.
const shortestRandomSecret = 8

// isExposedRandom reports whether enough of a random value stands where a password could.
func (c *classifier) isExposedRandom(value generated.Value, words []Word) bool {
	// A word may have been seen to vary several times.
	exposed := map[field.ID]map[int]string{}
	for _, word := range besidesNames(words) {
		if exposed[word.Field] == nil {
			exposed[word.Field] = map[int]string{}
		}
		if len(word.Varying) > len(exposed[word.Field][word.Index]) {
			exposed[word.Field][word.Index] = word.Varying
		}
	}
	for id, parts := range exposed {
		// A probe leaves punctuation as it is, so a value that stands there whole counts by its own length.
		text, _ := c.traces.Fresh.Text(id)
		standsWhole := len(value.Text) >= shortestRandomSecret && strings.Contains(text, value.Text)
		distinct := slices.Compact(slices.Sorted(maps.Values(parts)))
		if standsWhole || len(strings.Join(distinct, "")) >= shortestRandomSecret {
			return true
		}
	}
	return false
}

// OnlyNames reports whether the value is nowhere but in names, labels, annotations and references to them.
func (f ValueFinding) OnlyNames() bool { return len(besidesNames(f.Words)) == 0 }

// besidesNames leaves out of one value's words those in names, labels and annotations, and the references to them.
func besidesNames(words []Word) []Word {
	var names []string
	for _, word := range words {
		// Nothing refers to an annotation by its value.
		if namesSomething(word.Field) && !isAnnotation(word.Field) {
			names = append(names, strings.ToLower(word.Text))
		}
	}
	return slices.DeleteFunc(slices.Clone(words), func(word Word) bool {
		isReference := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, strings.ToLower(word.Varying)) })
		return namesSomething(word.Field) || isReference
	})
}

var (
	// nameKey is how Kubernetes calls a name or a reference to one, as in secretName.
	nameKey = regexp.MustCompile(`^\.(?:name|namespace|\w+Name)$`)
	// metadataKey also takes in their copies, such as matchLabels and podAnnotations.
	metadataKey = regexp.MustCompile(`^\.(?:labels|annotations|selector|\w+Labels|\w+Annotations)$`)
)

// namesSomething reports whether a field is a name, a label or an annotation.
func namesSomething(id field.ID) bool {
	steps := field.Steps(id.Path)
	// The keys of data are the chart's own words, which mean nothing to Kubernetes.
	if len(steps) < 2 || steps[0] == "data" || steps[0] == "binaryData" {
		return false
	}
	last := len(steps) - 1
	return nameKey.MatchString(steps[last]) || slices.ContainsFunc(steps[:last], metadataKey.MatchString)
}

func isAnnotation(id field.ID) bool {
	return slices.ContainsFunc(field.Steps(id.Path), func(step string) bool { return strings.HasSuffix(strings.ToLower(step), "annotations") })
}

func (c *classifier) classifySets() {
	isSecret := func(traced SetTrace) bool { return traced.WasSecret || traced.Trace.InSecret }
	for _, traced := range c.traces.Sets {
		// A comma in a password makes its tail look like another key, which then sets nothing.
		isTail := traced.Set.After != "" && !traced.Trace.Matters && slices.ContainsFunc(c.traces.Sets, func(other SetTrace) bool {
			return isSecret(other) && other.Set.SharesOption(traced.Set)
		})
		if !isSecret(traced) && !isTail {
			continue
		}
		c.mark(traced.Trace, "the value of "+traced.Set.String())
		c.findings.Sets = append(c.findings.Sets, SetFinding{Set: traced.Set, Shown: len(traced.Trace.Shown()) > 0})
	}
}

// mark takes all that a secret moves to be secret too.
func (c *classifier) mark(trace Trace, what string) {
	for _, word := range trace.Shown() {
		c.markWord(word.Field, word.Text, what)
	}
	for _, id := range trace.Feeds {
		c.fed[id] = true
	}
	for _, id := range trace.Relabels {
		c.relabelled[id] = true
	}
	for _, query := range trace.Questions {
		c.findings.Questions[query] = true
	}
}

func (c *classifier) markWord(id field.ID, word, what string) {
	secret := c.findings.Fields[id]
	c.findings.Fields[id] = Secret{What: cmp.Or(secret.What, what), Words: append(secret.Words, word)}
}

// search is the second check: it looks for the secrets' own text.
func (c *classifier) search() {
	if c.finder.IsEmpty() {
		return
	}
	for _, o := range c.traces.Fresh.Objects() {
		if o.IsCRD() && !c.finder.Finds(string(o.YAML)) {
			continue // Too large to decode for nothing.
		}
		for path, text := range c.traces.Fresh.Texts(o.ID) {
			for _, found := range c.finder.Find(text) {
				c.markWord(field.ID{Object: o.ID, Path: path}, found.Spelling, found.What)
			}
			if !c.finder.Finds(path) {
				continue
			}
			prefixes := field.Prefixes(path)
			key := prefixes[max(0, slices.IndexFunc(prefixes, c.finder.Finds))]
			c.markWord(field.ID{Object: o.ID, Path: key + field.Itself}, key, c.finder.Find(path)[0].What)
		}
	}
}

// List gives the secret fields as a lock has them, sorted.
func (f Findings) List() []string {
	var fields []string
	for _, id := range slices.SortedFunc(maps.Keys(f.Fields), field.ID.Compare) {
		fields = append(fields, id.String())
	}
	return fields
}

// SecretSets lists the set values that are secret.
func (f Findings) SecretSets() []inputs.Set {
	var sets []inputs.Set
	for _, finding := range f.Sets {
		sets = append(sets, finding.Set)
	}
	return sets
}

// IsPublic reports whether text is only certificates and public keys, or blank.
func IsPublic(text string) bool {
	rest := bytes.TrimSpace([]byte(text))
	for len(rest) > 0 {
		block, after := pem.Decode(rest)
		if block == nil || !bytes.HasPrefix(rest, []byte("-----BEGIN "+block.Type)) {
			return false
		}
		if block.Type != "CERTIFICATE" && !strings.HasSuffix(block.Type, "PUBLIC KEY") {
			return false
		}
		rest = bytes.TrimSpace(after)
	}
	return true
}
