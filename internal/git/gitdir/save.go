package gitdir

import (
	"bufio"
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/git/disk"
	"github.com/rendergate/rendergate/internal/git/objects"
)

// SavePack adds a pack to the repository. Git sees it only once its index is
// there, so a kill leaves all of its objects or none. A promisor pack may refer
// to objects that a partial clone has yet to fetch. The caller holds Exclude.
func (g *Dir) SavePack(p *objects.Pack, promisor bool) error {
	base := filepath.Join(g.Common, "objects", "pack", p.Name())
	if disk.Exists(base+".idx") || p.IsEmpty() {
		return nil
	}
	index, err := p.EncodeIndex()
	if err == nil && promisor {
		err = g.Replace(base+".promisor", strings.NewReader(""))
	}
	if err == nil {
		err = g.Replace(base+".pack", bufio.NewReaderSize(p.Open(), 1<<20))
	}
	if err == nil {
		err = g.Replace(base+".idx", bytes.NewReader(index))
	}
	if err != nil {
		return err
	}
	return g.Objects.LookAgain()
}

// MarkShallow records commits whose parents the repository will not have.
func (g *Dir) MarkShallow(ctx context.Context, ids []objects.ID) error {
	if len(ids) == 0 {
		return nil
	}
	unlock, err := g.Lock(ctx, g.ShallowPath())
	if err != nil {
		return err
	}
	defer unlock()
	var lines strings.Builder
	for _, id := range objects.Distinct(slices.Concat(g.Shallow(), ids)) {
		lines.WriteString(id.String() + "\n")
	}
	return g.Replace(g.ShallowPath(), strings.NewReader(lines.String()))
}
