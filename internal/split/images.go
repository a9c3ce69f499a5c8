package split

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/imagetag"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

// This file finds the objects that each item of images may change.
// Kustomize walks every object for every item, and a stage may have an item for each service.

// mostImages is how many images are followed for one object.
const mostImages = 100

func (t *tree) addImages(f *folder, s *scope) error {
	for i, image := range f.spec.Images {
		p := t.newPiece(f)
		f.images = append(f.images, listed[types.Image]{p, image})
		start := imageStart(image.Name)
		for _, o := range s.objects {
			o.hasAnyImage = o.hasAnyImage || start == nil || len(o.images) > mostImages
			mayMatch := o.hasAnyImage
			if !mayMatch {
				var err error
				if mayMatch, err = o.followImage(image, start); err != nil {
					return err
				}
			}
			// Even without a match an item checks the containers and fills in a null list, so all get the first.
			if mayMatch || i == 0 {
				o.pieces = append(o.pieces, p)
			}
		}
	}
	return nil
}

// imageStart matches the start of each image that an item with this name can change. It is nil if the
// name, which is a pattern, is unusual or could match a number or the like, which a JSON patch rewrites.
func imageStart(name string) *regexp.Regexp {
	isOnlyText := strings.Contains(name, "/") || !strings.Contains(name, ".")
	if !isOnlyText || !isPlain(name) || strings.Contains(name, "+") {
		return nil
	}
	return regexp.MustCompile("^" + name + "([:@]|$)")
}

// followImage notes what an item may turn the object's images into.
func (o *object) followImage(image types.Image, start *regexp.Regexp) (mayMatch bool, err error) {
	for _, text := range o.images {
		if !start.MatchString(text) {
			continue
		}
		mayMatch = true
		// Kustomize changes most containers twice, and so adds a tagSuffix twice.
		for range 2 {
			if text, err = changedImage(image, text); err != nil {
				return false, err
			}
			o.images = appendNew(o.images, text)
		}
	}
	return mayMatch, nil
}

func changedImage(image types.Image, text string) (string, error) {
	pod, err := kyaml.FromMap(map[string]any{"kind": "Pod", "containers": []any{map[string]any{"image": text}}})
	if err != nil {
		return "", err
	}
	if _, err := (imagetag.LegacyFilter{ImageTag: image}).Filter([]*kyaml.RNode{pod}); err != nil {
		return "", err
	}
	changed, err := pod.Pipe(kyaml.Lookup("containers", "0", "image"))
	return kyaml.GetValue(changed), err
}

// imagesIn gives the values of all keys under which Kustomize looks for an image, at any depth.
func imagesIn(node *kyaml.Node) []string {
	var images []string
	if node.Kind == kyaml.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			if key := pair[0].Value; key == "image" || key == "reference" {
				images = append(images, pair[1].Value)
			}
		}
	}
	for _, child := range node.Content {
		images = append(images, imagesIn(child)...)
	}
	return images
}
