package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/kustomize/kyaml/kio"
)

// secretValues maps SECRET/KEY to its decoded value, for one app.
type secretValues map[string]string

func (v secretValues) add(secret core.Secret) {
	for key, value := range secret.Data {
		v[secret.Name+"/"+key] = string(value)
	}
	for key, value := range secret.StringData {
		v[secret.Name+"/"+key] = value
	}
}

// lostIn names the values that other changes or lacks.
func (v secretValues) lostIn(other secretValues) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(v)), func(name string) bool {
		value, has := other[name]
		return has && value == v[name]
	})
}

// changedIn names the values that other has too, but different.
func (v secretValues) changedIn(other secretValues) []string {
	return slices.DeleteFunc(v.lostIn(other), func(name string) bool {
		_, has := other[name]
		return !has
	})
}

func secretsIn(manifests []byte) (secretValues, error) {
	objects, err := kio.FromBytes(manifests)
	if err != nil {
		return nil, err
	}
	values := secretValues{}
	for _, object := range objects {
		if object.GetKind() != "Secret" {
			continue
		}
		text, err := object.MarshalJSON()
		if err != nil {
			return nil, err
		}
		var secret core.Secret
		if err := json.Unmarshal(text, &secret); err != nil {
			return nil, err
		}
		values.add(secret)
	}
	return values, nil
}

// liveSecrets leaves out Helm's record of the release.
func (b *bench) liveSecrets(namespace string) (secretValues, error) {
	list, err := b.output(command{
		installed("kubectl"), "get", "secrets", "--namespace", namespace,
		"--field-selector", "type!=helm.sh/release.v1", "--output", "yaml",
	})
	if err != nil {
		return nil, err
	}
	return secretsIn(list)
}

// decrypt has the real sops open a committed folder, as Flux would. It gives the
// Secret values, and a folder outside the repository with the manifests in clear.
func (b *bench) decrypt(out string) (values secretValues, dir string, err error) {
	paths, err := filepath.Glob(filepath.Join(b.repo, out, "*.yaml"))
	if err != nil {
		return nil, "", err
	}
	values = secretValues{}
	files := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil && bytes.Contains(text, []byte("\nsops:\n")) {
			text, err = b.output(command{installed("sops"), "decrypt", path})
		}
		if err != nil {
			return nil, "", err
		}
		found, err := secretsIn(text)
		if err != nil {
			return nil, "", err
		}
		maps.Copy(values, found)
		files[filepath.Base(path)] = string(text)
	}
	dir, err = os.MkdirTemp(b.scratch, "decrypted-")
	if err != nil {
		return nil, "", err
	}
	return values, dir, writeFiles(dir, files)
}
