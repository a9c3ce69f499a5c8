package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/gitdir"
)

func (w wire) push(ctx context.Context, request PushRequest) error {
	s, err := w.open(ctx, receivePack)
	if err != nil {
		return err
	}
	defer s.close()
	switch current := s.Refs[request.Ref]; {
	case current == request.To:
		return nil
	case current != request.From:
		return gitdir.ErrMoved
	case !s.capabilities["report-status"]:
		return errOldServer
	}
	pack, err := request.Pack(slices.Collect(maps.Values(s.Refs)))
	if err != nil {
		return err
	}
	err = s.update(request, pack)
	_, isRejected := errors.AsType[*RejectedError](err)
	if err == nil || isRejected || fault.KindOf(err) == fault.Options {
		return err
	}
	return &unanswered{err}
}

// update sends the command and its pack, and reads the server's report.
func (s *session) update(request PushRequest, pack []byte) error {
	var p packets
	command := fmt.Sprintf("%s %s %s\x00%s", request.From, request.To, request.Ref, s.offered("report-status", "side-band-64k", "quiet"))
	fmt.Fprintf(&p, "%04x%s%s", len(command)+4, command, flushPacket)
	p.Write(pack)
	if err := s.send(p.Bytes()); err != nil {
		return err
	}
	var lines []string
	var words string
	var err error
	if s.capabilities["side-band-64k"] {
		var report bytes.Buffer
		if _, words, err = readBands(s, &report); err == nil {
			lines, err = readLines(&report)
		}
	} else {
		lines, err = readLines(s)
	}
	if err != nil {
		return err
	}
	if slices.Contains(lines, "ok "+request.Ref) {
		return nil
	}
	var reasons []string
	for _, line := range lines {
		if line != "unpack ok" {
			reasons = append(reasons, strings.TrimPrefix(line, "ng "+request.Ref+" "))
		}
	}
	return &RejectedError{
		Branch: strings.TrimPrefix(request.Ref, gitdir.BranchPrefix),
		Reason: strings.TrimSpace(strings.Join(reasons, "; ") + "\n" + words),
	}
}
