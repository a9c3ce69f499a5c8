package lock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/sops"
)

// Generated is a recorded value. Sealed replaces Args, Value and PrivateKey under the sops policy.
type Generated struct {
	Release    string   `yaml:"release"`
	Key        string   `yaml:"key"`
	Fields     []string `yaml:"fields,omitempty"`
	Idle       bool     `yaml:"idle,omitempty"`
	Secret     bool     `yaml:"secret,omitempty"`
	Args       string   `yaml:"args,omitempty"`
	Value      *Text    `yaml:"value,omitempty"`
	PrivateKey Text     `yaml:"privateKey,omitempty"`
	Sealed     Text     `yaml:"sealed,omitempty"`
	// SecretKey is true if a range item in the key is secret. Sealed then has the whole key.
	SecretKey bool `yaml:"secretKey,omitempty"`
}

// Carried is what the promotion carried.
type Carried struct {
	ChartVersions []inputs.ChartVersion `yaml:"chartVersions,omitempty"`
	Images        []inputs.Image        `yaml:"images,omitempty"`
	Sets          []Set                 `yaml:"sets,omitempty"`
}

// Set is a --set or --set-string. Sealed replaces a secret Value under the sops policy.
type Set struct {
	Release  string `yaml:"release,omitempty"`
	Key      string `yaml:"key"`
	AsString bool   `yaml:"string,omitempty"`
	Secret   bool   `yaml:"secret,omitempty"`
	Value    *Text  `yaml:"value,omitempty"`
	Sealed   Text   `yaml:"sealed,omitempty"`
}

// Contents are a lock's values in clear.
type Contents struct {
	Carried   inputs.Carried
	Generated []generated.Value
	// SecretSets names the sets whose values are secret material.
	SecretSets []string

	// sealed maps plain text to its ciphertext for recipients, so that it can stay the same.
	sealed     map[string]Text
	recipients []string
}

// sealedValue is the plain text of Sealed. Of ties it to its entry, so that
// ciphertext cannot be moved to another.
type sealedValue struct {
	Of         string `json:"of"`
	Key        string `json:"key,omitempty"`
	Args       string `json:"args,omitempty"`
	Value      []byte `json:"value"`
	PrivateKey string `json:"privateKey,omitempty"`
}

// Open decrypts what is sealed. A nil lock holds nothing.
func (l *Lock) Open(keyring *sops.Keyring) (Contents, error) {
	contents, err := l.OpenCarried(keyring)
	if l == nil || err != nil {
		return contents, err
	}
	for _, entry := range l.Generated {
		value := generated.Value{
			ID:     generated.ID{Release: entry.Release, Key: entry.Key},
			Fields: entry.Fields, Idle: entry.Idle || l.Edited, Secret: entry.Secret || entry.Sealed != "", SecretKey: entry.SecretKey,
		}
		plain, err := contents.open(keyring, value.String(), entry.Sealed, entry.Value)
		if err != nil {
			return contents, err
		}
		if entry.Sealed == "" {
			plain.Args, plain.PrivateKey = entry.Args, string(entry.PrivateKey)
		}
		value.Key, value.Args, value.Text, value.PrivateKey = cmp.Or(plain.Key, entry.Key), plain.Args, string(plain.Value), plain.PrivateKey
		contents.Generated = append(contents.Generated, value)
	}
	return contents, nil
}

// OpenCarried is Open without the generated values. On an error it still gives
// every set, with an empty value for those that it could not open.
func (l *Lock) OpenCarried(keyring *sops.Keyring) (contents Contents, err error) {
	if l == nil {
		return contents, nil
	}
	contents = Contents{sealed: map[string]Text{}, recipients: l.Secrets.Recipients}
	contents.Carried = inputs.Carried{ChartVersions: l.Carried.ChartVersions, Images: l.Carried.Images}
	for _, entry := range l.Carried.Sets {
		set := inputs.Set{Release: entry.Release, Key: entry.Key, AsString: entry.AsString}
		plain, failure := contents.open(keyring, set.String(), entry.Sealed, entry.Value)
		if set.Value = string(plain.Value); err == nil {
			err = failure
		}
		contents.Carried.Sets = append(contents.Carried.Sets, set)
		if entry.Secret || entry.Sealed != "" {
			contents.SecretSets = append(contents.SecretSets, set.String())
		}
	}
	return contents, err
}

func (c *Contents) open(keyring *sops.Keyring, name string, sealed Text, clear *Text) (sealedValue, error) {
	if sealed == "" {
		return sealedValue{Value: []byte(*clear)}, nil
	}
	var value sealedValue
	plain, err := keyring.Open(string(sealed))
	if err == nil && (json.Unmarshal(plain, &value) != nil || value.Of != name) {
		err = sops.ErrTampered
	}
	if err != nil {
		return sealedValue{}, fmt.Errorf("cannot open %s in %s: %w", name, FileName, err)
	}
	c.sealed[string(plain)] = sealed
	return value, nil
}

// Store puts contents into the lock, with what is secret sealed if there are
// recipients. Ciphertext from previous is kept where it still fits.
func (l *Lock) Store(contents, previous Contents, recipients sops.Recipients) error {
	seal := func(secret bool, value sealedValue) (Text, *Text, error) {
		if !secret || len(recipients) == 0 {
			return "", new(Text(value.Value)), nil
		}
		plain, err := json.Marshal(value)
		if err != nil {
			return "", nil, err
		}
		if sealed, known := previous.sealed[string(plain)]; known && slices.Equal(previous.recipients, recipients.Strings()) {
			return sealed, nil, nil
		}
		sealed, err := sops.Seal(plain, recipients)
		return Text(sealed), nil, err
	}
	l.Carried, l.Generated = Carried{ChartVersions: contents.Carried.ChartVersions, Images: contents.Carried.Images}, nil
	var err error
	for _, set := range contents.Carried.Sets {
		entry := Set{Release: set.Release, Key: set.Key, AsString: set.AsString, Secret: slices.Contains(contents.SecretSets, set.String())}
		if entry.Sealed, entry.Value, err = seal(entry.Secret, sealedValue{Of: set.String(), Value: []byte(set.Value)}); err != nil {
			return err
		}
		l.Carried.Sets = append(l.Carried.Sets, entry)
	}
	for _, value := range contents.Generated {
		entry := Generated{Release: value.Release, Key: value.Key, Fields: value.Fields, Idle: value.Idle, Secret: value.Secret, SecretKey: value.SecretKey}
		plain := sealedValue{Of: value.String(), Args: value.Args, Value: []byte(value.Text), PrivateKey: value.PrivateKey}
		if value.SecretKey && len(recipients) > 0 {
			entry.Key, plain.Key = value.ShownKey(), value.Key
		}
		if entry.Sealed, entry.Value, err = seal(value.Secret, plain); err != nil {
			return err
		}
		if entry.Sealed == "" {
			entry.Args, entry.PrivateKey = value.Args, Text(value.PrivateKey)
		}
		l.Generated = append(l.Generated, entry)
	}
	return nil
}
