package split

import (
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/kyaml/resid"
)

// scope is the objects that one kustomization and its components work on.
type scope struct {
	objects []*object
	// named finds an object by any name that it may ever have had.
	named map[string][]*object
	// holders has the first object that may have had an ID within this scope.
	holders map[identity]*object
	// clashing are those that may have had the ID of another.
	clashing []*object
}

func newScope() *scope {
	return &scope{named: map[string][]*object{}, holders: map[identity]*object{}}
}

func (s *scope) add(o *object) {
	s.objects = append(s.objects, o)
	for _, name := range namesOf(o.ever) {
		s.named[name] = append(s.named[name], o)
	}
	for _, id := range o.now {
		s.claim(o, id)
	}
}

func namesOf(ids []resid.ResId) []string {
	var names []string
	for _, id := range ids {
		names = appendNew(names, id.Name)
	}
	return names
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (s *scope) claim(o *object, id resid.ResId) {
	switch holder := s.holders[identityOf(id)]; holder {
	case nil:
		s.holders[identityOf(id)] = o
	case o:
	default:
		unite(holder, o)
		s.clashing = append(s.clashing, o)
	}
}

func (s *scope) everCalled(id resid.ResId) []*object {
	var found []*object
	for _, o := range s.named[id.Name] {
		if slices.ContainsFunc(o.ever, id.Equals) {
			found = append(found, o)
		}
	}
	return found
}

// rename notes the IDs that an object may have from now on.
func (s *scope) rename(o *object, ids []resid.ResId) {
	o.now = nil
	for _, id := range ids {
		if !slices.Contains(namesOf(o.ever), id.Name) {
			s.named[id.Name] = append(s.named[id.Name], o)
		}
		o.now, o.ever = appendNew(o.now, id), appendNew(o.ever, id)
		s.claim(o, id)
	}
}

func renamed(ids []resid.ResId, newName func(string) string) []resid.ResId {
	ids = slices.Clone(ids)
	for i := range ids {
		ids[i].Name = newName(ids[i].Name)
	}
	return ids
}

func called(ids []resid.ResId, name string) []resid.ResId {
	return renamed(ids, func(string) string { return name })
}

func moved(ids []resid.ResId, namespace string) []resid.ResId {
	ids = slices.Clone(ids)
	for i := range ids {
		ids[i].Namespace = namespace
	}
	return ids
}

func (s *scope) setNamespace(namespace string) {
	if namespace == "" {
		return
	}
	for _, o := range s.objects {
		if o.keepsNamespace {
			continue
		}
		// It is also written into a binding's subjects.
		o.mentions = append(o.mentions, namespace)
		if !o.gvk.IsClusterScoped() {
			s.rename(o, moved(o.now, namespace))
		}
		if o.gvk.Kind == "Namespace" && o.gvk.ApiVersion() == "v1" {
			s.rename(o, called(o.now, namespace))
		}
	}
}

func (s *scope) addAffixes(prefix, suffix string) {
	for _, o := range s.objects {
		if takesNoAffix(o.gvk) {
			continue
		}
		if prefix != "" {
			o.prefixes = append(o.prefixes, prefix)
			s.rename(o, renamed(o.now, func(name string) string { return prefix + name }))
		}
		if suffix != "" {
			o.suffixes = append(o.suffixes, suffix)
			s.rename(o, renamed(o.now, func(name string) string { return name + suffix }))
		}
	}
}

func takesNoAffix(gvk resid.Gvk) bool {
	isAPIService := gvk.Kind == "APIService" && gvk.Group == "apiregistration.k8s.io"
	return isAPIService || gvk.Kind == "CustomResourceDefinition" || gvk.Kind == "Namespace"
}

// annotate matters because some annotations of an Ingress name a Secret or a ConfigMap.
func (s *scope) annotate(annotations map[string]string) {
	values := slices.Sorted(maps.Values(annotations))
	for _, o := range s.objects {
		o.mentions = append(o.mentions, values...)
	}
}
