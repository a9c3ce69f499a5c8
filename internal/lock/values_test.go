package lock

import (
	"errors"
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/generated"
	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func newKey(t *testing.T) (sops.Recipients, *sops.Keyring) {
	identity := check.Value(age.GenerateX25519Identity())(t)
	recipients := check.Value(sops.ParseRecipients([]string{identity.Recipient().String()}))(t)
	return recipients, sops.NewKeyring(gitserver.Getenv(map[string]string{"SOPS_AGE_KEY": identity.String()}))
}

// someContents has "hush" in each text that is secret, and in no other.
func someContents() Contents {
	secretSets := []inputs.Set{{Key: "password", Value: "hush-head"}, {Key: "hushtail", Value: "=", After: "password"}}
	return Contents{
		Carried:    inputs.Carried{Sets: append([]inputs.Set{{Key: "tier", Value: "007", AsString: true}}, secretSets...)},
		SecretSets: secretSets,
		Generated: []generated.Value{
			{ID: generated.ID{Release: "web", Key: "a/name/randAlpha(5)"}, Text: "plain", Fields: []string{"Job web metadata.name"}},
			{
				ID: generated.ID{Release: "web", Key: "a/password/randBytes(9)"}, Text: "hush-whole", Secret: true,
				Places: []generated.Place{
					{Field: "Secret db data.a", Text: "hush-whole", Password: true},
					{Field: "Secret db data.b", Owner: "hush-owner", Text: "hush-\xff-cut", Password: true, Idle: true},
					{Field: "Secret db data.unknown"},
				},
			},
			{
				ID: generated.ID{Release: "web", Key: "a/[hush-item]/genCA", Args: "hush-args"}, Text: "hush-cert", PrivateKey: "hush-key", Secret: true, SecretKey: true,
				Places: []generated.Place{{Field: "Secret tls data.key", Text: "hush-key", Password: true}},
			},
		},
	}
}

// stored gives a lock with the contents as it reads back, and its text.
func stored(t *testing.T, contents, previous Contents, recipients sops.Recipients) (*Lock, string) {
	l := &Lock{Format: Format, Stage: "prod", Secrets: Secrets{Policy: "sops", Recipients: recipients.Strings()}}
	check.NoError(t, l.Store(contents, previous, recipients))
	text := string(check.Value(l.Marshal())(t))
	return parsed(t, text), text
}

func TestWhatIsStoredOpensAsItWas(t *testing.T) {
	recipients, keyring := newKey(t)
	for name, recipients := range map[string]sops.Recipients{"in clear": nil, "sealed": recipients} {
		l, _ := stored(t, someContents(), Contents{}, recipients)
		opened := check.Value(l.Open(keyring))(t)
		opened.sealed, opened.recipients = nil, nil
		check.Equal(t, name, opened, someContents())
	}
}

func TestWithRecipientsNothingSecretIsInClear(t *testing.T) {
	recipients, _ := newKey(t)
	_, text := stored(t, someContents(), Contents{}, recipients)
	check.Lacks(t, text, "hush-", "hushtail")
	check.Contains(t, text, `"plain"`, `"007"`, "a/[*]/genCA")
}

func TestCiphertextStaysWhileTheValueAndTheRecipientsDo(t *testing.T) {
	recipients, keyring := newKey(t)
	first, text := stored(t, someContents(), Contents{}, recipients)
	previous := check.Value(first.Open(keyring))(t)
	_, again := stored(t, someContents(), previous, recipients)
	check.Equal(t, "the lock", again, text)

	changed := someContents()
	changed.Generated[1].Text = "hush-other"
	next, _ := stored(t, changed, previous, recipients)
	check.Equal(t, "kept", []bool{next.Generated[1].Sealed == first.Generated[1].Sealed, next.Generated[2].Sealed == first.Generated[2].Sealed}, []bool{false, true})

	others, theirKeyring := newKey(t)
	handedOver, _ := stored(t, someContents(), previous, others)
	check.Value(handedOver.Open(theirKeyring))(t)
}

func TestCiphertextCannotBeMovedToAnotherEntry(t *testing.T) {
	recipients, keyring := newKey(t)
	for name, move := range map[string]func(*Lock){
		"between values": func(l *Lock) { l.Generated[1].Sealed = l.Generated[2].Sealed },
		"to a set":       func(l *Lock) { l.Carried.Sets[1].Sealed = l.Generated[1].Sealed },
	} {
		l, _ := stored(t, someContents(), Contents{}, recipients)
		move(l)
		_, err := l.Open(keyring)
		check.Equal(t, name+" is tampering", errors.Is(err, sops.ErrTampered), true)
	}
}

func TestAnEarlierLockGivesTheValuesThatALaterOneLacks(t *testing.T) {
	recipients, keyring := newKey(t)
	_, wrongKeyring := newKey(t)
	earlier, _ := stored(t, someContents(), Contents{}, recipients)
	moved := someContents()
	moved.Generated[0].Fields = []string{"Job other metadata.name"}
	fewer := someContents()
	fewer.Generated = fewer.Generated[:2]
	lockOf := func(contents Contents) *Lock {
		l, _ := stored(t, contents, Contents{}, recipients)
		return l
	}
	for name, c := range map[string]struct {
		later   *Lock
		keyring *sops.Keyring
		want    []string
	}{
		"the same":         {earlier, keyring, nil},
		"no lock":          {nil, keyring, []string{"plain", "hush-whole", "hush-cert"}},
		"one has gone":     {lockOf(fewer), keyring, []string{"hush-cert"}},
		"in another field": {lockOf(moved), keyring, []string{"plain"}},
		"with no key":      {nil, wrongKeyring, []string{"plain", "", ""}},
	} {
		var texts []string
		for _, value := range earlier.OpenMissingFrom(c.later, c.keyring) {
			texts = append(texts, value.Text)
		}
		check.Equal(t, name, texts, c.want)
	}
}
