package kustomize

import (
	"context"
	"errors"
	"path"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/rendergate/rendergate/internal/inputs"
	"github.com/rendergate/rendergate/internal/source"
)

// readReferences reads the other files that a kustomization names. So the
// stage's source is known without a build, and Kustomize fetches nothing itself.
func (s *Stage) readReferences(ctx context.Context, f *folder) error {
	r := referenceReader{ctx: ctx, stage: s, folder: f}
	spec := f.spec
	for _, patches := range [][]types.Patch{spec.Patches, spec.PatchesJson6902} { //nolint:staticcheck // Deprecated, yet in use.
		for i := range patches {
			text := r.yaml(&patches[i].Path) + r.inline(patches[i].Patch)
			if patches[i].Target == nil {
				f.patches = append(f.patches, text)
			}
		}
	}
	for i, patch := range spec.PatchesStrategicMerge { //nolint:staticcheck // Deprecated, yet in use.
		text := string(patch)
		if isInline(text) {
			r.inline(text)
		} else {
			file := text
			text = r.yaml(&file)
			spec.PatchesStrategicMerge[i] = types.PatchStrategicMerge(file) //nolint:staticcheck // Deprecated, yet in use.
		}
		f.patches = append(f.patches, text)
	}
	for i := range spec.Replacements {
		if text := r.yaml(&spec.Replacements[i].Path); text != "" {
			f.replacementFiles = append(f.replacementFiles, text)
		}
	}
	for _, paths := range [][]string{spec.Configurations, spec.Crds} {
		for i := range paths {
			r.yaml(&paths[i])
		}
	}
	if schema, named := spec.OpenAPI["path"]; named {
		r.yaml(&schema)
		spec.OpenAPI["path"] = schema
	}
	for i := range spec.ConfigMapGenerator {
		r.sources(&spec.ConfigMapGenerator[i].KvPairSources, inputs.AsData)
	}
	for i := range spec.SecretGenerator {
		r.sources(&spec.SecretGenerator[i].KvPairSources, inputs.ForSecret)
	}
	return r.err
}

// isInline tells YAML written in place from a path.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(strings.TrimSpace(entry), "{")
}

// referenceReader keeps the first error, and does nothing after it.
type referenceReader struct {
	ctx    context.Context //nolint:containedctx // It lives for one call.
	stage  *Stage
	folder *folder
	err    error
}

func (r *referenceReader) locate(reference *string) (string, bool) {
	if *reference == "" || r.err != nil {
		return "", false
	}
	located, err := r.stage.files.locate(r.ctx, r.folder.dir, *reference)
	if err != nil {
		if !errors.Is(err, errNeedsNetwork) {
			r.err = r.stage.blameLine(r.folder, *reference, err)
		}
		return "", false
	}
	if isWebAddress(*reference) {
		*reference = located
	}
	return located, true
}

func (r *referenceReader) yaml(reference *string) string {
	var text []byte
	if located, found := r.locate(reference); found {
		text, r.err = r.stage.files.readYAML(located, source.MaxConfig)
	}
	return string(text)
}

// inline holds YAML that is written in place to the limits of a file.
func (r *referenceReader) inline(text string) string {
	if r.err == nil && source.MayExpand([]byte(text)) {
		if _, err := source.ParseYAML("inline YAML", []byte(text)); err != nil {
			start, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
			r.err = r.stage.blameLine(r.folder, start, err)
		}
	}
	return text
}

// verbatim gives the file's path, or "" if it was not read.
func (r *referenceReader) verbatim(reference *string, use inputs.FileUse) string {
	located, found := r.locate(reference)
	if !found {
		return ""
	}
	if r.err = r.stage.files.readVerbatim(located, use); r.err != nil {
		return ""
	}
	return located
}

func (r *referenceReader) sources(sources *types.KvPairSources, use inputs.FileUse) {
	decrypts := false
	for i := range sources.EnvSources {
		if located := r.verbatim(&sources.EnvSources[i], use); located != "" {
			var wasEncrypted bool
			wasEncrypted, r.err = r.stage.files.openEnv(located)
			decrypts = decrypts || wasEncrypted
		}
	}
	for i, written := range sources.FileSources {
		key, file, keyed := strings.Cut(written, "=")
		if !keyed {
			key, file = path.Base(written), written
		}
		remote := isWebAddress(file)
		// An encrypted file passes through for Flux to decrypt, which it cannot inside a Secret that we encrypt.
		if located := r.verbatim(&file, use); located != "" && decrypts {
			_, r.err = r.stage.files.open(located)
		}
		if remote {
			sources.FileSources[i] = key + "=" + file
		}
	}
}
