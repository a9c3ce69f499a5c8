package lock

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/phrase"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/source"
)

const (
	heading     = "# Written by rendergate. It holds this stage's generated values, so do not delete it.\n"
	checksumKey = "checksum: "
)

// ErrConflict marks a lock that a merge has left with both of its sides.
var ErrConflict = errors.New("is in a merge conflict")

var conflictMarkers = regexp.MustCompile(`(?ms)^<<<<<<< .*^=======$.*^>>>>>>> `)

// Marshal gives the same bytes for the same lock.
func (l *Lock) Marshal() ([]byte, error) {
	unsummed := *l
	unsummed.Checksum = ""
	text := bytes.NewBufferString(heading)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(unsummed); err != nil {
		return nil, err
	}
	if err := encoder.Close(); err != nil {
		return nil, err
	}
	text.WriteString(checksumKey + source.Digest(text.Bytes()) + "\n")
	return text.Bytes(), nil
}

// Parse refuses a lock that it cannot read whole, because a value that is
// missed would be generated anew.
func Parse(name string, data []byte) (*Lock, error) {
	text, err := source.Text(name, data)
	if err != nil {
		return nil, damaged(err)
	}
	if bytes.Contains(text, []byte("<<<<<<< ")) && conflictMarkers.Match(text) {
		return nil, fmt.Errorf("%s %w. Take either side of it, as with `git checkout --ours -- %s`, commit the merge, and promote again: "+
			"that finds the other side's generated values in the merge's history", name, ErrConflict, phrase.ShellWord(name))
	}
	l, err := decode(text)
	if l.Format > Format {
		return nil, fmt.Errorf("%s has format %d, and this rendergate reads formats up to %d; upgrade rendergate", source.Place(name, text, "format:"), l.Format, Format)
	}
	if err != nil && len(bytes.TrimSpace(text)) > 0 {
		return nil, damaged(source.YAMLError(name, source.Document{Text: text, Line: 1}, err))
	}
	if problem := l.problem(); problem != "" {
		return nil, damaged(fmt.Errorf("%s: %s", name, problem))
	}
	return l, nil
}

func decode(text []byte) (*Lock, error) {
	summed, rest, _ := bytes.Cut(text, []byte("\n"+checksumKey))
	l := &Lock{Edited: source.Digest(text[:min(len(text), len(summed)+1)]) != string(bytes.TrimSpace(rest))}
	if !l.Edited {
		l.Source.Files, text = takeDigests(text, "source", "  files:\n")
		l.Files, text = takeDigests(text, "files", "")
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	return l, decoder.Decode(l)
}

func damaged(err error) error {
	return fmt.Errorf("the lock is damaged: %s. It holds the stage's generated values, so restore it from git history instead of deleting it", source.Problem(err))
}

func (l *Lock) problem() string {
	switch {
	case l.Format < 1 || l.Stage == "":
		return "it names no format or no stage"
	case l.Checksum == "":
		return "it is cut short"
	case !slices.Contains([]string{"", "kargo", "kustomize", "single"}, l.Layout) || settings.Strength(l.Secrets.Policy) < 0:
		return "its layout or its secrets policy is unknown"
	}
	for _, value := range l.Generated {
		if value.Release == "" || value.Key == "" || (value.Value == nil) == (value.Sealed == "") {
			return "a generated value is incomplete"
		}
	}
	if slices.ContainsFunc(l.Secrets.SealedSecrets, func(entry SealedSecret) bool { return entry.Name == "" || entry.Sealed == "" }) {
		return "the record of a SealedSecret is incomplete"
	}
	for _, set := range l.Carried.Sets {
		if set.Key == "" || (set.Value == nil) == (set.Sealed == "") {
			return "a carried value is incomplete"
		}
	}
	return ""
}

// Text is a string that is written so that it reads back exactly.
type Text string

// MarshalYAML keeps PEM readable, and quotes all else.
func (t Text) MarshalYAML() (any, error) {
	node := &yaml.Node{}
	node.SetString(string(t))
	if node.Tag == "!!str" && (!strings.HasPrefix(string(t), "-----BEGIN ") || strings.Contains(string(t), "\r")) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node, nil
}
