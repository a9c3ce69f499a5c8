package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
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

type packets struct{ bytes.Buffer }

func (p *packets) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	fmt.Fprintf(p, "%04x%s\n", len(text)+5, text)
}

func (p *packets) ids(word string, ids []oid) {
	for _, id := range ids {
		p.line("%s %s", word, id)
	}
}

// readPacket gives nil for a flush or a delimiter.
func readPacket(r io.Reader) ([]byte, error) {
	var head [4]byte
	_, err := io.ReadFull(r, head[:])
	if err != nil {
		return nil, hungUp(err)
	}
	size, err := strconv.ParseUint(string(head[:]), 16, 16)
	if err != nil {
		return nil, errors.New("the answer is not in git's protocol; check the URL")
	}
	if size < 4 {
		return nil, nil
	}
	packet := make([]byte, size-4)
	if _, err := io.ReadFull(r, packet); err != nil {
		return nil, hungUp(err)
	}
	if words, ok := bytes.CutPrefix(packet, []byte("ERR ")); ok {
		return nil, &refusal{string(words)}
	}
	return packet, nil
}

// refusal is an error that the server reported within the protocol.
type refusal struct{ words string }

func (e *refusal) Error() string { return "the server said: " + strings.TrimSpace(e.words) }

func hungUp(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the server hung up; try again")
	}
	return err
}

// readLines reads up to a flush.
func readLines(r io.Reader) ([]string, error) {
	var lines []string
	for {
		packet, err := readPacket(r)
		if packet == nil {
			return lines, err
		}
		lines = append(lines, strings.TrimSuffix(string(packet), "\n"))
	}
}

// readBands splits a multiplexed answer into its data and the server's words.
// It also gives the plain lines that came before.
func readBands(r io.Reader, data io.Writer) (lines []string, words string, err error) {
	for started := false; ; {
		packet, err := readPacket(r)
		switch {
		case err != nil || packet == nil && started:
			return lines, words, err
		case len(packet) == 0:
		case packet[0] == 1:
			started = true
			if _, err := data.Write(packet[1:]); err != nil {
				return lines, words, err
			}
		case packet[0] == 2:
			if len(words) < maxServerWords {
				words += string(packet[1:])
			}
		case packet[0] == 3:
			return lines, words, &refusal{words + string(packet[1:])}
		default:
			lines = append(lines, strings.TrimSuffix(string(packet), "\n"))
		}
	}
}

// session is a conversation whose advertisement has been read.
type session struct {
	conversation
	listing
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
	s := &session{conversation: c, listing: listing{refs: map[string]oid{}}, capabilities: map[string]bool{}}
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
				s.head = head
			}
		}
	}
	if s.capabilities["object-format=sha256"] {
		err = errSHA256
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return s, nil
}

// addRef reads one ref of either version's listing.
func (l *listing) addRef(line string) {
	fields := strings.Split(line, " ")
	if len(fields) < 2 {
		return
	}
	id, ok := parseID(fields[0])
	for _, attribute := range fields[2:] {
		if target, found := strings.CutPrefix(attribute, "symref-target:"); found && fields[1] == "HEAD" {
			l.head = target
		}
	}
	if ok && !id.IsZero() && !strings.HasSuffix(fields[1], "^{}") {
		l.refs[fields[1]] = id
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

func (w wire) list(ctx context.Context, prefixes ...string) (listing, error) {
	s, err := w.open(ctx, uploadPack)
	if err != nil {
		return listing{}, err
	}
	defer s.close()
	if !s.version2 {
		return s.listing, nil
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
		return listing{}, err
	}
	lines, err := readLines(s)
	for _, line := range lines {
		s.addRef(line)
	}
	return s.listing, err
}

// fetch negotiates in one round: it says all that it has, and that it is done.
func (w wire) fetch(ctx context.Context, request fetchRequest, pack io.Writer) ([]oid, error) {
	s, err := w.open(ctx, uploadPack)
	if err != nil {
		return nil, err
	}
	defer s.close()
	filter := request.filter != "" && s.capabilities["filter"] && (s.version2 || s.capabilities["allow-reachable-sha1-in-want"])
	var p packets
	if s.version2 {
		p.line("command=fetch")
		p.WriteString(delimiterPacket)
		p.line("ofs-delta")
		p.line("no-progress")
		p.ids("want", request.wants)
	} else {
		if !s.capabilities["side-band-64k"] {
			return nil, errOldServer
		}
		p.line("want %s%s", request.wants[0], s.offered("multi_ack_detailed", "side-band-64k", "ofs-delta", "no-progress", "shallow", "filter"))
		p.ids("want", request.wants[1:])
	}
	if s.capabilities["shallow"] {
		p.ids("shallow", request.shallow)
		if request.depth > 0 {
			p.line("deepen %d", request.depth)
		}
	}
	if filter {
		p.line("filter %s", request.filter)
	}
	if !s.version2 {
		p.WriteString(flushPacket)
	}
	p.ids("have", request.haves)
	p.line("done")
	if s.version2 {
		p.WriteString(flushPacket)
	}
	if err := s.send(p.Bytes()); err != nil {
		return nil, err
	}
	lines, _, err := readBands(s, pack)
	var shallow []oid
	for _, line := range lines {
		if id, ok := parseID(strings.TrimPrefix(line, "shallow ")); ok {
			shallow = append(shallow, id)
		}
	}
	return shallow, err
}

var errOldServer = errors.New("the server lacks side-band-64k or report-status, which git has had since 2010; upgrade it")
