package wire

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

// tick is how soon a wait notices that it was cancelled.
const tick = 100 * time.Millisecond

// A pipe is one end of a named pipe, whose every wait ends with its context.
// It polls by itself, since Go's own poller misses the end of a named pipe on macOS.
type pipe struct {
	ctx context.Context
	mu  sync.RWMutex // held for each try, so that a closed descriptor is never used
	fd  int
	// unopened says that the other end may have no writer yet, which would otherwise read as the end.
	unopened bool
}

// try does one read or write, and waits a little if the pipe is not ready.
func (p *pipe) try(data []byte, writing bool) (int, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if p.fd < 0 {
		return 0, os.ErrClosed
	}
	if err := context.Cause(p.ctx); err != nil {
		return 0, err
	}
	return transfer(p.fd, data, writing)
}

func (p *pipe) Read(into []byte) (int, error) {
	for pause := time.Millisecond / 8; len(into) > 0; {
		n, err := p.try(into, false)
		switch {
		case n > 0:
			p.unopened = false
			return n, nil
		case errors.Is(err, io.EOF) && p.unopened:
			time.Sleep(pause)
			pause = min(2*pause, tick)
		case err != nil:
			return 0, err
		}
	}
	return 0, nil
}

func (p *pipe) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		n, err = p.try(data[written:], true)
		written += n
	}
	return written, err
}

func (p *pipe) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.fd >= 0 {
		closeFD(p.fd)
	}
	p.fd = -1
}
