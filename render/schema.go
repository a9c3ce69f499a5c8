package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v3/pkg/chart"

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

func (s *schemas) validate(ctx context.Context, c *chart.Chart, values map[string]any) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s/values.schema.json cannot be applied: %v; correct the schema", c.ChartFullPath(), cause)
		}
	}()
	if c.Schema != nil {
		file := c.ChartFullPath() + "/values.schema.json"
		schema, err := s.compiled.Do(ctx, string(c.Schema), func() (*jsonschema.Schema, error) { return s.compile(ctx, c.Schema) })
		if err != nil {
			return fmt.Errorf("%s: %w; correct the schema", file, err)
		}
		if err := schema.Validate(values); err != nil {
			_, problems, _ := strings.Cut(err.Error(), "\n")
			return fmt.Errorf("the values do not meet the schema in %s:\n%s\nCorrect those values", file, problems)
		}
	}
	for _, dependency := range c.Dependencies() {
		if own, present := values[dependency.Name()].(map[string]any); present {
			if err := s.validate(ctx, dependency, own); err != nil {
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
