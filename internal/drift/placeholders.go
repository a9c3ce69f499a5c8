package drift

import (
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
)

const variableSyntax = `\$\{[_a-zA-Z][^}\n]*\}`

var (
	ciphertext        = regexp.MustCompile(`^ENC\[[^\]]*\]$`)
	secretPlaceholder = regexp.MustCompile(object.PlaceholderSyntax)
	anyPlaceholder    = regexp.MustCompile(object.PlaceholderSyntax + `|` + variableSyntax)
	// With a path in an annotation, the Argo CD Vault plugin replaces any <key>.
	shortPlaceholder = regexp.MustCompile(object.PlaceholderSyntax + `|<[\w./-]+(?: *\|[^>\n]*)?>`)
)

func hasPlaceholder(text string) bool {
	// Most text has none, and CRDs have megabytes of it.
	mayHave := strings.Contains(text, "${") || strings.Contains(text, "<path:") || strings.Contains(text, "vault:") || strings.HasPrefix(text, "ref+")
	return mayHave && anyPlaceholder.MatchString(text)
}

// resolver gives the values that are filled in at apply time their live ones,
// so that the rest of the object can be compared.
type resolver struct {
	*subject
	encrypted, shortForm bool
	keyring              *sops.Keyring
	omissions            []Omission
}

func (s *subject) resolvePlaceholders(keyring *sops.Keyring) []Omission {
	r := resolver{
		subject:   s,
		keyring:   keyring,
		encrypted: object.Get(s.committed, "sops", "mac") != nil,
		shortForm: object.Get(s.committed, "metadata", "annotations", "avp.kubernetes.io/path") != nil,
	}
	if r.encrypted {
		delete(s.committed, "sops")
	}
	r.resolve(make(diff.Path, 0, 64), s.committed, s.live)
	slices.SortFunc(r.omissions, func(a, b Omission) int { return strings.Compare(a.Path, b.Path) })
	return r.omissions
}

// resolve works in place, and reuses path's array.
func (r *resolver) resolve(path diff.Path, committed, live any) any {
	switch committed := committed.(type) {
	case map[string]any:
		for key, value := range committed {
			if committed[key] = r.resolve(append(path, diff.Step{Key: key}), value, asMap(live)[key]); committed[key] == nil {
				delete(committed, key)
			}
		}
	case []any:
		key := diff.ListKey(committed)
		for i, item := range committed {
			step := diff.Step{IsItem: true, Index: i, MatchKey: key, MatchValue: asMap(item)[key]}
			if resolved := r.resolve(append(path, step), item, r.liveItem(step, item, live)); resolved != nil {
				committed[i] = resolved
			}
		}
	case string:
		return r.resolveText(path, committed, live)
	}
	return committed
}

func (r *resolver) liveItem(step diff.Step, committed, live any) any {
	items, _ := live.([]any)
	if text, isText := committed.(string); isText && hasPlaceholder(text) {
		// An inserted argument moves the others along.
		for offset := range items {
			if item := items[(step.Index+offset)%len(items)]; fits(anyPlaceholder, text, fmt.Sprint(item)) {
				return item
			}
		}
	}
	if name, isText := step.MatchValue.(string); isText && (hasPlaceholder(name) || ciphertext.MatchString(name)) {
		step.MatchKey = ""
	}
	return stepInto(live, step)
}

func (r *resolver) resolveText(path diff.Path, committed string, live any) any {
	isData := r.isSecretData(path)
	text := committed
	if isData {
		text = decoded(committed)
	}
	if isData && sops.IsEncryptedFile([]byte(text)) {
		return r.resolveFile(path, committed, live)
	}
	pattern, reason := r.placeholderIn(text)
	if pattern == nil {
		return committed
	}
	liveText := fmt.Sprint(live)
	if isData {
		liveText = decoded(liveText)
	}
	isVariable := reason == byVariable
	if isVariable && isData && r.sealed {
		return committed // Flux sees only its ciphertext, and so fills nothing in.
	}
	// Flux turns $${name} into ${name}.
	if isVariable && (liveText == text || liveText == strings.ReplaceAll(text, "$${", "${")) {
		return live
	}
	if isVariable && isScript(text, liveText) {
		return committed
	}
	if live == nil && isData {
		return base64.StdEncoding.EncodeToString([]byte(text)) // The key is gone, whatever it held.
	}
	if live == nil && pattern.ReplaceAllString(text, "") != "" {
		return committed // It cannot have been filled in with nothing.
	}
	r.secrets = append(r.secrets, slices.Clone(path))
	if live != nil && (!fits(pattern, text, liveText) || isVariable && r.placeOf(path).author().isEditor()) {
		return committed
	}
	r.omissions = append(r.omissions, r.omit(path, reason)...)
	return live
}

// resolveFile is for a key of a Secret that holds a whole encrypted file, which Flux decrypts as it applies.
func (r *resolver) resolveFile(path diff.Path, committed string, live any) any {
	liveText := decoded(fmt.Sprint(live))
	if live == nil || sops.IsEncryptedFile([]byte(liveText)) {
		return committed
	}
	if r.keyring != nil {
		file, err := r.keyring.DecryptFile(path[len(path)-1].Key, []byte(decoded(committed)))
		if err == nil && file.Matches(liveText) {
			return live
		}
		if err == nil || errors.Is(err, sops.ErrTampered) {
			return committed
		}
	}
	r.omissions = append(r.omissions, r.omit(path, byCiphertext)...)
	return live
}

const byCiphertext = "it is encrypted, and no identity opens it"

const byVariable = "it holds a variable that is filled in when it is applied"

func (r *resolver) placeholderIn(text string) (pattern *regexp.Regexp, reason string) {
	const bySecretManager = "a secret manager fills it in"
	switch {
	case (r.encrypted || r.sealed) && ciphertext.MatchString(text):
		return ciphertext, byCiphertext
	case r.shortForm && shortPlaceholder.MatchString(text):
		return shortPlaceholder, bySecretManager
	case !hasPlaceholder(text):
		return nil, ""
	case secretPlaceholder.MatchString(text):
		return anyPlaceholder, bySecretManager
	}
	return anyPlaceholder, byVariable
}

// isScript reports whether the variables are plain text, as a shell script's
// ${HOME} is: had they been filled in, none would be left in the cluster.
func isScript(committed, live string) bool {
	return slices.ContainsFunc(anyPlaceholder.FindAllString(committed, -1), func(variable string) bool {
		return strings.Contains(live, variable) && !strings.Contains(committed, "$"+variable)
	})
}

// fits reports whether live is the committed text with its placeholders filled in.
func fits(placeholder *regexp.Regexp, committed, live string) bool {
	parts := placeholder.Split(committed, -1)
	last := len(parts) - 1
	for i := range last {
		parts[i] = strings.TrimSuffix(parts[i], "$")
	}
	rest, found := strings.CutPrefix(live, parts[0])
	for i := 1; found && i < last; i++ {
		_, rest, found = strings.Cut(rest, parts[i])
	}
	return found && strings.HasSuffix(rest, parts[last])
}

// decoded leaves alone what is not base64, as a placeholder under data may not be.
func decoded(text string) string {
	if plain, err := base64.StdEncoding.DecodeString(text); err == nil {
		return string(plain)
	}
	return text
}
