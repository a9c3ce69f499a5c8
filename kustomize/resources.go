package kustomize

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/rendergate/rendergate/internal/cluster"
	"github.com/rendergate/rendergate/internal/rendering"
	"github.com/rendergate/rendergate/internal/source"
)

// originAnnotation follows an object through Kustomize, whose patches leave
// annotations with this prefix alone. It holds "entry/object", as indexes.
const originAnnotation = konfig.ConfigAnnoDomain + "/rendergate-origin"

// inflated is a chart's output as a file of resources.
type inflated struct {
	text                  []byte
	digest                string
	origins               []rendering.Origin
	held                  []*heldBulk
	checksums, wordHashes []string
	warnings              []string
	answers               *transcript
}

func (s *Stage) asResources(ctx context.Context, env rendering.Environment, e *entry, rendered *rendering.Rendered) (*inflated, error) {
	parsed, err := s.parseDocuments(rendered.Documents)
	if err != nil {
		return nil, err
	}
	if parsed, err = s.withoutNamesakeHooks(e, rendered.Documents, parsed); err != nil {
		return nil, err
	}
	result := &inflated{checksums: rendered.Checksums, wordHashes: rendered.WordHashes}
	var text bytes.Buffer
	scopes := map[[2]string]cluster.Scope{}
	for i, objects := range parsed {
		template := rendered.Documents[i].Template
		for _, o := range objects {
			for _, key := range o.repeated {
				result.warnings = append(result.warnings, fmt.Sprintf("%s prints the key %q twice in %s; the last one is used", template, key, o.id))
			}
			namespace := ""
			// Kustomize's own transformer skips chart objects, so without this the
			// overlay's namespace would reach only those that ask for it.
			if o.id.Namespace == "" && e.folder.namespace() != "" {
				kind := [2]string{o.apiVersion, o.id.Kind}
				if _, known := scopes[kind]; !known {
					if scopes[kind], err = env.Scope(ctx, o.apiVersion, o.id.Kind); err != nil {
						return nil, err
					}
				}
				if scopes[kind] != cluster.ScopeCluster {
					namespace = e.namespace
				}
			}
			mark := strconv.Itoa(slices.Index(s.entries, e)) + "/" + strconv.Itoa(len(result.origins))
			if err := o.write(&text, mark, namespace); err != nil {
				return nil, fmt.Errorf("%s: %s: %w; correct the template", template, o.id, err)
			}
			result.origins = append(result.origins, rendering.Origin{Release: e.id, Template: template, Rendered: o.id, Namespace: e.namespace})
			result.held = append(result.held, o.held)
		}
	}
	result.text, result.digest = text.Bytes(), source.Digest(text.Bytes())
	return result, nil
}

func (s *Stage) parseDocuments(documents []rendering.Document) ([][]chartObject, error) {
	parsed := make([][]chartObject, len(documents))
	failures := make([]error, len(documents))
	held := s.bulkToHold()
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, document := range documents {
		group.Go(func() error {
			parsed[i], failures[i] = s.loader.parseDocument(document, held)
			return nil
		})
	}
	_ = group.Wait()
	for _, err := range failures {
		if err != nil {
			return nil, err
		}
	}
	return parsed, nil
}

// startOnCRDs works on a chart's crds folders while Helm renders its templates.
func (s *Stage) startOnCRDs(e *entry) {
	held := s.bulkToHold()
	if !e.config.IncludeCRDs || !held.crds {
		return
	}
	go func() {
		// From the end, so as not to wait for the same file as the render once it gets there.
		for _, crd := range slices.Backward(e.chart.Helm.CRDObjects()) {
			_, _ = s.loader.parseDocument(rendering.Document{Template: crd.Filename, Text: string(crd.File.Data) + "\n"}, held)
		}
	}()
}

// write adds the object to a stream, marked as a chart's. Only its metadata is
// written anew: encoding YAML can change folded text, and costs time.
func (o chartObject) write(stream *bytes.Buffer, mark, namespace string) error {
	last := o.lastWritten.Load()
	if last == nil || last.mark != mark || last.namespace != namespace {
		text, err := o.markedMetadata(mark, namespace)
		if err != nil {
			return err
		}
		last = &writtenMetadata{mark: mark, namespace: namespace, text: text}
		o.lastWritten.Store(last)
	}
	stream.WriteString("---\n" + o.before + last.text + o.after)
	return nil
}

type writtenMetadata struct{ mark, namespace, text string }

func (o chartObject) markedMetadata(mark, namespace string) (string, error) {
	head := kyaml.NewMapRNode(&map[string]string{"apiVersion": o.apiVersion, "kind": o.id.Kind})
	if err := head.PipeE(kyaml.SetField("metadata", kyaml.NewRNode(kyaml.CopyYNode(o.metadata)))); err != nil {
		return "", err
	}
	marked := &resource.Resource{RNode: *head}
	if err := marked.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true")); err != nil {
		return "", err
	}
	if err := marked.PipeE(kyaml.SetAnnotation(originAnnotation, mark)); err != nil {
		return "", err
	}
	if namespace != "" {
		// Patches that name the object without a namespace must still find it.
		release := kustomizeGlobals.acquire(false)
		marked.StorePreviousId()
		release()
		if err := marked.SetNamespace(namespace); err != nil {
			return "", err
		}
	}
	return kyaml.String(&kyaml.Node{Kind: kyaml.MappingNode, Content: []*kyaml.Node{
		{Kind: kyaml.ScalarNode, Value: "metadata"}, marked.Field("metadata").Value.YNode(),
	}})
}
