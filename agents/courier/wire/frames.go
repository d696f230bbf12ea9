package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

// A frame is a kind, a length of four bytes, and that much data.
type kind byte

const (
	opening kind = iota + 1 // the request
	input                   // empty at the input's end
	output
	errorOutput
	pulse // says that the request was taken, and finds out whether the caller is still there
	status
)

const (
	maxFrame = 1 << 20 // so also the limit on a request
	maxChunk = 64 << 10
)

func readFrame(r io.Reader) (kind, []byte, error) {
	var header [5]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxFrame {
		return 0, nil, fmt.Errorf("a message is over the limit of %d MiB", maxFrame>>20)
	}
	data := make([]byte, length)
	_, err := io.ReadFull(r, data)
	return kind(header[0]), data, err
}

// A sender writes whole frames, for any number of goroutines.
type sender struct {
	mu sync.Mutex
	to io.Writer
}

func (s *sender) send(k kind, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err := s.to.Write(append(binary.BigEndian.AppendUint32([]byte{byte(k)}, uint32(len(data))), data...))
	return err
}

// A stream writes frames of one kind.
type stream struct {
	*sender
	kind kind
}

func (s stream) Write(data []byte) (n int, err error) {
	for n < len(data) {
		chunk := data[n:min(len(data), n+maxChunk)]
		if err := s.send(s.kind, chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// inputReader reads the caller's input out of its frames.
type inputReader struct {
	from io.Reader
	left []byte
	err  error
}

func (r *inputReader) Read(into []byte) (int, error) {
	if len(r.left) == 0 && r.err == nil {
		var k kind
		switch k, r.left, r.err = readFrame(r.from); {
		case r.err != nil || k != input:
			r.left, r.err = nil, errors.New("the caller's input broke off")
		case len(r.left) == 0:
			r.err = io.EOF
		}
	}
	n := copy(into, r.left)
	r.left = r.left[n:]
	return n, r.err
}
