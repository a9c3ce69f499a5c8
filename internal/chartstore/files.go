package chartstore

import (
	"context"

	"github.com/rendergate/rendergate/internal/source"
)

// FilesIn is Chart.Files for one folder alone. It follows no dependency, and so uses no network.
func (s *Store) FilesIn(ctx context.Context, root source.Root, dir string) (map[string]string, error) {
	read, err := s.folder(ctx, root, dir)
	if err != nil {
		return nil, err
	}
	digests := make(map[string]string, len(read.onDisk))
	for path, content := range read.onDisk {
		digests[path], _ = content.digests()
	}
	return digests, nil
}
