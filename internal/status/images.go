package status

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git"
	"github.com/rendergate/rendergate/internal/images"
	"github.com/rendergate/rendergate/internal/lock"
	"github.com/rendergate/rendergate/internal/object"
	"github.com/rendergate/rendergate/internal/output"
	"github.com/rendergate/rendergate/internal/secrets"
	"github.com/rendergate/rendergate/internal/source"
	"github.com/rendergate/rendergate/internal/workspace"
)

type imageUse struct {
	images.Use
	object object.ID
}

// imagesOf reads the manifests themselves, so it shows a hand edit too.
func (r *Reader) imagesOf(ctx context.Context, location workspace.Location, commit *git.Revision, locked *lock.Lock) ([]string, error) {
	files, err := commit.List(ctx, location.Folder)
	if err != nil {
		return nil, err
	}
	material := secrets.NewMaterial(locked.Secrets.Fields)
	imageless := imagelessPrefixes(locked)
	var references []string
	for _, file := range files {
		if path.Dir(file.Path) != location.Folder || !mayHaveImages(file, imageless) {
			continue
		}
		uses, err := r.imagesByBlob.Do(ctx, file.ID, func() ([]imageUse, error) {
			text, err := commit.Read(ctx, file.Path)
			return imagesIn(text), err
		})
		if err != nil {
			return nil, err
		}
		for _, use := range uses {
			if material.Covers(use.object, use.Path) {
				use.Reference = secrets.Hidden
			}
			references = append(references, use.Reference)
		}
	}
	slices.Sort(references)
	return slices.Compact(references), nil
}

// imagelessPrefixes start the names of files that need no reading, which are most of a folder's bytes.
// Kinds such as Service are not among them, since a namespace could well be called shop-service.
func imagelessPrefixes(locked *lock.Lock) []string {
	const rbac = "rbac.authorization.k8s.io/v1"
	namespace := locked.DefaultNamespace()
	return []string{
		output.NamePrefix(locked.Layout, "apiextensions.k8s.io/v1", "CustomResourceDefinition", ""),
		output.NamePrefix(locked.Layout, rbac, "ClusterRole", ""),
		output.NamePrefix(locked.Layout, rbac, "ClusterRoleBinding", ""),
		output.NamePrefix(locked.Layout, rbac, "RoleBinding", namespace),
		output.NamePrefix(locked.Layout, "v1", "ConfigMap", namespace),
		output.NamePrefix(locked.Layout, "v1", "ServiceAccount", namespace),
	}
}

func mayHaveImages(file git.File, imageless []string) bool {
	name := path.Base(file.Path)
	isYAML := path.Ext(name) == ".yaml" || path.Ext(name) == ".yml"
	isImageless := slices.ContainsFunc(imageless, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	return isYAML && !isImageless && file.Mode != git.Symlink && file.Mode != git.Submodule
}

// imagesIn passes over what it cannot read, of which verify tells.
func imagesIn(text []byte) []imageUse {
	var uses []imageUse
	for _, document := range source.Documents(text) {
		if !images.MayBeIn(document.Text) || holdsOnlyData(document.Text) {
			continue
		}
		objects, err := object.Parse("", images.Excerpt(document.Text))
		if err != nil {
			objects, _ = object.Parse("", document.Text)
		}
		for _, o := range objects {
			for _, use := range images.In(o) {
				uses = append(uses, imageUse{Use: use, object: o.ID})
			}
		}
	}
	return uses
}

// holdsOnlyData spares the parse of the largest manifests, which images.In would pass over.
func holdsOnlyData(text []byte) bool {
	return bytes.Contains(text, []byte("\nkind: ConfigMap\n")) || bytes.Contains(text, []byte("\nkind: CustomResourceDefinition\n"))
}
