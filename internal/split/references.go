package split

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file finds the guests that an object needs, for its references to come out as in the whole build.
// It mirrors Kustomize's filters/nameref, but takes nearly any text for a reference, and to any kind.

// mentionsIn gives an object's values, without its own ID.
func mentionsIn(r *resource.Resource) ([]string, error) {
	var mentions []string
	var visit func(node *kyaml.Node, skipped ...string)
	isEncoded := false
	visit = func(node *kyaml.Node, skipped ...string) {
		switch node.Kind {
		case kyaml.ScalarNode:
			mentions, isEncoded = append(mentions, node.Value), isEncoded || node.Tag == "!!binary"
		case kyaml.MappingNode:
			for pair := range slices.Chunk(node.Content, 2) {
				switch key := pair[0].Value; {
				case isForLabels(key) || slices.Contains(skipped, key):
				case key == "metadata" && node == r.YNode():
					visit(pair[1], "name", "namespace")
				default:
					visit(pair[1])
				}
			}
		default:
			for _, item := range node.Content {
				visit(item)
			}
		}
	}
	if visit(r.YNode()); isEncoded {
		return nil, errors.New("a value is in base64, which a JSON patch would decode")
	}
	return mentions, nil
}

// isForLabels is true for keys that no reference lies under. Their values are often names.
func isForLabels(key string) bool {
	return key == "labels" || key == "matchLabels" || key == "selector"
}

// textFrom is a text as seen from where objects end up.
type textFrom struct {
	text string
	// from is a namespace as written, or one of the two below.
	from string
}

const (
	// A cluster-wide object can refer to all others, and all others to it.
	everywhere  = "*"
	clusterWide = resid.TotallyNotANamespace
)

type directory struct {
	// byName has each object under all its names.
	byName map[textFrom][]*object
	// byOrigin has objects under the namespace that they began in. A reference with a namespace
	// means the original one if any object at all began there, so one that surely did is enough.
	byOrigin map[textFrom][]*object
}

func newDirectory(objects []*object) directory {
	d := directory{byName: map[textFrom][]*object{}, byOrigin: map[textFrom][]*object{}}
	for _, o := range objects {
		for _, place := range o.places() {
			for _, name := range namesOf(o.ever) {
				d.byName[textFrom{name, place}] = append(d.byName[textFrom{name, place}], o)
			}
			for _, origin := range o.origins() {
				key := textFrom{origin, place}
				switch known := d.byOrigin[key]; {
				case len(known) > 0 && !known[0].isUncertain:
				case o.isUncertain:
					d.byOrigin[key] = append(known, o)
				default:
					d.byOrigin[key] = []*object{o}
				}
			}
		}
	}
	return d
}

// places are those that an object may be seen from.
func (o *object) places() []string {
	if o.gvk.IsClusterScoped() {
		return []string{everywhere, clusterWide}
	}
	places := []string{everywhere}
	for _, id := range o.now {
		places = appendNew(places, id.Namespace)
	}
	return places
}

func (o *object) origins() []string {
	if !o.isUncertain {
		return []string{o.ever[0].EffectiveNamespace()}
	}
	// patchesJson6902 moves an object without noting where it was.
	var origins []string
	for _, id := range o.ever {
		origins = appendNew(origins, id.EffectiveNamespace())
	}
	return origins
}

// placesSearched gives the places that an object's references may look in.
func (o *object) placesSearched() []string {
	if o.gvk.IsClusterScoped() {
		return []string{everywhere}
	}
	places := []string{clusterWide}
	for _, id := range o.now {
		places = append(places, id.Namespace)
	}
	if o.gvk.Kind == "RoleBinding" {
		places = append(places, o.mentions...) // Those of its subjects.
	}
	if slices.Contains(places, "") || slices.Contains(places, resid.DefaultNamespace) {
		places = append(places, "", resid.DefaultNamespace)
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func (d directory) guestsOf(referrer *object) []*object {
	var guests []*object
	places, texts, seen := referrer.placesSearched(), slices.Clone(referrer.mentions), map[string]bool{}
	for len(texts) > 0 {
		text := texts[0]
		if texts = texts[1:]; seen[text] {
			continue
		}
		seen[text] = true
		for _, place := range places {
			guests = append(guests, d.byOrigin[textFrom{text, place}]...)
			for _, o := range withoutSpareCopies(referrer, text, d.byName[textFrom{text, place}]) {
				guests = append(guests, o)
				// Kustomize follows some fields twice, and then finds what it has written.
				for _, id := range o.now {
					texts = append(texts, id.Name, id.Namespace)
				}
			}
		}
	}
	return guests
}

// withoutSpareCopies is for a base that is included under many prefixes. Kustomize takes an object with
// another prefix than the referrer's only if there is no second choice, so two that are alike stand for all.
func withoutSpareCopies(referrer *object, name string, namesakes []*object) []*object {
	type likeness struct {
		gvk            resid.Gvk
		origin, ending string
	}
	var kept []*object
	copies := map[likeness]int{}
	for _, o := range namesakes {
		hasOtherAffix := !endAlike(o.prefixes, referrer.prefixes) || !endAlike(o.suffixes, referrer.suffixes)
		if hasOtherAffix && !o.isUncertain && o.now[0].Name != name {
			like := likeness{gvk: o.gvk, origin: o.ever[0].EffectiveNamespace(), ending: o.now[0].Namespace}
			if copies[like]++; copies[like] > 2 {
				continue
			}
		}
		kept = append(kept, o)
	}
	return kept
}

func endAlike(a, b []string) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[len(a)-shared:], b[len(b)-shared:])
}
