package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rendergate/rendergate/internal/memo"
)

const schemaURL = "file:///values.schema.json"

// schemas checks values with the library that Helm uses. Helm's own check
// compiles a schema on every render, and follows references to any file or host.
type schemas struct {
	fetch    func(ctx context.Context, url string) ([]byte, error)
	compiled *memo.Table[string, *jsonschema.Schema]
}

func newSchemas(fetch func(context.Context, string) ([]byte, error)) *schemas {
	return &schemas{fetch: fetch, compiled: memo.Keeping[string, *jsonschema.Schema](chartsKept)}
}

// schemaTree holds the values schemas of a chart and of the subcharts that it uses.
type schemaTree struct {
	name, path string
	// text is nil for a chart with no schema.
	text      []byte
	subcharts []schemaTree
}

// anyChart is either Helm's chart.
type anyChart[Chart any] interface {
	Name() string
	ChartFullPath() string
	Dependencies() []Chart
}

func schemasOf[Chart anyChart[Chart]](c Chart, text func(Chart) []byte) schemaTree {
	tree := schemaTree{name: c.Name(), path: c.ChartFullPath() + "/values.schema.json", text: text(c)}
	for _, subchart := range c.Dependencies() {
		tree.subcharts = append(tree.subcharts, schemasOf(subchart, text))
	}
	return tree
}

func (s *schemas) validate(ctx context.Context, tree schemaTree, values map[string]any) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s cannot be applied: %v; correct the schema", tree.path, cause)
		}
	}()
	if tree.text != nil {
		schema, err := s.compiled.Do(ctx, string(tree.text), func() (*jsonschema.Schema, error) { return s.compile(ctx, tree.text) })
		if err != nil {
			return fmt.Errorf("%s: %w; correct the schema", tree.path, err)
		}
		if err := schema.Validate(values); err != nil {
			_, problems, _ := strings.Cut(err.Error(), "\n")
			return fmt.Errorf("the values do not meet the schema in %s:\n%s\nCorrect those values", tree.path, problems)
		}
	}
	for _, subchart := range tree.subcharts {
		if own, present := values[subchart.name].(map[string]any); present {
			if err := s.validate(ctx, subchart, own); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *schemas) compile(ctx context.Context, text []byte) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader(func(url string) (any, error) { return s.load(ctx, url) }))
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

func (s *schemas) load(ctx context.Context, url string) (any, error) {
	switch scheme, _, _ := strings.Cut(url, ":"); scheme {
	case "urn":
		return true, nil // Helm takes an unknown URN to allow anything.
	case "http", "https":
		text, err := s.fetch(ctx, url)
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(text))
	default:
		return nil, errors.New("a values schema may refer only to itself or to an http(s) address")
	}
}

type schemaLoader func(url string) (any, error)

func (load schemaLoader) Load(url string) (any, error) { return load(url) }
