package lock

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/sealed"
	"github.com/rendergate/rendergate/internal/sops"
)

// Generated is a recorded value. Under a policy that encrypts, Sealed replaces Args, Value, PrivateKey and Places.
type Generated struct {
	Release    string   `yaml:"release"`
	Key        string   `yaml:"key"`
	Fields     []string `yaml:"fields,omitempty"`
	Idle       bool     `yaml:"idle,omitempty"`
	Secret     bool     `yaml:"secret,omitempty"`
	Args       string   `yaml:"args,omitempty"`
	Value      *Text    `yaml:"value,omitempty"`
	PrivateKey Text     `yaml:"privateKey,omitempty"`
	Places     []Place  `yaml:"places,omitempty"`
	Sealed     Text     `yaml:"sealed,omitempty"`
	// SecretKey is true if a range item in the key is secret. Sealed then has the whole key.
	SecretKey bool `yaml:"secretKey,omitempty"`
}

// Carried is what the promotion carried.
type Carried struct {
	ChartVersions []inputs.ChartVersion `yaml:"chartVersions,omitempty"`
	Images        []inputs.Image        `yaml:"images,omitempty"`
	Sets          []Set                 `yaml:"sets,omitempty"`
	// Beneath has, by flag, a digest of what the source said there when the flag was last given.
	Beneath map[string]string `yaml:"beneath,omitempty"`
}

// Set is a --set or --set-string. Sealed replaces a secret Value under a policy that encrypts.
type Set struct {
	Release string `yaml:"release,omitempty"`
	Key     string `yaml:"key"`
	// After is set if the key could be the tail of a password. Sealed then has the key too.
	After    string `yaml:"after,omitempty"`
	AsString bool   `yaml:"string,omitempty"`
	Secret   bool   `yaml:"secret,omitempty"`
	Value    *Text  `yaml:"value,omitempty"`
	Sealed   Text   `yaml:"sealed,omitempty"`
}

// IsSecret reports whether the value may not be shown or reused.
func (s Set) IsSecret() bool { return s.Secret || s.Sealed != "" }

// PublicCarried gives what was carried without the secret sets, and so needs no key.
func (l *Lock) PublicCarried() inputs.Carried {
	carried := inputs.Carried{ChartVersions: l.Carried.ChartVersions, Images: l.Carried.Images}
	for _, entry := range l.Carried.Sets {
		if !entry.IsSecret() {
			carried.Sets = append(carried.Sets, inputs.Set{Release: entry.Release, Key: entry.Key, AsString: entry.AsString, Value: string(*entry.Value)})
		}
	}
	return carried
}

// CarriedNames is Carried.Names for all that was carried. It needs no key either.
func (l *Lock) CarriedNames() []string {
	carried := inputs.Carried{ChartVersions: l.Carried.ChartVersions, Images: l.Carried.Images}
	for _, entry := range l.Carried.Sets {
		carried.Sets = append(carried.Sets, inputs.Set{Release: entry.Release, Key: entry.Key, AsString: entry.AsString, After: entry.After})
	}
	return carried.Names()
}

// sealedKey stands in Set.Key for one that is sealed.
const sealedKey = "(sealed)"

// Contents are a lock's values in clear.
type Contents struct {
	Carried   inputs.Carried
	Generated []generated.Value
	// SecretSets are those of the carried sets whose values are secret.
	SecretSets []inputs.Set
	Proofs     []sealed.Proof

	// sealed maps plain text to its ciphertext for recipients, so that it can stay the same.
	sealed     map[string]Text
	recipients []string
}

// sealedValue is the plain text of Sealed. Of ties it to its entry, so that
// ciphertext cannot be moved to another.
type sealedValue struct {
	Of         string  `json:"of"`
	Key        string  `json:"key,omitempty"`
	Args       string  `json:"args,omitempty"`
	Value      []byte  `json:"value"`
	PrivateKey string  `json:"privateKey,omitempty"`
	Places     []Place `json:"places,omitempty"`
	Seed       []byte  `json:"seed,omitempty"`
}

// Open decrypts what is sealed. A nil lock holds nothing.
func (l *Lock) Open(keyring *sops.Keyring) (Contents, error) {
	contents, err := l.OpenCarried(keyring)
	if l == nil || err != nil {
		return contents, err
	}
	for _, entry := range l.Generated {
		value, err := contents.openGenerated(keyring, entry)
		if err != nil {
			return contents, err
		}
		contents.Generated = append(contents.Generated, value)
	}
	contents.Proofs, err = contents.openProofs(keyring, l.Secrets.SealedSecrets)
	return contents, err
}

// OpenMissingFrom gives the generated values that a later lock, which may be nil, does
// not list for the same fields. One that cannot be decrypted comes without its text.
func (l *Lock) OpenMissingFrom(later *Lock, keyring *sops.Keyring) []generated.Value {
	identity := func(entry Generated) string { return fmt.Sprint(entry.Release, entry.Key, entry.Fields) }
	listed := map[string]bool{}
	if later != nil {
		for _, entry := range later.Generated {
			listed[identity(entry)] = true
		}
	}
	var values []generated.Value
	contents := Contents{sealed: map[string]Text{}}
	for _, entry := range l.Generated {
		if !listed[identity(entry)] {
			value, _ := contents.openGenerated(keyring, entry)
			values = append(values, value)
		}
	}
	return values
}

// openGenerated gives what the entry has in clear beside an error.
func (c *Contents) openGenerated(keyring *sops.Keyring, entry Generated) (generated.Value, error) {
	value := generated.Value{
		ID:     generated.ID{Release: entry.Release, Key: entry.Key},
		Fields: entry.Fields, Idle: entry.Idle, Secret: entry.Secret || entry.Sealed != "", SecretKey: entry.SecretKey,
	}
	plain, err := c.open(keyring, value.String(), entry.Sealed, entry.Value)
	if entry.Sealed == "" {
		plain.Args, plain.PrivateKey, plain.Places = entry.Args, string(entry.PrivateKey), entry.Places
	}
	value.Key, value.Args = cmp.Or(plain.Key, entry.Key), plain.Args
	value.Text, value.PrivateKey = string(plain.Value), plain.PrivateKey
	value.Places = readPlaces(plain.Places, value)
	return value, err
}

// OpenCarried is Open without the generated values. On an error it still gives
// every set, with an empty value for those that it could not open.
func (l *Lock) OpenCarried(keyring *sops.Keyring) (Contents, error) {
	if l == nil {
		return Contents{}, nil
	}
	contents := Contents{sealed: map[string]Text{}, recipients: l.Secrets.Recipients}
	contents.Carried = inputs.Carried{ChartVersions: l.Carried.ChartVersions, Images: l.Carried.Images}
	var firstErr error
	for _, entry := range l.Carried.Sets {
		set := inputs.Set{Release: entry.Release, Key: entry.Key, AsString: entry.AsString, After: entry.After}
		plain, err := contents.open(keyring, set.String(), entry.Sealed, entry.Value)
		firstErr = cmp.Or(firstErr, err)
		set.Key, set.Value = cmp.Or(plain.Key, entry.Key), string(plain.Value)
		contents.Carried.Sets = append(contents.Carried.Sets, set)
		if entry.IsSecret() {
			contents.SecretSets = append(contents.SecretSets, set)
		}
	}
	return contents, firstErr
}

// OpenCarriedOrStandIns is OpenCarried for a render that is only shown. The warnings name the sets that it could not open.
func (l *Lock) OpenCarriedOrStandIns(keyring *sops.Keyring) (contents Contents, warnings []string) {
	contents, unopened := l.OpenCarried(keyring)
	for i, secret := range contents.SecretSets {
		if unopened != nil && secret.Value == "" {
			contents.SecretSets[i].Value = "stand-in-for-an-encrypted-value"
			contents.Carried.Sets[slices.Index(contents.Carried.Sets, secret)] = contents.SecretSets[i]
			warnings = append(warnings, fmt.Sprintf("the value of %s is encrypted, so a stand-in is used", secret))
		}
	}
	return contents, warnings
}

func (c *Contents) open(keyring *sops.Keyring, name string, sealed Text, inClear *Text) (sealedValue, error) {
	if sealed == "" {
		return sealedValue{Value: []byte(*inClear)}, nil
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
	s := sealer{recipients: recipients}
	if slices.Equal(previous.recipients, recipients.Strings()) {
		s.known = previous.sealed
	}
	l.Carried, l.Generated = Carried{ChartVersions: contents.Carried.ChartVersions, Images: contents.Carried.Images}, nil
	for _, set := range contents.Carried.Sets {
		entry, err := s.set(set, slices.ContainsFunc(contents.SecretSets, set.Same))
		if err != nil {
			return err
		}
		l.Carried.Sets = append(l.Carried.Sets, entry)
	}
	for _, value := range contents.Generated {
		entry, err := s.generated(value)
		if err != nil {
			return err
		}
		l.Generated = append(l.Generated, entry)
	}
	var err error
	l.Secrets.SealedSecrets, err = s.proofs(contents.Proofs)
	return err
}

type sealer struct {
	recipients sops.Recipients
	// known maps plain text to ciphertext for these recipients.
	known map[string]Text
}

func (s sealer) set(set inputs.Set, secret bool) (Set, error) {
	entry := Set{Release: set.Release, Key: set.Key, AsString: set.AsString, Secret: secret}
	if secret {
		entry.After = set.After
	}
	if !secret || len(s.recipients) == 0 {
		entry.Value = new(Text(set.Value))
		return entry, nil
	}
	plain := sealedValue{Of: set.String(), Value: []byte(set.Value)}
	if set.After != "" {
		entry.Key, plain.Key = sealedKey, set.Key
	}
	var err error
	entry.Sealed, err = s.seal(plain)
	return entry, err
}

func (s sealer) generated(value generated.Value) (Generated, error) {
	entry := Generated{Release: value.Release, Key: value.Key, Fields: value.Fields, Idle: value.Idle, Secret: value.Secret, SecretKey: value.SecretKey}
	if !value.Secret || len(s.recipients) == 0 {
		entry.Args, entry.Value, entry.PrivateKey, entry.Places = value.Args, new(Text(value.Text)), Text(value.PrivateKey), writePlaces(value)
		return entry, nil
	}
	plain := sealedValue{Of: value.String(), Args: value.Args, Value: []byte(value.Text), PrivateKey: value.PrivateKey, Places: writePlaces(value)}
	if value.SecretKey {
		entry.Key, plain.Key = value.ShownKey(), value.Key
	}
	var err error
	entry.Sealed, err = s.seal(plain)
	return entry, err
}

func (s sealer) seal(value sealedValue) (Text, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	if sealed, known := s.known[string(plain)]; known {
		return sealed, nil
	}
	sealed, err := sops.Seal(plain, s.recipients)
	return Text(sealed), err
}
