package transport

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/rendergate/rendergate/internal/fault"
	"github.com/rendergate/rendergate/internal/git/objects"
	"github.com/rendergate/rendergate/internal/transfer"
)

type packets struct{ bytes.Buffer }

func (p *packets) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	fmt.Fprintf(p, "%04x%s\n", len(text)+5, text)
}

func (p *packets) ids(word string, ids []objects.ID) {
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
	// Sizes 0 to 2 are markers, and the others count their own four digits.
	if err != nil || size == 3 {
		return nil, fault.Errorf(fault.Options, "the answer is not in git's protocol; check the URL")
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

func hungUp(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the server hung up; try again")
	}
	return connectionError(fault.Temporary, err)
}

// connectionError gives err a kind, and has the request tried again if its connection broke
// off. As with charts, one that could not be made at all, or that ran out of time, is not.
func connectionError(kind fault.Kind, err error) error {
	err = fault.Mark(kind, err)
	onWire, isOnWire := errors.AsType[*net.OpError](err)
	neverMade := isOnWire && (onWire.Op == "dial" || onWire.Op == "proxyconnect")
	failure, isNetwork := errors.AsType[net.Error](err)
	timedOut := isNetwork && failure.Timeout()
	if fault.KindOf(err) != fault.Temporary || neverMade || timedOut {
		return err
	}
	return transfer.Cut(err)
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
