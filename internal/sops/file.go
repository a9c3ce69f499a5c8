package sops

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/object"
)

// File is a file that sops encrypted, in clear.
type File struct {
	// Text is what `sops -d` prints.
	Text   string
	format format
	// secret says of each value, in the order of the text, whether it was encrypted.
	secret []bool
}

// IsEncryptedFile reports whether data is a whole file that sops wrote, and not just text with ciphertext in it.
func IsEncryptedFile(data []byte) bool {
	if !bytes.Contains(data, []byte(valuePrefix)) {
		return false
	}
	if iniBlock.Match(data) || dotenvMAC.Match(data) {
		return true
	}
	documents, err := parseYAML(string(data))
	return err == nil && len(documents) > 0 && child(child(documents[0], blockKey), "mac") != nil
}

// HoldsEncryptedFile reports whether a value of a Secret is such a file. Flux decrypts those as it applies.
func HoldsEncryptedFile(o *object.Object) bool {
	files, _ := countEncryptedFiles(o)
	return files > 0
}

// HoldsOnlyEncryptedFiles reports whether a Secret has such files, and no value besides them.
func HoldsOnlyEncryptedFiles(o *object.Object) bool {
	files, values := countEncryptedFiles(o)
	return files > 0 && files == values
}

func countEncryptedFiles(o *object.Object) (files, values int) {
	if !o.IsSecret() {
		return 0, 0
	}
	data := object.SecretData(o.Fields())
	for _, value := range data {
		if IsEncryptedFile([]byte(value)) {
			files++
		}
	}
	return files, len(data)
}

// DecryptFile opens a YAML, JSON, dotenv or binary file. It refuses what `sops -d` would refuse.
func (k *Keyring) DecryptFile(name string, data []byte) (File, error) {
	file, err := k.decryptFile(name, string(data))
	if err != nil {
		return File{}, fmt.Errorf("cannot decrypt %s: %w", name, err)
	}
	return file, nil
}

func (k *Keyring) decryptFile(name, text string) (File, error) {
	form, documents, err := parseEncrypted(name, text)
	if err != nil {
		return File{}, err
	}
	m, err := metadataIn(documents[0])
	if err != nil {
		return File{}, err
	}
	d, err := k.unlock(m)
	if err != nil {
		return File{}, err
	}
	// It has read every value when it gives no error, so opening them cannot fail.
	if err := d.checkSum(d.sumOf(documents)); err != nil {
		return File{}, err
	}
	for _, root := range documents {
		d.openComments(root, nil)
	}
	return open(form, documents, d.encrypted, func(keys []string, value any) any {
		plain, _ := d.key.decrypt(value, contextOf(keys))
		return plain
	})
}

// StandIn gives what can be told of a file with no key. Text stands in for each encrypted string, and
// changes when its ciphertext does. Other encrypted values are left out, as is a manifest whose kind is one.
func StandIn(name string, data []byte) (File, error) {
	form, documents, err := parseEncrypted(name, string(data))
	if err != nil || form == binaryFormat {
		return File{}, err
	}
	documents = slices.DeleteFunc(documents, func(root *yaml.Node) bool {
		return isManifest(root) && valueFormat.MatchString(child(root, "kind").Value)
	})
	isCiphertext := func(_ []string, value any) bool { return valueFormat.MatchString(fmt.Sprint(value)) }
	return open(form, documents, isCiphertext, func(_ []string, value any) any {
		if !strings.HasSuffix(fmt.Sprint(value), ",type:str]") {
			return comment{}
		}
		// It is valid as base64 and as a name.
		return fmt.Sprintf("standin0%.6x", sha256.Sum256(fmt.Append(nil, value)))
	})
}

// open replaces each encrypted value, and drops one that turns out to be a comment.
func open(form format, documents []*yaml.Node, encrypted rule, plainOf func(keys []string, value any) any) (File, error) {
	file := File{format: form}
	for _, root := range documents {
		if at := indexOf(root, blockKey); at >= 0 {
			root.Content = slices.Delete(root.Content, at, at+2)
		}
		manifest := isManifest(root)
		eachValue(root, nil, func(keys []string, node *yaml.Node) (stays bool) {
			var value any
			wasEncrypted := node.Decode(&value) == nil && value != nil && encrypted(keys, value)
			if wasEncrypted {
				plain := plainOf(keys, value)
				if plain == (comment{}) {
					return false
				}
				setValue(node, plain)
			}
			file.secret = append(file.secret, wasEncrypted && (!manifest || !namesObject(keys)))
			return true
		})
	}
	var err error
	if file.Text, err = form.write(documents); err != nil {
		return File{}, fault.Errorf(fault.Source, "it holds a value that its format cannot; correct it with `sops edit`")
	}
	return file, nil
}

func isManifest(root *yaml.Node) bool {
	return child(root, "apiVersion") != nil && child(root, "kind") != nil && child(root, "metadata") != nil
}

// namesObject reports whether a manifest's field only says which object it is. With no rule, sops encrypts those too.
func namesObject(keys []string) bool {
	path := strings.Join(keys, " ")
	return slices.Contains([]string{"apiVersion", "kind", "type", "metadata name", "metadata namespace"}, path) ||
		strings.HasPrefix(path, "metadata labels ") || strings.HasPrefix(path, "metadata annotations kustomize.config.k8s.io/")
}

// EachSecret changes the strings and numbers that were encrypted, always in one order.
// text is the file's, or what an earlier call made of it.
func (f File) EachSecret(text string, change func(string) string) string {
	documents, err := f.format.read(text)
	if err != nil {
		return change(text)
	}
	next := 0
	for _, root := range documents {
		eachValue(root, nil, func(_ []string, node *yaml.Node) bool {
			switch isSecret := next < len(f.secret) && f.secret[next]; {
			case !isSecret || node.Value == "" || node.ShortTag() == "!!bool":
			case node.ShortTag() == "!!str":
				setValue(node, change(node.Value))
			default:
				node.Value, node.Tag = change(node.Value), ""
			}
			next++
			return true
		})
	}
	changed, err := f.format.write(documents)
	if err != nil {
		return change(text)
	}
	return changed
}

// Matches reports whether text has the file's content, in any format. Flux picks one by the name of the Secret's key.
func (f File) Matches(text string) bool {
	if text == f.Text {
		return true
	}
	own, isRead := f.format.values(f.Text)
	if only := object.Text(firstMap(own), binaryKey); only != "" && only == text {
		return true
	}
	return isRead && slices.ContainsFunc([]format{yamlFormat, dotenvFormat}, func(form format) bool {
		values, isRead := form.values(text)
		return isRead && diff.Equal(own, values)
	})
}

func firstMap(documents []any) map[string]any {
	if len(documents) == 0 {
		return nil
	}
	fields, _ := documents[0].(map[string]any)
	return fields
}

// IsCiphertext reports whether text is one encrypted value.
func IsCiphertext(text string) bool {
	return strings.HasPrefix(text, valuePrefix) && valueFormat.MatchString(text)
}

func metadataIn(root *yaml.Node) (*metadata, error) {
	var block any
	var m metadata
	err := child(root, blockKey).Decode(&block)
	text, _ := json.Marshal(block)
	if err != nil || json.Unmarshal(text, &m) != nil {
		return nil, tampered("a field of its sops block has the wrong type")
	}
	return &m, nil
}

// openComments decrypts the comments of a node and of all below it. A comment
// is bound to the keys of the map that it stands in, which may be any above it.
func (d *document) openComments(node *yaml.Node, keys []string) {
	for _, text := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		lines := strings.Split(*text, "\n")
		for i, line := range lines {
			for depth := len(keys); depth >= 0 && strings.HasPrefix(line, "#"+valuePrefix); depth-- {
				if plain, _, err := d.key.open(line[1:], contextOf(keys[:depth])); err == nil {
					lines[i] = "#" + plain
					break
				}
			}
		}
		*text = strings.Join(lines, "\n")
	}
	for i, below := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			d.openComments(below, append(slices.Clip(keys), node.Content[i-1].Value))
		} else {
			d.openComments(below, keys)
		}
		// sops stores a comment in a list as an item, which is about to be dropped.
		if node.Kind == yaml.SequenceNode && i+1 < len(node.Content) && strings.HasSuffix(below.Value, ",type:comment]") {
			plain, _, _ := d.key.open(below.Value, contextOf(keys))
			node.Content[i+1].HeadComment = strings.TrimPrefix(below.HeadComment+"\n#"+plain, "\n")
		}
	}
}
