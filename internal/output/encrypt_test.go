package output

import (
	"testing"

	"filippo.io/age"

	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

func TestASecretIsStoredAsThePolicyAsks(t *testing.T) {
	identity, stranger := check.Value(age.GenerateX25519Identity())(t), check.Value(age.GenerateX25519Identity())(t)
	keyring := sops.NewKeyring(gitserver.Getenv(map[string]string{"SOPS_AGE_KEY": identity.String()}))
	rendered := check.Value(object.Parse("render", []byte("apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n")))(t)
	id := rendered[0].ID
	encryptedFor := func(key *age.X25519Identity) Encryption {
		return Encryption{Recipients: check.Value(sops.ParseRecipients([]string{key.Recipient().String()}))(t), Wanted: map[object.ID]bool{id: true}}
	}
	ours, theirs, inClear := encryptedFor(identity), encryptedFor(stranger), Encryption{}
	store := func(over string, encryption Encryption, ownFolder bool) string {
		reader := NewReader(folderWith(t, files{"web.yaml": over}), Kargo, keyring)
		return string(check.Value(reader.Encrypt(rendered, encryption, ownFolder))(t).Objects[0].YAML)
	}
	plain, encrypted := store("", inClear, true), store("", ours, true)
	check.Contains(t, plain, "hunter2")
	check.Lacks(t, encrypted, "hunter2")
	check.Equal(t, "the ciphertext stays", store(encrypted, ours, true) == encrypted, true)
	check.Equal(t, "it stays in an adopted folder", store(encrypted, ours, false) == encrypted, false)

	for name, c := range map[string]struct {
		committed string
		policy    Encryption
		want      Mismatch
	}{
		"encrypted as asked":    {encrypted, ours, ""},
		"in clear as asked":     {plain, inClear, ""},
		"in clear":              {plain, ours, NotEncrypted},
		"for another recipient": {encrypted, theirs, ForOtherRecipients},
		"encrypted unasked":     {encrypted, inClear, NeedlessEncryption},
	} {
		reader := NewReader(folderWith(t, files{"web.yaml": c.committed}), Kargo, keyring)
		check.Equal(t, name, check.Value(reader.Mismatches(rendered, c.policy))(t)[id], c.want)
		for _, render := range [][]*object.Object{rendered, nil} {
			opened := check.Value(reader.AllInClear(render))(t)[0]
			check.Equal(t, name+", opened", object.Text(opened.Fields(), "stringData", "password"), "hunter2")
		}
	}

	rendered = check.Value(object.Parse("render", []byte("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a.env: 'sops_mac=ENC[AES256_GCM,data:a]'}}")))(t)
	reader := NewReader(folderWith(t, files{"web.yaml": store("", ours, true)}), Kargo, keyring)
	check.Equal(t, "a SOPS file that was encrypted again", check.Value(reader.Mismatches(rendered, inClear))(t)[id], encryptedTwice)
}
