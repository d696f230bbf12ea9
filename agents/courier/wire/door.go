package wire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
)

const (
	maxConversations = 32
	// requestLimit bounds the wait for a request once its caller has knocked.
	requestLimit = 5 * time.Second
	// conversationLimit outlasts the longest wait for a person.
	conversationLimit = 25 * time.Hour
)

// ErrCallerLeft ends a conversation's context when its caller has gone.
var ErrCallerLeft = errors.New("the caller has gone")

// Door is the courier's end of a folder of pipes.
type Door struct {
	// Marks lists the folders in one of which a caller must have left its mark. Nil asks for none.
	Marks []*os.Root

	root  *os.Root
	dir   *os.File
	pipe  *pipe
	place os.FileInfo
}

// Listen makes a door in an empty folder, which it holds open from then on. The door closes with the context.
func Listen(ctx context.Context, root *os.Root) (d *Door, err error) {
	d = &Door{root: root}
	if d.dir, err = root.Open("."); err != nil {
		return nil, err
	}
	if d.pipe, err = d.make(ctx, doorName, os.O_RDWR); err != nil {
		return nil, err
	}
	d.place, err = root.Lstat(doorName)
	return d, err
}

// make makes a pipe and opens it. macOS can make one only by its path, so the open, which is by the held folder, is the check.
func (d *Door) make(ctx context.Context, name string, mode int) (*pipe, error) {
	at, err := os.Stat(d.root.Name())
	held, heldErr := d.dir.Stat()
	if err != nil || heldErr != nil || !os.SameFile(at, held) {
		return nil, errors.New("the courier's folder was replaced")
	}
	if err := makePipe(filepath.Join(d.root.Name(), name)); err != nil {
		return nil, fmt.Errorf("making a pipe in %s: %w", d.root.Name(), err)
	}
	return openPipe(ctx, d.dir, name, mode)
}

// Stands reports whether callers can still find the door.
func (d *Door) Stands() bool {
	now, err := os.Lstat(filepath.Join(d.root.Name(), doorName))
	return err == nil && os.SameFile(now, d.place)
}

// A Handler serves one request, and returns its exit status. Its context ends if the caller leaves.
type Handler func(ctx context.Context, request Request, s Streams) int

// Serve answers knocks until the door's context ends, and returns when every conversation has.
func (d *Door) Serve(handle Handler) {
	var conversations sync.WaitGroup
	defer d.dir.Close()
	defer conversations.Wait()
	defer d.pipe.Close()
	room := make(chan struct{}, maxConversations)
	for knocks := bufio.NewReader(d.pipe); ; {
		line, err := knocks.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
		if name := strings.TrimSpace(string(line)); len(name) == nameLength && strings.Trim(name, "0123456789abcdef") == "" {
			room <- struct{}{}
			conversations.Go(func() {
				defer func() { <-room }()
				d.converse(name, handle)
			})
		}
	}
}

func (d *Door) converse(name string, handle Handler) {
	ctx, stop := context.WithTimeout(d.pipe.ctx, conversationLimit)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	in, err := openPipe(ctx, d.dir, name+".in", os.O_RDONLY)
	if err != nil {
		return
	}
	defer in.Close()
	// The last words of a conversation must still get out when the courier is told to stop.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(tick, end) })()
	out, err := openPipe(lasting, d.dir, name+".out", os.O_WRONLY)
	if err != nil {
		return
	}
	defer out.Close()
	defer cancel(nil) // first, so that closing waits for no read

	to := &sender{to: out}
	s := Streams{In: &inputReader{from: in}, Out: stream{to, output}, Err: stream{to, errorOutput}}
	silent := time.AfterFunc(requestLimit, func() { cancel(ErrCallerLeft) })
	request, err := d.readRequest(in, name)
	silent.Stop()
	code := 1
	if err != nil {
		fmt.Fprintf(s.Err, "elfbot: %v\n", err)
	} else {
		go watchCaller(ctx, to, cancel)
		code = handle(ctx, request, s)
	}
	_ = to.send(status, []byte{byte(code)})
}

func (d *Door) readRequest(in io.Reader, name string) (request Request, err error) {
	k, data, err := readFrame(in)
	switch {
	case err != nil:
		return request, err
	case k != opening || nameOf(data) != name:
		return request, errors.New("the request is not the one that was announced")
	case d.Marks != nil && !slices.ContainsFunc(d.Marks, func(dir *os.Root) bool { return dir.Remove(markPrefix+name) == nil }):
		return request, errors.New("the courier serves only commands that can write to its own project")
	}
	err = call.Decode(data, &request)
	return request, err
}

// watchCaller sends pulses, which fail once nobody reads them.
func watchCaller(ctx context.Context, to *sender, cancel context.CancelCauseFunc) {
	for to.send(pulse, nil) == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick):
		}
	}
	cancel(ErrCallerLeft)
}

// HoldPrefix starts the name of the pipe that a call's shell holds open for as long as it runs.
const HoldPrefix = "call-"

// Hold makes a call's pipe. The channel is closed once the call's shell has written to it and let go of it,
// or if it has not written within the limit, or when the context ends.
func (d *Door) Hold(ctx context.Context, id string, startLimit time.Duration) (ended <-chan struct{}, err error) {
	ctx, cancel := context.WithCancel(ctx)
	p, err := d.make(ctx, HoldPrefix+id, os.O_RDONLY)
	if err != nil {
		cancel()
		return nil, err
	}
	p.unopened = true
	unstarted := time.AfterFunc(startLimit, cancel)
	go func() {
		defer p.Close()
		defer cancel()
		_, err := p.Read(make([]byte, 1))
		unstarted.Stop()
		_ = d.root.Remove(HoldPrefix + id) // so that nobody else can take hold of it
		if err == nil {
			_, _ = io.CopyN(io.Discard, p, 1<<10)
		}
	}()
	return ctx.Done(), nil
}
