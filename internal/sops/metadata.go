package sops

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

const blockKey = "sops"

// metadata is the sops block.
type metadata struct {
	keyGroup
	KeyGroups       []keyGroup `json:"key_groups"`
	ShamirThreshold int        `json:"shamir_threshold"`

	LastModified     string `json:"lastmodified"`
	MAC              string `json:"mac"`
	MACOnlyEncrypted bool   `json:"mac_only_encrypted"`

	EncryptedRegex          string `json:"encrypted_regex"`
	UnencryptedRegex        string `json:"unencrypted_regex"`
	EncryptedSuffix         string `json:"encrypted_suffix"`
	UnencryptedSuffix       string `json:"unencrypted_suffix"`
	EncryptedCommentRegex   string `json:"encrypted_comment_regex"`
	UnencryptedCommentRegex string `json:"unencrypted_comment_regex"`
}

type keyGroup struct {
	Age []wrappedKey `json:"age"`

	PGP    []any `json:"pgp"`
	AWS    []any `json:"kms"`
	Google []any `json:"gcp_kms"`
	Azure  []any `json:"azure_kv"`
	Vault  []any `json:"hc_vault"`
}

// otherKeys names the kinds of key that the groups have besides age.
func (m *metadata) otherKeys() string {
	var kinds []string
	for _, g := range m.groups() {
		for kind, keys := range map[string][]any{"PGP": g.PGP, "AWS KMS": g.AWS, "Google Cloud KMS": g.Google, "Azure Key Vault": g.Azure, "Vault": g.Vault} {
			if len(keys) > 0 {
				kinds = append(kinds, kind)
			}
		}
	}
	slices.Sort(kinds)
	return cmp.Or(strings.Join(slices.Compact(kinds), ", "), "of an unknown kind")
}

// wrappedKey is the data key, or one group's share of it, sealed for one recipient.
type wrappedKey struct {
	Recipient string `json:"recipient"`
	Enc       string `json:"enc"`
}

// IsEncrypted reports whether the object has a sops block with a MAC, which is
// how Flux tells. It decodes only objects whose text has both words.
func IsEncrypted(o *object.Object) bool {
	return bytes.Contains(o.YAML, []byte(blockKey)) && bytes.Contains(o.YAML, []byte("mac")) &&
		object.Text(o.Fields(), blockKey, "mac") != ""
}

// RecipientsOf gives the age recipients that the sops block names, sorted.
func RecipientsOf(o *object.Object) []string {
	m, err := metadataOf(o)
	if err != nil {
		return nil
	}
	return m.recipients()
}

// IsEncryptedFor reports whether the sops block is one that Encrypt would write
// for these recipients: all of data and stringData, and no other key, group or
// rule. It needs no identity, and does not check the values or the MAC.
func IsEncryptedFor(o *object.Object, to Recipients) bool {
	m, err := metadataOf(o)
	if err != nil || m.EncryptedRegex != secretFields || !slices.Equal(m.recipients(), to.Strings()) {
		return false
	}
	for key, value := range object.Map(o.Fields(), blockKey) {
		// Older versions of sops write an empty list for each unused kind of key.
		if list, isList := value.([]any); value == nil || isList && len(list) == 0 {
			continue
		}
		if !slices.Contains([]string{"age", "encrypted_regex", "lastmodified", "mac", "version"}, key) {
			return false
		}
	}
	return true
}

func metadataOf(o *object.Object) (*metadata, error) {
	if !IsEncrypted(o) {
		return nil, tampered("it has no sops block with a mac")
	}
	var m metadata
	text, err := json.Marshal(o.Fields()[blockKey])
	if err != nil || json.Unmarshal(text, &m) != nil {
		return nil, tampered("a field of its sops block has the wrong type")
	}
	return &m, nil
}

func (m *metadata) groups() []keyGroup {
	if len(m.Age) > 0 || len(m.KeyGroups) == 0 {
		return []keyGroup{m.keyGroup}
	}
	return m.KeyGroups
}

func (m *metadata) recipients() []string {
	var names []string
	for _, group := range m.groups() {
		for _, key := range group.Age {
			names = append(names, key.Recipient)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// rule says whether a value is encrypted, given the map keys that lead to it.
type rule func(keys []string, value any) bool

func (m *metadata) rule() (rule, error) {
	set := []string{m.EncryptedRegex, m.UnencryptedRegex, m.EncryptedSuffix, m.UnencryptedSuffix,
		m.EncryptedCommentRegex, m.UnencryptedCommentRegex}
	if len(slices.DeleteFunc(set, func(s string) bool { return s == "" })) > 1 {
		return nil, tampered("its sops block has more than one rule for what is encrypted")
	}
	if m.EncryptedCommentRegex != "" || m.UnencryptedCommentRegex != "" {
		// Kustomize drops the comments that these rules go by. The value's form is left.
		return func(_ []string, value any) bool {
			text, _ := value.(string)
			return strings.HasPrefix(text, valuePrefix)
		}, nil
	}
	suffix := cmp.Or(m.EncryptedSuffix, m.UnencryptedSuffix, "_unencrypted")
	pattern, err := regexp.Compile(cmp.Or(m.EncryptedRegex, m.UnencryptedRegex, regexp.QuoteMeta(suffix)+"$"))
	if err != nil {
		return nil, tampered("its sops block has a regular expression that is not valid")
	}
	matchEncrypts := m.EncryptedRegex != "" || m.EncryptedSuffix != ""
	return func(keys []string, _ any) bool {
		return slices.ContainsFunc(keys, pattern.MatchString) == matchEncrypts
	}, nil
}

// dataKey unwraps the data key, from shares if there are several key groups.
func (m *metadata) dataKey(ids *identities) (dataKey, error) {
	groups := m.groups()
	var shares [][]byte
	var locked metadata
	for _, group := range groups {
		share, err := group.unwrap(ids)
		switch {
		case err != nil:
			return dataKey{}, err
		case share == nil:
			locked.KeyGroups = append(locked.KeyGroups, group)
		default:
			shares = append(shares, share)
		}
	}
	needed := len(groups)
	if needed > 1 && m.ShamirThreshold > 1 {
		needed = min(needed, m.ShamirThreshold)
	}
	switch wanted := locked.recipients(); {
	case len(shares) < needed && len(wanted) == 0:
		return dataKey{}, fmt.Errorf("%w: it needs a key that is not an age key (%s); add an age recipient with `sops updatekeys`", ErrWrongIdentity, locked.otherKeys())
	case len(shares) < needed && len(groups) > 1:
		return dataKey{}, ids.noneFits(fmt.Sprintf("a recipient in each of %d key groups; still locked: %s", needed, listKeys(wanted)))
	case len(shares) < needed:
		return dataKey{}, ids.noneFits(strings.ReplaceAll(listKeys(wanted), ", ", " or "))
	case len(groups) > 1:
		return newDataKey(combineShares(shares))
	}
	return newDataKey(shares[0])
}

// unwrap gives nil if no identity is among the group's recipients.
func (g keyGroup) unwrap(ids *identities) (share []byte, err error) {
	for _, key := range g.Age {
		intact := isAgeFile(key.Enc)
		if id, held := ids.byRecipient[key.Recipient]; held {
			share, err = unseal(key.Enc, id)
			intact = err == nil
		}
		if !intact {
			return nil, tampered("the data key for " + listKeys([]string{key.Recipient}) + " does not decrypt")
		}
	}
	return share, nil
}
