package kustomize

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/settings"
	"github.com/rendergate/rendergate/internal/sops"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/version"
)

// reference is a valuesFrom in its setting.
type reference struct {
	settings.ValuesFrom
	// ask names the object without any hash.
	ask cluster.Ask
	// aliases are the names that prefixes and suffixes give it in the stage's own output.
	aliases []string
	// files decrypt what the stage's own object holds.
	files *files
	// helm reads its values.
	helm version.Helm
}

func (r reference) id() object.ID {
	return object.NewID("v1", r.Kind, r.ask.Namespace, r.Name)
}

// newReference prefers an object of the nearest folders, so that each copy of a base finds its own.
func (s *Stage) newReference(from settings.ValuesFrom, release, namespace, by string, nearest ...*folder) reference {
	r := reference{ValuesFrom: from, files: s.files, helm: s.source.Helm, ask: cluster.Ask{
		Query:   cluster.Query{APIVersion: "v1", Kind: from.Kind, Namespace: cmp.Or(from.Namespace, namespace), Name: from.Name},
		Release: release, Template: by, Values: true, ReleaseNamespace: namespace,
	}}
	// No folder stands for the name as it is written.
	for _, f := range slices.Concat(nearest, []*folder{nil}, s.folders) {
		if name := f.rename(from.Name); !slices.Contains(r.aliases, name) {
			r.aliases = append(r.aliases, name)
		}
	}
	return r
}

// findOwn picks the object among those that the stage's own build makes.
func (r reference) findOwn(own []*object.Object) *object.Object {
	for _, name := range r.aliases {
		for _, o := range own {
			named := o.Name == name
			if r.Hashed {
				named = object.IsHashOf(o.Name, name)
			}
			namespace := cmp.Or(o.Namespace, r.ask.ReleaseNamespace)
			if named && o.Group == "" && o.Kind == r.Kind && (namespace == "" || r.ask.Namespace == "" || namespace == r.ask.Namespace) {
				return o
			}
		}
	}
	return nil
}

// resolver answers the references of one build.
type resolver struct {
	env      rendering.Environment
	own      []*object.Object
	asked    []reference
	resolved []rendering.Resolved
	// unresolved waits until the build is done, since a chart may yet make the object.
	unresolved error
}

// isSettledBy reports whether the finished build has the objects that were assumed for it.
func (r *resolver) isSettledBy(own []*object.Object) bool {
	for _, asked := range r.asked {
		assumed, made := asked.findOwn(r.own), asked.findOwn(own)
		if (assumed == nil) != (made == nil) || (made != nil && (assumed.Name != made.Name || !sameData(assumed.Fields(), made.Fields()))) {
			return false
		}
	}
	return true
}

// findsOnlyIn reports whether some reference has a match in these objects and none in the others.
func (r *resolver) findsOnlyIn(these, others []*object.Object) bool {
	return slices.ContainsFunc(r.asked, func(asked reference) bool { return asked.findOwn(these) != nil && asked.findOwn(others) == nil })
}

func sameData(one, other map[string]any) bool {
	one, other = cluster.AsStored(one), cluster.AsStored(other)
	return reflect.DeepEqual(one["data"], other["data"]) && reflect.DeepEqual(one["binaryData"], other["binaryData"])
}

// name gives the object's full name, or "" if a hashed one has no match.
func (r *resolver) name(ctx context.Context, ref reference) (string, error) {
	name := ref.Name
	if own := ref.findOwn(r.own); own != nil {
		name = own.Name
	} else if ref.Hashed {
		var err error
		if name, err = r.newest(ctx, ref); err != nil || name == "" {
			return "", err
		}
	}
	if ref.Hashed {
		r.resolved = append(r.resolved, rendering.Resolved{Wanted: ref.id(), Name: name, By: ref.ask.Template})
	}
	return name, nil
}

var errNoNamespace = errors.New("nobody declared its namespace; set namespace there or in the helmCharts entry, or pass --namespace")

func (r *resolver) newest(ctx context.Context, ref reference) (string, error) {
	if ref.ask.Namespace == "" && !r.env.IsOffline() {
		return "", errNoNamespace
	}
	matches, err := r.env.Names(ctx, ref.ask)
	if err != nil || len(matches) == 0 {
		return "", err
	}
	matches = slices.SortedFunc(slices.Values(matches), func(a, b cluster.Listed) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Name, b.Name))
	})
	for _, rival := range matches[1:] {
		if !rival.Created.Equal(matches[0].Created) {
			break
		}
		first, err := r.get(ctx, ref, matches[0].Name)
		if err != nil {
			return "", err
		}
		second, err := r.get(ctx, ref, rival.Name)
		if err != nil {
			return "", err
		}
		if !sameData(first, second) {
			return "", fmt.Errorf("%s and %s are both the newest, and their content differs; delete the one that is out of date", matches[0].Name, rival.Name)
		}
	}
	return matches[0].Name, nil
}

func (r *resolver) get(ctx context.Context, ref reference, name string) (map[string]any, error) {
	if ref.ask.Namespace == "" && !r.env.IsOffline() {
		return nil, errNoNamespace
	}
	ask := ref.ask
	ask.Name = name
	return r.env.Lookup(ctx, ask)
}

// missing words an absent object, or gives nil where it may be absent.
func (r *resolver) missing(ref reference, preview bool) error {
	switch {
	case ref.Optional, preview && r.env.IsOffline():
		return nil
	case !r.env.IsOffline() && ref.findOwn(r.own) != nil:
		return errors.New("the stage holds it only encrypted, and the cluster does not have it yet; apply it first, or set optional: true")
	case r.env.IsOffline():
		return errors.New("the stage does not make it in clear, and --offline has no cluster to read it from; use a cluster or --snapshot, or set optional: true")
	case ref.Hashed:
		return fmt.Errorf("neither the stage nor the cluster has one named %s-<hash>; create it, or set optional: true", ref.Name)
	default:
		return errors.New("neither the stage nor the cluster has it; create it, set hashed: true if a generator makes it, or set optional: true")
	}
}

func (r reference) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: valuesFrom %s: %w", r.ask.Template, r.id(), err)
}

// apply lays the reference's values over values.
func (r *resolver) apply(ctx context.Context, ref reference, values merged, preview bool) (merged, error) {
	r.asked = append(r.asked, ref)
	fields, err := r.read(ctx, ref)
	if err == nil && fields == nil {
		err = r.missing(ref, preview)
	}
	if fields == nil {
		r.unresolved = cmp.Or(r.unresolved, ref.blame(err))
		return values, nil
	}
	key := cmp.Or(ref.ValuesKey, "values.yaml")
	text, present := object.Get(fields, "data", key).(string)
	if !present {
		if !ref.Optional {
			r.unresolved = cmp.Or(r.unresolved, ref.blame(fmt.Errorf("it has no key %q; set valuesKey, or optional: true", key)))
		}
		return values, nil
	}
	if ref.Kind == "Secret" {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return values, ref.blame(fmt.Errorf("key %q is not base64; encode it, or move it to stringData", key))
		}
		text = string(decoded)
	}
	if own := ref.findOwn(r.own); own != nil && !sops.IsEncrypted(own) {
		if text, err = ref.files.valueInClear(own.ID, key, text); err != nil {
			return values, ref.blame(err)
		}
	} else if sops.IsEncryptedFile([]byte(text)) {
		return values, ref.blame(fmt.Errorf("the cluster holds key %q still encrypted; have the GitOps tool decrypt it, or make the object in the stage", key))
	}
	values, err = applyText(ref, "key "+key, text, values)
	return values, ref.blame(err)
}

func (r *resolver) read(ctx context.Context, ref reference) (map[string]any, error) {
	name, err := r.name(ctx, ref)
	if err != nil || name == "" {
		return nil, err
	}
	if own := ref.findOwn(r.own); own != nil && !sops.IsEncrypted(own) {
		return cluster.AsStored(own.Fields()), nil
	}
	return r.get(ctx, ref, name)
}

// escapeForSet makes --set-string take a text whole. --set-literal would do that
// too, but it knows no escaped dot in the path.
var escapeForSet = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `{`, `\{`)

// applyText follows Flux: a whole values file, or one value at targetPath.
func applyText(ref reference, name, text string, values merged) (merged, error) {
	if ref.TargetPath == "" {
		clean, err := source.Text(name, []byte(text))
		if err != nil {
			return values, err
		}
		parsed, _, err := parseValues(ref.helm, name, clean)
		return values.with(parsed), err
	}
	parsing := rendering.AsTyped
	quotedWith := func(mark string) bool { return strings.HasPrefix(text, mark) && strings.HasSuffix(text, mark) }
	if ref.Literal {
		text, parsing = escapeForSet.Replace(text), rendering.AsString
	} else if quotedWith(`'`) || quotedWith(`"`) {
		text, parsing = strings.Trim(text, `'"`), rendering.AsString
	}
	values, err := values.set(ref.TargetPath+"="+text, parsing)
	if err != nil {
		// Helm's message quotes the value.
		return values, fmt.Errorf("%s cannot be set at %s as --set would parse it; if it has commas or braces, set literal: true", name, ref.TargetPath)
	}
	return values, nil
}
