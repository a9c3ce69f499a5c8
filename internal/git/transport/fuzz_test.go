package transport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/rendergate/rendergate/internal/git/config"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/test/check"
	"github.com/rendergate/rendergate/test/gitserver"
)

const mainRef = "refs/heads/main"

// script is a server that gives one answer, whatever it is asked.
type script struct{ answer []byte }

type reading struct{ io.Reader }

func (s script) dial(context.Context, string) (conversation, error) {
	return reading{bytes.NewReader(s.answer)}, nil
}
func (script) redact(text string) string { return text }
func (reading) send([]byte) error        { return nil }
func (reading) close()                   {}

// recorder keeps all that a server says.
type recorder struct {
	dialer
	heard *bytes.Buffer
}

type recording struct {
	conversation
	heard *bytes.Buffer
}

func (r recorder) dial(ctx context.Context, service string) (conversation, error) {
	c, err := r.dialer.dial(ctx, service)
	return recording{c, r.heard}, err
}

func (r recording) Read(buffer []byte) (int, error) {
	return io.TeeReader(r.conversation, r.heard).Read(buffer)
}

// creation is a push that makes a branch at a commit which the server has.
func creation(ref string, to objects.ID) PushRequest {
	return PushRequest{Ref: ref, To: to, Pack: func([]objects.ID) ([]byte, error) { return objects.NewStore(nil, nil).PackOf(nil) }}
}

// gitsAnswers records the real git in both versions of the protocol: a listing,
// a fetch and a push, and a refusal of the last two.
func gitsAnswers(t testing.TB) [][]byte {
	t.Helper()
	var answers [][]byte
	for _, old := range []bool{false, true} {
		repo := gitserver.Start(t, gitserver.Options{Anonymous: true, OldProtocol: old}).Repo(t, "repo", map[string]string{"a": "1"})
		tip, _ := objects.ParseID(repo.Commit(t, "main", "Second", nil))
		var heard bytes.Buffer
		server := wire{recorder{NewRemote(Options{}, &config.Config{}, repo.URL, "").transport.(wire).dialer, &heard}}
		keep := func(err error, succeeds bool) {
			t.Helper()
			check.Equal(t, fmt.Sprint("success, with the error ", err), err == nil, succeeds)
			answers = append(answers, bytes.Clone(heard.Bytes()))
			heard.Reset()
		}
		listed, err := server.list(t.Context(), "HEAD", mainRef)
		keep(err, true)
		check.Equal(t, "the listing", listed, Listing{Head: mainRef, Refs: map[string]objects.ID{"HEAD": tip, mainRef: tip}})
		shallow, err := server.fetch(t.Context(), objects.Request{Wants: []objects.ID{tip}, Depth: 1}, io.Discard)
		keep(err, true)
		check.Equal(t, "the shallow commits", shallow, []objects.ID{tip})
		_, err = server.fetch(t.Context(), objects.Request{Wants: []objects.ID{objects.BlobID(nil)}}, io.Discard)
		keep(err, false)
		keep(server.push(t.Context(), creation("refs/heads/new", tip)), true)
		gitserver.Git(t, repo.Dir, "branch", "-D", "new")
		repo.Hook(t, "pre-receive", "echo not today >&2; exit 1")
		keep(server.push(t.Context(), creation("refs/heads/new", tip)), false)
	}
	return answers
}

func FuzzPackets(f *testing.F) {
	for _, answer := range gitsAnswers(f) {
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var lines []string
		var err error
		reader := bytes.NewReader(data)
		check.MemoryWithin(t, 1<<20+50*len(data), func() { lines, err = readLines(reader) })
		if err != nil {
			return
		}
		end := len(data) - reader.Len()
		check.Equal(t, "the lines end at a special packet", slices.Contains([]string{"0000", "0001", "0002"}, string(data[end-4:end])), true)
		var written packets
		for _, line := range lines {
			written.line("%s", line)
		}
		written.WriteString(flushPacket)
		again, err := readLines(&written)
		check.NoError(t, err)
		check.Equal(t, "the lines, written and read again", again, lines)
	})
}

// Whatever a server says, we believe nothing that it did not say.
func FuzzAnswers(f *testing.F) {
	for _, answer := range gitsAnswers(f) {
		f.Add(answer)
	}
	commit := objects.BlobID([]byte("any id"))
	f.Add([]byte("000eversion 2\n0000002d" + commit.String() + "\n0005\x010000"))
	f.Fuzz(func(t *testing.T, answer []byte) {
		server := wire{script{answer}}
		var listed Listing
		var shallow []objects.ID
		var pack bytes.Buffer
		var pushErr error
		check.MemoryWithin(t, 1<<20+500*len(answer), func() {
			listed, _ = server.list(t.Context(), "HEAD")
			shallow, _ = server.fetch(t.Context(), objects.Request{Wants: []objects.ID{commit}, Depth: 1}, &pack)
			pushErr = server.push(t.Context(), creation("refs/heads/new", commit))
		})
		said := func(text string) bool { return bytes.Contains(bytes.ToLower(answer), bytes.ToLower([]byte(text))) }
		for name, id := range listed.Refs {
			check.Equal(t, "the server listed "+name, !id.IsZero() && said(id.String()+" "+name), true)
		}
		for _, id := range shallow {
			check.Equal(t, "the server called "+id.String()+" shallow", said("shallow "+id.String()), true)
		}
		check.Equal(t, "the pack fits in the answer", pack.Len() <= len(answer), true)
		if pushErr == nil {
			check.Equal(t, "the server took the push", said("ok refs/heads/new") || said(commit.String()), true)
		}
	})
}
