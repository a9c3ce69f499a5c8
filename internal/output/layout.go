package output

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/object"
)

// The layouts. The empty name means Kargo.
const (
	// Kargo names files as Kargo's kustomize-build step does.
	Kargo = "kargo"
	// Kustomize names files as `kustomize build -o` does.
	Kustomize = "kustomize"
	// Single puts every object in manifests.yaml, in the order given.
	Single = "single"
)

// CheckLayout gives an error that lists the layouts unless name is one.
func CheckLayout(name string) error {
	switch name {
	case "", Kargo, Kustomize, Single:
		return nil
	}
	return fmt.Errorf("unknown layout %q; use %s, %s or %s", name, Kargo, Kustomize, Single)
}

// Files lays objects out, sorted by name, without decoding them. Every object
// is in exactly one file, and no objects give no files. Names do not depend on
// the order of objects.
func Files(layout string, objects []*object.Object) ([]File, error) {
	if err := CheckLayout(layout); err != nil || len(objects) == 0 {
		return nil, err
	}
	stem := kargoStem
	switch layout {
	case Single:
		return []File{newFile("manifests.yaml", objects)}, nil
	case Kustomize:
		stem = kustomizeStems(objects)
	}
	// Objects of one kind that have only a generateName share a file.
	groups := map[candidate][]*object.Object{}
	for _, o := range objects {
		c := candidate{stem: portable(stem(o)), id: o.ID}
		c.id.GenerateName = ""
		groups[c] = append(groups[c], o)
	}
	files := make([]File, 0, len(groups))
	for name, c := range uniqueNames(groups) {
		slices.SortFunc(groups[c], func(a, b *object.Object) int { return bytes.Compare(a.YAML, b.YAML) })
		files = append(files, newFile(name, groups[c]))
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Name, b.Name) })
	return files, nil
}

func newFile(name string, objects []*object.Object) File {
	if len(objects) == 1 {
		return File{Name: name, Data: objects[0].YAML, Objects: objects}
	}
	documents := make([][]byte, len(objects))
	for i, o := range objects {
		documents[i] = o.YAML
		if !bytes.HasSuffix(o.YAML, []byte("\n")) {
			documents[i] = append(slices.Clip(o.YAML), '\n')
		}
	}
	return File{Name: name, Data: bytes.Join(documents, []byte("---\n")), Objects: objects}
}

// NamePrefix starts the file name of most objects of a kind in a namespace.
func NamePrefix(layout, apiVersion, kind, namespace string) string {
	nameless := object.FromYAML(object.ID{Kind: kind, Namespace: namespace}, apiVersion, nil)
	if layout == Kustomize {
		return portable(kustomizeStems(nil)(nameless))
	}
	return portable(kargoStem(nameless))
}

func kargoStem(o *object.Object) string {
	if o.Namespace == "" {
		return o.Kind + "-" + o.Name
	}
	return o.Namespace + "-" + o.Kind + "-" + o.Name
}

// kustomizeStems starts a stem with the namespace only if objects span several.
func kustomizeStems(objects []*object.Object) func(*object.Object) string {
	namespaces := map[string]bool{}
	for _, o := range objects {
		if !isClusterScoped(o.APIVersion, o.Kind) {
			namespaces[cmp.Or(o.Namespace, "default")] = true
		}
	}
	return func(o *object.Object) string {
		stem := o.Kind + "_" + o.Name
		if o.APIVersion != "" {
			stem = strings.Replace(o.APIVersion, "/", "_", 1) + "_" + stem
		}
		if len(namespaces) > 1 && !isClusterScoped(o.APIVersion, o.Kind) {
			stem = cmp.Or(o.Namespace, "default") + "_" + stem
		}
		return stem
	}
}
