package objects

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

// version is a blob. Each but the first is packed as a delta on the one before.
func version(n int) []byte { return []byte("text" + strings.Repeat("!", n)) }

// packOfVersions names a delta's base by its offset where that comes just before, and otherwise by its id.
func packOfVersions(order []int) []byte {
	pack := bytes.NewBuffer(append([]byte("PACK\x00\x00\x00\x02\x00\x00\x00"), byte(len(order))))
	previous := 0
	for i, n := range order {
		kind, data, base := plumbing.BlobObject, version(n), []byte(nil)
		if n > 0 {
			id := BlobID(version(n - 1))
			kind, data, base = plumbing.REFDeltaObject, packfile.DiffDelta(version(n-1), version(n)), id[:]
		}
		if i > 0 && order[i-1] == n-1 {
			kind, base = plumbing.OFSDeltaObject, []byte{byte(pack.Len() - previous)}
		}
		previous = pack.Len()
		pack.WriteByte(byte(kind)<<4 | byte(len(data)))
		pack.Write(base)
		compressor := zlib.NewWriter(pack)
		_, _ = compressor.Write(data)
		_ = compressor.Close()
	}
	sum := sha1.Sum(pack.Bytes())
	return append(pack.Bytes(), sum[:]...)
}

func TestDeltasMayComeBeforeTheirBases(t *testing.T) {
	t.Parallel()
	for _, order := range [][]int{{3, 2, 1, 0}, {2, 3, 1, 0}, {0, 3, 2, 1}, {3, 0, 1, 2}, {0, 1, 2, 3}} {
		data := packOfVersions(order)
		pack := check.Value(IndexPack(InMemory(data)))(t)
		for _, n := range order {
			_, content, err := pack.get(BlobID(version(n)))
			check.NoError(t, err)
			check.Equal(t, "the content", content, version(n))
		}
		dir := gitserver.TempDir(t)
		gitserver.Write(t, dir, map[string]string{"a.pack": string(data)})
		gitserver.Git(t, dir, "index-pack", "a.pack")
		gits := check.Value(os.ReadFile(filepath.Join(dir, "a.idx")))(t)
		check.Equal(t, "the index is git's own", check.Value(pack.EncodeIndex())(t), gits)
	}
	_, err := IndexPack(InMemory(packOfVersions([]int{3, 2, 0})))
	check.Error(t, err, "reference delta not found")
}
