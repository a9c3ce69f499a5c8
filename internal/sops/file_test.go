package sops

import (
	"strings"
	"testing"

	"github.com/rendergate/rendergate/test/check"
)

const awkwardValues = `# At the top
password: ` + password + `
nested:
  # Above a key
  switch: yes
  port: 5432
  ratio: 0.25
  on: true
  digits: "0123"
  nothing: null
  empty: ""
  lines: |
    one
      two
  list:
    # In a list
    - a
    - {b: c}
note_unencrypted: in clear
`

// encryptedBySops gives the file as the real sops encrypts it, and as it decrypts it again.
func encryptedBySops(t *testing.T, owner party, kind, text string, flags ...string) (encrypted []byte, plain string) {
	t.Helper()
	types := []string{"--input-type", kind, "--output-type", kind}
	encrypted = check.Value(runSops(t, nil, text, append(append([]string{"-e", "--age", owner.public}, types...), flags...)...))(t)
	return encrypted, string(check.Value(runSops(t, []party{owner}, encrypted, append([]string{"-d"}, types...)...))(t))
}

func TestAFileDecryptsAsSopsDecryptsIt(t *testing.T) {
	owner := newParty(t)
	for _, test := range []struct {
		name, kind, text string
		flags            []string
		// secret are the values that were encrypted, but for switches and the names of objects.
		secret []string
	}{
		{"a.yaml", "yaml", awkwardValues, nil, []string{password, "yes", "5432", "0.25", "0123", "one\n  two\n", "a", "c"}},
		{"a.yaml", "yaml", awkwardValues, []string{"--encrypted-regex", "^port$", "--mac-only-encrypted"}, []string{"5432"}},
		{"a.yaml", "yaml", simpleSecret + "---\n" + simpleSecret, nil, []string{password, "administrator", password, "administrator"}},
		{"a.json", "json", `{"z": "<a> & \"b\"", "list": [1, 2.5, true, null], "map": {}, "data": "ä"}`, nil, []string{`<a> & "b"`, "1", "2.5", "ä"}},
		{"a.json", "json", `{"data": "alone"}`, nil, []string{"alone"}},
		{"a.env", "dotenv", "# First\nA=b=c\nEMPTY=\nLINES=one\\ntwo\nQUOTED=\"a b\"\n# Last\n", nil, []string{"b=c", "one\ntwo", `"a b"`}},
		{"a.bin", "binary", "any\x00bytes\xff\r\n", nil, []string{"any\x00bytes\xff\r\n"}},
	} {
		t.Run(test.kind+" "+strings.Join(test.flags, " "), func(t *testing.T) {
			t.Parallel()
			encrypted, want := encryptedBySops(t, owner, test.kind, test.text, test.flags...)
			check.Equal(t, "which is encrypted", []bool{IsEncryptedFile(encrypted), IsEncryptedFile([]byte(want))}, []bool{true, false})
			file := check.Value(keyringOf(owner).DecryptFile(test.name, encrypted))(t)
			check.Equal(t, "the text", file.Text, want)

			var secret []string
			changed := file.EachSecret(file.Text, func(value string) string {
				secret = append(secret, value)
				return value + "1"
			})
			check.Equal(t, "the secret values", secret, test.secret)
			check.Equal(t, "which matches", []bool{file.Matches(want), file.Matches(changed)}, []bool{true, false})

			_, err := keyringOf().DecryptFile(test.name, encrypted)
			wantError(t, err, ErrNoIdentity, "cannot decrypt "+test.name)
			_, err = keyringOf(owner).DecryptFile(test.name, []byte(strings.Replace(string(encrypted), "type:", "type:x", 2)))
			wantError(t, err, ErrTampered, test.name)
		})
	}
}

func TestStandInsShowNoCiphertextAndFollowIt(t *testing.T) {
	owner := newParty(t)
	first, _ := encryptedBySops(t, owner, "yaml", "text: a\nnumber: 1\nplain_unencrypted: b\n")
	second, _ := encryptedBySops(t, owner, "yaml", "text: a\n")
	text, other := check.Value(StandIn("a.yaml", first))(t).Text, check.Value(StandIn("a.yaml", second))(t).Text
	check.Contains(t, text, "text: standin", "plain_unencrypted: b")
	check.Lacks(t, text, "number", "ENC[", "sops", other)
}

func TestAnINIFileIsRefusedByName(t *testing.T) {
	owner := newParty(t)
	encrypted, _ := encryptedBySops(t, owner, "ini", "[db]\npassword = a\n")
	check.Equal(t, "it is encrypted", IsEncryptedFile(encrypted), true)
	_, err := keyringOf(owner).DecryptFile("a.ini", encrypted)
	check.Error(t, err, "INI", "--input-type binary")
}
