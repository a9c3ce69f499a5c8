package kustomize

import (
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/version"
)

const transformationsAnnotation = "alpha.config.kubernetes.io/transformations"

// tidyAnnotations removes our mark, and makes buildMetadata say what it would
// have said without the overlay. declared is nil unless a chart made the object.
func (s *Stage) tidyAnnotations(r *resource.Resource, declared *entry) error {
	if annotations := r.GetAnnotations(); declared != nil {
		delete(annotations, originAnnotation)
		if err := r.SetAnnotations(annotations); err != nil {
			return err
		}
	}
	wanted := s.top.spec.BuildMetadata
	if len(wanted) == 0 {
		return nil
	}
	if slices.Contains(wanted, types.ManagedByLabelOption) {
		if err := r.PipeE(kyaml.SetLabel(konfig.ManagedbyLabelKey, "kustomize-"+version.Kustomize)); err != nil {
			return err
		}
	}
	if err := s.tidyTransformations(r); err != nil {
		return err
	}
	origin, err := r.GetOrigin()
	if err != nil || origin == nil {
		return err
	}
	if declared != nil {
		origin.Path, origin.ConfiguredIn = "", filepath.Join(filepath.Dir(origin.Path), filepath.Base(declared.folder.file))
		origin.ConfiguredBy.APIVersion, origin.ConfiguredBy.Kind = "builtin", "HelmChartInflationGenerator"
		if name := declared.config.generatorName; name != "" {
			within, _ := filepath.Rel(declared.folder.dir, declared.file)
			origin.ConfiguredIn, origin.ConfiguredBy.Name = filepath.Join(filepath.Dir(origin.ConfiguredIn), within), name
		}
	}
	s.nameRemote(origin)
	return r.SetOrigin(origin)
}

func (s *Stage) tidyTransformations(r *resource.Resource) error {
	transformations, err := r.GetTransformations()
	if err != nil || len(transformations) == 0 || len(s.files.fetched) == 0 {
		return err
	}
	for _, origin := range transformations {
		s.nameRemote(origin)
	}
	text, err := transformations.String()
	if err != nil {
		return err
	}
	return r.PipeE(kyaml.SetAnnotation(transformationsAnnotation, text))
}

// nameRemote replaces the path of a remote base's scratch folder, which differs on every run.
func (s *Stage) nameRemote(origin *resource.Origin) {
	for _, path := range []*string{&origin.Path, &origin.ConfiguredIn} {
		absolute := filepath.Join(s.top.dir, *path)
		remote, isRemote := s.files.remoteOf(absolute)
		switch {
		case *path == "" || !isRemote:
		case remote.Repo == "":
			*path = filepath.Clean(remote.URL)
		default:
			*path, origin.Repo, origin.Ref = remote.root.Rel(absolute), remote.Repo, remote.Ref
		}
	}
}
