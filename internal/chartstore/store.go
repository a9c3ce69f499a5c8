package chartstore

import (
	"context"
	"errors"

	"helm.sh/helm/v3/pkg/chart/loader"
)

// Store loads the charts of one run. It is safe for concurrent use.
type Store struct{ options Options }

// New does no I/O.
func New(options Options) *Store { return &Store{options: options} }

// Fresh gives a Store that shares what s got from the network, but reads charts
// on disk again.
func (s *Store) Fresh() *Store { return New(s.options) }

// Load gives a chart with its dependencies.
func (s *Store) Load(_ context.Context, request Request) (*Chart, error) {
	if request.Dir == "" {
		return nil, errors.New("pulling charts is not built yet")
	}
	loaded, err := loader.LoadDir(request.Dir)
	if err != nil {
		return nil, err
	}
	result := &Chart{Helm: loaded, Name: loaded.Name(), Version: loaded.Metadata.Version, Dirs: []string{request.Dir}}
	for _, file := range loaded.Raw {
		if file.Name == "values.yaml" {
			result.DefaultValues = file.Data
		}
	}
	return result, nil
}

// Fingerprint is Load without the parsing: Helm is nil.
func (s *Store) Fingerprint(context.Context, Request) (*Chart, error) {
	return nil, errors.New("fingerprints are not built yet")
}
