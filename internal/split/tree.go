package split

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/resid"
)

// tree is a kustomization and all that it includes.
type tree struct {
	files   filesys.FileSystem
	factory *resource.Factory
	top     *folder
	// objects are in the order in which Kustomize gathers them.
	objects []*object
	pieces  []*piece
	// documents holds each document that was cut from a file, under a path of its own.
	documents map[string][]byte
}

// piece is an item of a kustomization that a part can do without.
type piece struct{ in *folder }

type listed[T any] struct {
	*piece
	item T
}

// folder is one visit to a kustomization.
type folder struct {
	dir, file string
	spec      types.Kustomization
	// entry is the item that includes it, and nil at the top.
	entry *piece

	resources  []listed[resourceEntry]
	components []*folder
	configMaps []listed[types.ConfigMapArgs]
	secrets    []listed[types.SecretArgs]
	// mergePatches and jsonPatches are from the two deprecated fields.
	mergePatches         []listed[types.PatchStrategicMerge]
	patches, jsonPatches []listed[types.Patch]
	replicas             []listed[types.Replica]
	images               []listed[types.Image]
}

type resourceEntry struct {
	path string
	// base is nil for a file.
	base *folder
}

func readTree(files filesys.FileSystem, dir string) (*tree, error) {
	t := &tree{files: files, factory: provider.NewDefaultDepProvider().GetResourceFactory(), documents: map[string][]byte{}}
	all := newScope()
	var err error
	if t.top, err = t.visit(dir, nil, all); err != nil {
		return nil, err
	}
	t.objects = all.objects
	for i, o := range t.objects {
		o.position = i
		if err := o.checkNames(); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *tree) newPiece(in *folder) *piece {
	p := &piece{in: in}
	t.pieces = append(t.pieces, p)
	return p
}

// visit follows a kustomization's steps in Kustomize's order.
func (t *tree) visit(dir string, entry *piece, s *scope) (*folder, error) {
	f, err := t.open(dir, entry)
	if err != nil {
		return nil, err
	}
	for _, path := range f.spec.Resources {
		if err := t.addResource(f, path, s); err != nil {
			return nil, err
		}
	}
	if err := t.addGenerators(f, s); err != nil {
		return nil, err
	}
	for _, path := range f.spec.Components {
		// A component works on its parent's objects.
		component, err := t.visit(f.resolve(path), t.newPiece(f), s)
		if err != nil {
			return nil, err
		}
		f.components = append(f.components, component)
	}
	if err := t.addMergePatches(f, s); err != nil {
		return nil, err
	}
	if err := t.addPatches(f, s); err != nil {
		return nil, err
	}
	s.setNamespace(f.spec.Namespace)
	s.addAffixes(f.spec.NamePrefix, f.spec.NameSuffix)
	s.annotate(f.spec.CommonAnnotations)
	if err := t.addJSONPatches(f, s); err != nil {
		return nil, err
	}
	for _, replica := range f.spec.Replicas {
		p := t.newPiece(f)
		f.replicas = append(f.replicas, listed[types.Replica]{p, replica})
		if err := p.stayWith(s.named[replica.Name]); err != nil {
			return nil, err
		}
	}
	return f, t.addImages(f, s)
}

func (t *tree) open(dir string, entry *piece) (*folder, error) {
	confirmed, err := filesys.ConfirmDir(t.files, dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: confirmed.String(), entry: entry}
	for above := entry; above != nil; above = above.in.entry {
		if above.in.dir == f.dir {
			return nil, errors.New("the bases form a cycle")
		}
	}
	var text []byte
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if found, err := t.files.ReadFile(f.resolve(name)); err == nil {
			f.file, text = f.resolve(name), found
			break
		}
	}
	if err := f.spec.Unmarshal(text); err != nil {
		return nil, err
	}
	f.spec.FixKustomization()
	if err := f.spec.CheckEmpty(); err != nil {
		return nil, err
	}
	return f, errors.Join(checkFields(f.spec), checkRewritable(f.spec))
}

// checkRewritable makes sure that Kustomize will read what is written for a part as it was meant.
func checkRewritable(spec types.Kustomization) error {
	written, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	var read types.Kustomization
	if err := read.Unmarshal(written); err != nil {
		return err
	}
	if again, err := json.Marshal(read); err != nil || !bytes.Equal(again, written) {
		return errors.New("it changes when it is written again")
	}
	return nil
}

// checkFields names the fields that are understood, so that one which Kustomize adds later is not.
func checkFields(spec types.Kustomization) error {
	understood := []string{
		"TypeMeta", "MetaData", "Resources", "Components", "ConfigMapGenerator", "SecretGenerator", "GeneratorOptions",
		"Patches", "PatchesStrategicMerge", "PatchesJson6902", "Namespace", "NamePrefix", "NameSuffix",
		"Labels", "CommonLabels", "CommonAnnotations", "Images", "Replicas", "SortOptions", "BuildMetadata",
	}
	for field, value := range reflect.ValueOf(spec).Fields() {
		if !value.IsZero() && !slices.Contains(understood, field.Name) {
			return fmt.Errorf("it uses %s", field.Name)
		}
	}
	if slices.ContainsFunc(spec.Labels, func(label types.Label) bool { return len(label.FieldSpecs) > 0 }) {
		return errors.New("a label has fields of its own")
	}
	if slices.ContainsFunc(spec.BuildMetadata, func(option string) bool { return option != types.ManagedByLabelOption }) {
		return errors.New("its buildMetadata would name the parts' files")
	}
	if err := checkAnnotations(spec.CommonAnnotations); err != nil {
		return err
	}
	return checkGeneratorOptions(spec.GeneratorOptions)
}

// errOwnAnnotations is for the annotations in which Kustomize keeps an object's earlier names and the like.
var errOwnAnnotations = errors.New("it changes Kustomize's own annotations")

func namesOwnAnnotation(text string) bool { return strings.Contains(text, konfig.ConfigAnnoDomain) }

func checkAnnotations(annotations map[string]string) error {
	for key := range annotations {
		if namesOwnAnnotation(key) {
			return errOwnAnnotations
		}
	}
	return nil
}

func checkGeneratorOptions(options *types.GeneratorOptions) error {
	if options == nil {
		return nil
	}
	return checkAnnotations(options.Annotations)
}

func (f *folder) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.dir, path)
}

func (t *tree) addResource(f *folder, path string, s *scope) error {
	text, err := t.files.ReadFile(f.resolve(path))
	if err != nil {
		return t.addBase(f, path, s)
	}
	documents, err := t.cut(f, path, text)
	if err != nil {
		return err
	}
	for _, d := range documents {
		p := t.newPiece(f)
		f.resources = append(f.resources, listed[resourceEntry]{p, resourceEntry{path: d.path}})
		objects := make([]*object, len(d.resources))
		for i, r := range d.resources {
			if objects[i], err = readObject(r); err != nil {
				return err
			}
			s.add(objects[i])
		}
		if err := p.stayWith(objects); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) addBase(f *folder, path string, s *scope) error {
	own := newScope()
	base, err := t.visit(f.resolve(path), t.newPiece(f), own)
	if err != nil {
		return err
	}
	f.resources = append(f.resources, listed[resourceEntry]{base.entry, resourceEntry{path: path, base: base}})
	for _, o := range own.objects {
		s.add(o)
	}
	return nil
}

func (t *tree) addGenerators(f *folder, s *scope) error {
	for _, generator := range f.spec.ConfigMapGenerator {
		p := t.newPiece(f)
		f.configMaps = append(f.configMaps, listed[types.ConfigMapArgs]{p, generator})
		if err := addGenerated(p, "ConfigMap", generator.GeneratorArgs, s); err != nil {
			return err
		}
	}
	for _, generator := range f.spec.SecretGenerator {
		p := t.newPiece(f)
		f.secrets = append(f.secrets, listed[types.SecretArgs]{p, generator})
		if err := addGenerated(p, "Secret", generator.GeneratorArgs, s); err != nil {
			return err
		}
	}
	return nil
}

func addGenerated(p *piece, kind string, generator types.GeneratorArgs, s *scope) error {
	if err := checkGeneratorOptions(generator.Options); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(generator.FileSources, generator.EnvSources), mayBeKustomization) {
		return errors.New("a generator may read a kustomization, which each part has its own text for")
	}
	id := resid.NewResIdWithNamespace(resid.NewGvk("", "v1", kind), generator.Name, generator.Namespace)
	concerned := s.everCalled(id)
	// One that merges or replaces keeps the other object's names and place.
	if behavior := types.NewGenerationBehavior(generator.Behavior); behavior != types.BehaviorMerge && behavior != types.BehaviorReplace {
		made := newObject(id)
		made.mayBeHashed = true
		s.add(made)
		concerned = append(concerned, made)
	}
	return p.stayWith(concerned)
}

func mayBeKustomization(source string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return strings.HasSuffix(source, name) })
}

// stayWith is for a piece that fails unless it finds its object, or if it finds two.
func (p *piece) stayWith(objects []*object) error {
	if len(objects) == 0 {
		return errors.New("an item names no object")
	}
	for _, o := range objects {
		o.pieces = append(o.pieces, p)
		unite(objects[0], o)
	}
	return nil
}
