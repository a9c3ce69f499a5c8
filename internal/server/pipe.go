package server

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"runtime/debug"
)

// After the task, a job and its server say only this to each other, until the outcome.
const (
	mayIPush = '?'
	youMay   = '!'
)

// serverPipe is the job's end.
type serverPipe struct {
	out     io.Writer
	allowed chan struct{}
}

// listen returns when the server is gone.
func (p serverPipe) listen(in io.Reader) {
	for reader := bufio.NewReader(in); ; {
		said, err := reader.ReadByte()
		if err != nil {
			return
		}
		if said == youMay {
			p.allowed <- struct{}{}
		}
	}
}

func (p serverPipe) awaitCaller(ctx context.Context) error {
	if _, err := p.out.Write([]byte{mayIPush}); err != nil {
		return err
	}
	// Many jobs may be paused at once, so none should sit on its garbage.
	go debug.FreeOSMemory()
	select {
	case <-p.allowed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// jobOutput is the server's end of a job's standard output. A job asks again only after an answer.
type jobOutput struct {
	cappedBuffer
	asked chan struct{}
}

func (o *jobOutput) Write(data []byte) (int, error) {
	if o.kept.Len() > 0 || !bytes.HasPrefix(data, []byte{mayIPush}) {
		return o.cappedBuffer.Write(data)
	}
	select {
	case o.asked <- struct{}{}:
	default:
	}
	_, err := o.cappedBuffer.Write(data[1:])
	return len(data), err
}

// cappedBuffer drops what does not fit, so that the writer never blocks.
type cappedBuffer struct {
	kept bytes.Buffer
	room int
}

func (b *cappedBuffer) Write(data []byte) (int, error) {
	b.kept.Write(data[:min(len(data), b.room-b.kept.Len())])
	return len(data), nil
}
