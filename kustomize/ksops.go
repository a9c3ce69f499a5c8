package kustomize

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/joho/godotenv"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/sops"
)

// ksops is a generator that Kustomize would run as a program. This file does its work in process.

// ksopsConfig is that of viaduct-ai/kustomize-sops. Its paths are from the kustomization's folder.
type ksopsConfig struct {
	Files      []string      `json:"files"`
	SecretFrom []ksopsSecret `json:"secretFrom"`
}

type ksopsSecret struct {
	Metadata    types.ObjectMeta `json:"metadata"`
	Type        string           `json:"type"`
	Files       []string         `json:"files"`
	BinaryFiles []string         `json:"binaryFiles"`
	Envs        []string         `json:"envs"`
}

func isKsops(config *object.Object) bool {
	return config.Group == "viaduct.ai" && config.Kind == "ksops"
}

// runKsops adds the generator's objects to its folder. name is the file that has its config.
func (s *Stage) runKsops(ctx context.Context, f *folder, config *object.Object, name string) error {
	objects, err := s.ksopsObjects(ctx, f, config)
	for i := 0; i < len(objects) && err == nil; i++ {
		err = s.addGenerated(f, objects[i])
	}
	if err != nil && !errors.Is(err, errNeedsNetwork) {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (s *Stage) ksopsObjects(ctx context.Context, f *folder, written *object.Object) ([]map[string]any, error) {
	var config ksopsConfig
	if err := yaml.Unmarshal(written.YAML, &config); err != nil {
		return nil, fmt.Errorf("%w; correct that field", err)
	}
	if len(config.Files)+len(config.SecretFrom) == 0 {
		return nil, errors.New("a ksops generator has neither files nor secretFrom; add one, or remove the generator")
	}
	var objects []map[string]any
	for _, file := range config.Files {
		text, err := s.readForKsops(ctx, f, file)
		if err != nil {
			return nil, err
		}
		parsed, err := object.Parse(file, []byte(text))
		if err != nil {
			return nil, fmt.Errorf("%w; list a file that holds no manifests under secretFrom", err)
		}
		for _, o := range parsed {
			objects = append(objects, runtime.DeepCopyJSON(o.Fields()))
		}
	}
	for _, from := range config.SecretFrom {
		secret, err := s.ksopsSecret(ctx, f, from)
		if err != nil {
			return nil, err
		}
		objects = append(objects, secret)
	}
	return objects, nil
}

func (s *Stage) readForKsops(ctx context.Context, f *folder, written string) (string, error) {
	located, err := s.files.locate(ctx, f.dir, written)
	if err != nil {
		return "", err
	}
	if err := s.files.readVerbatim(located, inputs.ForSecret); err != nil {
		return "", err
	}
	name, data := s.files.name(located), s.files.contents[located]
	if !sops.IsEncryptedFile(data) {
		return "", fmt.Errorf("%s has no sops block; encrypt it with `sops -e`, or take it out of the ksops generator", name)
	}
	text, err := s.files.inClear(name, data)
	return string(text), err
}

func (s *Stage) ksopsSecret(ctx context.Context, f *folder, from ksopsSecret) (map[string]any, error) {
	if from.Metadata.Name == "" {
		return nil, errors.New("an item of secretFrom has no metadata.name; add the Secret's name")
	}
	texts, encoded := map[string]string{}, map[string]string{}
	for i, written := range append(from.Files, from.BinaryFiles...) {
		key, file, keyed := strings.Cut(written, "=")
		if !keyed {
			key, file = path.Base(written), written
		}
		text, err := s.readForKsops(ctx, f, file)
		if err != nil {
			return nil, err
		}
		if i < len(from.Files) {
			texts[key] = text
		} else {
			encoded[key] = base64.StdEncoding.EncodeToString([]byte(text))
		}
	}
	for _, file := range from.Envs {
		text, err := s.readForKsops(ctx, f, file)
		if err != nil {
			return nil, err
		}
		settings, err := godotenv.Unmarshal(text)
		if err != nil {
			// The library's message quotes the file.
			return nil, fmt.Errorf("a line of %s is not KEY=VALUE; correct it, or list the file under files", file)
		}
		maps.Copy(texts, settings)
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(&struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   types.ObjectMeta  `json:"metadata"`
		Type       string            `json:"type,omitempty"`
		StringData map[string]string `json:"stringData,omitempty"`
		Data       map[string]string `json:"data,omitempty"`
	}{"v1", "Secret", from.Metadata, from.Type, texts, encoded})
}

// Kustomize takes these off what a generator makes, and acts on them.
const (
	needsHashAnnotation = "kustomize.config.k8s.io/needs-hash"
	behaviorAnnotation  = "kustomize.config.k8s.io/behavior"
)

// addGenerated gives Kustomize an object as if a generator of the folder had made it:
// as a resource, or as a patch of the object that it is to merge with or replace.
func (s *Stage) addGenerated(f *folder, fields map[string]any) error {
	annotations := object.Map(fields, "metadata", "annotations")
	behavior := types.NewGenerationBehavior(object.Text(annotations, behaviorAnnotation))
	needsHash, err := strconv.ParseBool(fmt.Sprint(cmp.Or(annotations[needsHashAnnotation], any(false))))
	if err != nil {
		return fmt.Errorf("%s: %s must be true or false", object.IDOf(fields), needsHashAnnotation)
	}
	delete(annotations, needsHashAnnotation)
	delete(annotations, behaviorAnnotation)
	isPatch := behavior == types.BehaviorMerge || behavior == types.BehaviorReplace
	if needsHash && !isPatch {
		annotations[konfig.ConfigAnnoDomain+"/needsHashSuffix"] = "enabled"
	}
	if len(annotations) == 0 {
		delete(object.Map(fields, "metadata"), "annotations")
	}
	made, err := object.FromFields(fields)
	if err != nil {
		return err
	}
	if !isPatch {
		name := fmt.Sprintf(".rendergate-ksops-%d.yaml", len(s.files.added))
		s.files.added[filepath.Join(f.dir, name)] = made.YAML
		f.spec.Resources = append(f.spec.Resources, name)
		return nil
	}
	patches := []*object.Object{made}
	if behavior == types.BehaviorReplace {
		emptying, err := object.FromFields(map[string]any{
			"apiVersion": made.APIVersion, "kind": made.Kind, "metadata": fields["metadata"], "data": nil, "stringData": nil, "binaryData": nil,
		})
		if err != nil {
			return err
		}
		patches = []*object.Object{emptying, made}
	}
	for _, patch := range patches {
		// A generator runs before the folder's own patches.
		f.spec.Patches = slices.Insert(f.spec.Patches, f.generatedPatches, types.Patch{Patch: string(patch.YAML)})
		f.patches, f.generatedPatches = append(f.patches, string(patch.YAML)), f.generatedPatches+1
	}
	return nil
}
