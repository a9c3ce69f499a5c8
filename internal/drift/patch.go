package drift

import (
	"bytes"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/diff"
	"github.com/rendergate/rendergate/internal/object"
)

// Patch gives strategic merge patches that make the stage render what the cluster
// holds, as one file to list last under its `patches:`. Comments say what was left
// out, such as secret values. With no drift it is empty.
//
// origin maps a committed ID to the one that the object has when the stage's
// patches run. Nil leaves IDs as they are.
func (r *Result) Patch(origin func(object.ID) object.ID) ([]byte, error) {
	if origin == nil {
		origin = func(id object.ID) object.ID { return id }
	}
	generated := generatedNames(r.committed, origin)
	var notes bytes.Buffer
	var documents [][]byte
	for _, unchecked := range r.Unchecked {
		writeComment(&notes, unchecked.Object+" could not be checked.")
	}
	for _, drifted := range r.Objects {
		p := patcher{subject: drifted.subject, generated: generated}
		bodies := p.bodies(drifted)
		var document bytes.Buffer
		for _, note := range p.notes {
			writeComment(&document, drifted.String()+": "+note)
		}
		if len(bodies) == 0 {
			notes.Write(document.Bytes())
		}
		for _, body := range bodies {
			text, err := yaml.Marshal(addressed(body, drifted.APIVersion, origin(p.source.ID)))
			if err != nil {
				return nil, fmt.Errorf("writing the patch for %s: %w", drifted.ID, err)
			}
			documents = append(documents, slices.Concat(document.Bytes(), text))
			document.Reset()
		}
	}
	return append(notes.Bytes(), bytes.Join(documents, []byte("---\n"))...), nil
}

// writeComment keeps text from the cluster on one line, where it stays a comment.
func writeComment(to *bytes.Buffer, text string) {
	to.WriteString("# " + strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text) + "\n")
}

func addressed(body map[string]any, apiVersion string, id object.ID) map[string]any {
	metadata := asMap(body["metadata"])
	if metadata == nil {
		metadata = map[string]any{}
	}
	if metadata["name"] = id.Name; id.Namespace != "" {
		metadata["namespace"] = id.Namespace
	}
	body["apiVersion"], body["kind"], body["metadata"] = apiVersion, id.Kind, metadata
	return body
}

var hashSuffix = regexp.MustCompile(`-[2456789bcdfghkmt]{10}$`)

// generatedNames maps what Kustomize's generators made to their names without the hash.
func generatedNames(committed []object.ID, origin func(object.ID) object.ID) map[object.ID]string {
	names := map[object.ID]string{}
	for _, id := range committed {
		if id.Group == "" && hashSuffix.MatchString(id.Name) && !hashSuffix.MatchString(origin(id).Name) {
			names[id] = origin(id).Name
		}
	}
	return names
}

// patcher writes one object's patch.
type patcher struct {
	*subject
	generated map[object.ID]string
	notes     []string
}

// edit sets the field at path to a value, or removes it.
type edit struct {
	path   diff.Path
	value  any
	remove bool
}

func (p *patcher) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

func (p *patcher) bodies(drifted Object) []map[string]any {
	if p.sealed && !p.id.IsSecret() {
		p.note("it is left out, because the source has the Secret that it was sealed from.")
		return nil
	}
	if drifted.Change == Missing {
		p.note("it is not in the cluster. Drop this patch if it has only not been synced yet.")
		return []map[string]any{{"$patch": "delete"}}
	}
	if len(p.changes) == 0 {
		p.note(drifted.Note + ".")
	}
	var removals, edits []edit
	for _, c := range p.changes {
		e, isWanted := p.editFor(c)
		if !isWanted {
			continue
		}
		// Kustomize cannot merge a value into one of another type.
		if old := valueAt(p.committed, e.path); old != nil && !e.remove && reflect.TypeOf(old) != reflect.TypeOf(e.value) {
			removals = append(removals, edit{path: e.path, remove: true})
		}
		edits = append(edits, e)
	}
	if _, isGenerated := p.generated[p.source.ID]; isGenerated && len(edits) > 0 && !edits[0].path.HasPrefix("metadata") {
		p.note("it is generated, so this patch also gives it a new name.")
	}
	var bodies []map[string]any
	for _, batch := range [][]edit{removals, edits} {
		if len(batch) > 0 {
			bodies = append(bodies, asMap(p.merge(nil, batch)))
		}
	}
	return bodies
}

func (p *patcher) editFor(c change) (e edit, isWanted bool) {
	path := p.reachable(c.Path)
	live := valueAt(p.live, path)
	switch {
	case p.showsSecretKey(path):
		p.note("a field is left out, because its patch would hold a secret key.")
		return e, false
	case c.author.isGitOps():
		p.note(fmt.Sprintf("%s is left out: %s set it, so the commit may not be synced yet.", c.Path, c.author.name))
		return e, false
	case live != nil && p.isSecret(path, live):
		p.note(fmt.Sprintf("%s is left out, because its patch would hold a secret value.", c.Path))
		return e, false
	}
	// These run after the stage's patches.
	switch parent, key := tail(c.Path); {
	case key == "image":
		p.note("an `images:` entry of the stage, or --image, overrides this patch; if there is one, change the image there.")
	case isPath(c.Path, "spec", "replicas"):
		p.note("a `replicas:` entry of the stage overrides this patch; if there is one, change the count there.")
	case (parent == "labels" || parent == "annotations") && c.Kind != diff.Added:
		p.note(fmt.Sprintf("if the stage's own %s set %s, they override this patch; change it there.", parent, key))
	}
	if live == nil {
		// The last item of a list takes the list with it.
		for len(path) > 1 && path[len(path)-1].IsItem && valueAt(p.live, path[:len(path)-1]) == nil {
			path = path[:len(path)-1]
		}
		if p.id.IsSecret() && len(path) == 2 && object.Get(p.source.Fields(), "stringData", path[1].Key) != nil {
			path = diff.Keys("stringData", path[1].Key)
		}
		return edit{path: path, remove: true}, true
	}
	return edit{path: path, value: p.asSource(path, live)}, true
}

// merge writes edits that share the path above them.
func (p *patcher) merge(above diff.Path, edits []edit) any {
	depth := len(above)
	if i := slices.IndexFunc(edits, func(e edit) bool { return len(e.path) == depth }); i >= 0 {
		return p.whole(edits[i])
	}
	if edits[0].path[depth].IsItem {
		return p.mergeItems(above, edits)
	}
	groups := map[string][]edit{}
	for _, e := range edits {
		groups[e.path[depth].Key] = append(groups[e.path[depth].Key], e)
	}
	fields := map[string]any{}
	for key, group := range groups {
		fields[key] = p.merge(withKey(above, key), group)
	}
	return fields
}

func (p *patcher) whole(e edit) any {
	if items, isList := e.value.([]any); isList && !isEmpty(valueAt(p.committed, e.path)) && p.mergeKey(e.path) != replacedWhole {
		return append(slices.Clip(items), map[string]any{"$patch": "replace"})
	}
	return e.value
}

// mergeItems also names the unchanged items that come before a changed one,
// because Kustomize moves a patch's items to the front, and the order of env
// and initContainers has meaning.
func (p *patcher) mergeItems(list diff.Path, edits []edit) []any {
	depth, key := len(list), p.mergeKey(list)
	groups := map[any][]edit{}
	var deletions []any
	for _, e := range edits {
		if name := e.path[depth].MatchValue; e.remove && len(e.path) == depth+1 {
			deletions = append(deletions, map[string]any{key: name, "$patch": "delete"})
		} else {
			groups[name] = append(groups[name], e)
		}
	}
	var items []any
	live, _ := valueAt(p.live, list).([]any)
	committed, _ := valueAt(p.committed, list).([]any)
	for _, item := range live {
		name := asMap(item)[key]
		if group := groups[name]; group != nil {
			merged := asMap(p.merge(group[0].path[:depth+1], group))
			merged[key] = name
			items = append(items, merged)
			delete(groups, name)
		} else if len(groups) > 0 && itemWith(committed, key, name) != nil {
			items = append(items, map[string]any{key: name})
		}
	}
	return append(items, deletions...)
}
