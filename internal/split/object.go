package split

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// object is what can be known of one object without building it. Its kind never changes.
type object struct {
	gvk resid.Gvk
	// now has the IDs that it may have by this step. ever has those of all steps so far, the original first.
	now, ever          []resid.ResId
	prefixes, suffixes []string
	// isUncertain is true once a patch may have renamed, moved or deleted it.
	isUncertain bool
	// keepsNamespace is true for a chart's object, which a kustomization's namespace passes over.
	keepsNamespace bool
	mayBeHashed    bool
	// mentions are the texts that may come to stand where it refers to other objects.
	mentions []string
	// images are those that it may have had by this step, unless hasAnyImage says that they are not known.
	images      []string
	hasAnyImage bool
	// pieces are those that make it or may change it.
	pieces   []*piece
	position int

	// leader leads towards the one object that stands for all that must stay together.
	leader *object
	group  *group
}

func newObject(id resid.ResId) *object {
	return &object{gvk: id.Gvk, now: []resid.ResId{id}, ever: []resid.ResId{id}}
}

func readObject(r *resource.Resource) (*object, error) {
	if namespace, _ := r.Pipe(kyaml.Lookup("metadata", "namespace")); namespace.IsTaggedNull() {
		return nil, errors.New("a namespace is null, which Kustomize reads in more than one way")
	}
	o := newObject(r.CurId())
	var earlier []resid.ResId
	for _, id := range r.PrevIds() {
		if id.Kind != o.gvk.Kind {
			return nil, errOwnAnnotations
		}
		earlier = append(earlier, resid.NewResIdWithNamespace(o.gvk, id.Name, id.Namespace))
	}
	o.ever = append(earlier, o.ever...)
	o.prefixes, o.suffixes = r.GetNamePrefixes(), r.GetNameSuffixes()
	o.keepsNamespace = r.GetAnnotations()[konfig.HelmGeneratedAnnotation] == "true"
	o.mayBeHashed = r.NeedHashSuffix()
	o.images = imagesIn(r.YNode())
	var err error
	o.mentions, err = mentionsIn(r)
	return o, err
}

var (
	plainName = regexp.MustCompile(`^[\w.:@/+-]+$`)
	datedName = regexp.MustCompile(`^\d{4}-\d\d?-\d`)
)

func isPlain(name string) bool {
	return plainName.MatchString(name) && !datedName.MatchString(name) && !kyaml.IsValueNonString(name)
}

// checkNames makes sure that names can be compared as text. A JSON patch
// turns 010 into 8, and Kustomize keeps earlier names in a list with commas.
func (o *object) checkNames() error {
	texts := []string{o.gvk.Kind}
	for _, id := range o.ever {
		texts = append(texts, id.Name, id.EffectiveNamespace())
	}
	slices.Sort(texts)
	for _, text := range slices.Compact(texts) {
		if !isPlain(text) {
			return fmt.Errorf("%q is not a plain name", text)
		}
	}
	return nil
}

// identity is the same for two IDs that Kustomize takes to be equal.
type identity struct{ group, version, kind, namespace, name string }

func identityOf(id resid.ResId) identity {
	return identity{group: id.Group, version: id.Version, kind: id.Kind, namespace: id.EffectiveNamespace(), name: id.Name}
}

func (o *object) root() *object {
	for o.leader != nil {
		if o.leader.leader != nil {
			o.leader = o.leader.leader
		}
		o = o.leader
	}
	return o
}

// unite puts two objects in the same part, whichever that is.
func unite(a, b *object) {
	if a, b = a.root(), b.root(); a != b {
		b.leader = a
	}
}
