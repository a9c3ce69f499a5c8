package transport

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
)

const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"

	flushPacket     = "0000"
	delimiterPacket = "0001"

	maxServerWords = 8 << 10
)

// A conversation with a git server starts with reading its advertisement. After
// each send, reading gives the answer.
type conversation interface {
	io.Reader
	send(request []byte) error
	close()
}

type dialer interface {
	dial(ctx context.Context, service string) (conversation, error)
	redact(text string) string
}

// wire speaks git's protocol, version 2 where the server does. go-git's client
// knows only version 0, in which a server need not hand out a commit or a blob
// by its id, and it reads the process's own environment and SSH configuration.
type wire struct{ dialer }

// session is a conversation whose advertisement has been read.
type session struct {
	conversation
	Listing
	version2     bool
	capabilities map[string]bool
}

func (w wire) open(ctx context.Context, service string) (*session, error) {
	c, err := w.dial(ctx, service)
	if err != nil {
		return nil, err
	}
	lines, err := readLines(c)
	if err == nil && len(lines) == 1 && strings.HasPrefix(lines[0], "# service=") {
		lines, err = readLines(c)
	}
	s := &session{conversation: c, Listing: Listing{Refs: map[string]objects.ID{}}, capabilities: map[string]bool{}}
	s.version2 = len(lines) > 0 && lines[0] == "version 2"
	for _, line := range lines {
		capabilities := strings.TrimPrefix(line, "fetch=")
		if !s.version2 {
			line, capabilities, _ = strings.Cut(line, "\x00")
			s.addRef(line)
		}
		for _, capability := range strings.Fields(capabilities) {
			s.capabilities[capability] = true
			if head, ok := strings.CutPrefix(capability, "symref=HEAD:"); ok {
				s.Head = head
			}
		}
	}
	if s.capabilities["object-format=sha256"] {
		err = objects.ErrSHA256
	}
	if IsRefusal(err) {
		// Nothing was asked for yet, so it is the account or the repository that is refused.
		err = fault.Mark(fault.Options, err)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return s, nil
}

// addRef reads one ref of either version's listing.
func (l *Listing) addRef(line string) {
	fields := strings.Split(line, " ")
	if len(fields) < 2 {
		return
	}
	id, ok := objects.ParseID(fields[0])
	for _, attribute := range fields[2:] {
		if target, found := strings.CutPrefix(attribute, "symref-target:"); found && fields[1] == "HEAD" {
			l.Head = target
		}
	}
	if ok && !id.IsZero() && !strings.HasSuffix(fields[1], "^{}") {
		l.Refs[fields[1]] = id
	}
}

// offered keeps the capabilities that the server has.
func (s *session) offered(capabilities ...string) string {
	var kept string
	for _, capability := range capabilities {
		if s.capabilities[capability] {
			kept += " " + capability
		}
	}
	return kept
}

func (w wire) list(ctx context.Context, prefixes ...string) (Listing, error) {
	s, err := w.open(ctx, uploadPack)
	if err != nil {
		return Listing{}, err
	}
	defer s.close()
	if !s.version2 {
		return s.Listing, nil
	}
	var p packets
	p.line("command=ls-refs")
	p.WriteString(delimiterPacket)
	p.line("symrefs")
	if s.capabilities["ls-refs=unborn"] {
		p.line("unborn")
	}
	for _, prefix := range prefixes {
		p.line("ref-prefix %s", prefix)
	}
	p.WriteString(flushPacket)
	if err := s.send(p.Bytes()); err != nil {
		return Listing{}, err
	}
	lines, err := readLines(s)
	for _, line := range lines {
		s.addRef(line)
	}
	return s.Listing, err
}

// fetch negotiates in one round: it says all that it has, and that it is done.
func (w wire) fetch(ctx context.Context, request objects.Request, pack io.Writer) ([]objects.ID, error) {
	s, err := w.open(ctx, uploadPack)
	if err != nil {
		return nil, err
	}
	defer s.close()
	filter := request.Filter != "" && s.capabilities["filter"] && (s.version2 || s.capabilities["allow-reachable-sha1-in-want"])
	var p packets
	if s.version2 {
		p.line("command=fetch")
		p.WriteString(delimiterPacket)
		p.line("ofs-delta")
		p.line("no-progress")
		p.ids("want", request.Wants)
	} else {
		if !s.capabilities["side-band-64k"] {
			return nil, errOldServer
		}
		p.line("want %s%s", request.Wants[0], s.offered("multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress", "shallow", "filter"))
		p.ids("want", request.Wants[1:])
	}
	if s.capabilities["shallow"] {
		p.ids("shallow", request.Shallow)
		if request.Depth > 0 {
			p.line("deepen %d", request.Depth)
		}
	}
	if filter {
		p.line("filter %s", request.Filter)
	}
	if !s.version2 {
		p.WriteString(flushPacket)
	}
	p.ids("have", request.Haves)
	p.line("done")
	if s.version2 {
		p.WriteString(flushPacket)
	}
	if err := s.send(p.Bytes()); err != nil {
		return nil, err
	}
	lines, _, err := readBands(s, pack)
	var shallow []objects.ID
	for _, line := range lines {
		word, rest, _ := strings.Cut(line, " ")
		if id, ok := objects.ParseID(rest); ok && word == "shallow" {
			shallow = append(shallow, id)
		}
	}
	return shallow, err
}

var errOldServer = errors.New("the server lacks side-band-64k or report-status, which git has had since 2010; upgrade it")
