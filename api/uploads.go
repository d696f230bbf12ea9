package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"github.com/elfbot/elfbot/call"
)

const (
	// smallBody is the size up to which a body never waits behind a large one.
	smallBody = 64 << 10
	// agentShare is the bytes that one agent may have in each lane.
	agentShare = call.MaxBody

	roomPatience = 20 * time.Second
	readPatience = 30 * time.Second
)

var errBusy = problem(http.StatusTooManyRequests, "busy", "the server is busy with other large calls; send this one again shortly")

// uploads bounds the bytes of agents' bodies that are being read or judged, since judging one takes many times its size.
type uploads struct{ small, large *lane }

func newUploads() uploads {
	return uploads{small: newLane(4 * agentShare), large: newLane(2 * agentShare)}
}

// A lane is room for bodies. An agent queues for its own share first, so it can neither fill the lane nor the lane's queue.
type lane struct {
	room   *semaphore.Weighted
	shares sync.Map // by agent's name
}

func newLane(bytes int64) *lane { return &lane{room: semaphore.NewWeighted(bytes)} }

func (l *lane) enter(ctx context.Context, agent string, bytes int64) (leave func(), err error) {
	stored, known := l.shares.Load(agent)
	if !known {
		stored, _ = l.shares.LoadOrStore(agent, semaphore.NewWeighted(agentShare))
	}
	share := stored.(*semaphore.Weighted)
	if !acquire(ctx, share, bytes) {
		return nil, errBusy
	}
	if !acquire(ctx, l.room, bytes) {
		share.Release(bytes)
		return nil, errBusy
	}
	return func() {
		l.room.Release(bytes)
		share.Release(bytes)
	}, nil
}

func acquire(ctx context.Context, room *semaphore.Weighted, bytes int64) bool {
	if room.TryAcquire(bytes) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, roomPatience)
	defer cancel()
	return room.Acquire(ctx, bytes) == nil
}

// Upload is an agent's body, which stays unread until there is room for it.
type Upload struct {
	r     *http.Request
	w     http.ResponseWriter
	leave func()
}

// Resolve is how huma hands over the request.
func (u *Upload) Resolve(ctx huma.Context) []error {
	u.r, u.w = humago.Unwrap(ctx)
	return nil
}

// read waits for room, and then reads the body. The room is held until close.
func (u *Upload) read(ctx context.Context, room uploads) (body []byte, err error) {
	size, lane := u.r.ContentLength, room.small
	if size < 0 {
		// A body of unknown length shows by its start whether it is small.
		if body, err = u.readUpTo(nil, smallBody+1); err != nil {
			return nil, err
		}
		size = int64(len(body))
		if size > smallBody {
			size = call.MaxBody
		}
	}
	if size > smallBody {
		lane = room.large
	}
	if u.leave, err = lane.enter(ctx, caller(ctx).Agent, size); err != nil {
		return nil, err
	}
	return u.readUpTo(body, int(size)+1) // one more byte shows a body that is over the limit
}

func (u *Upload) readUpTo(start []byte, most int) ([]byte, error) {
	connection := http.NewResponseController(u.w)
	_ = connection.SetReadDeadline(time.Now().Add(readPatience))
	body := append(make([]byte, 0, most), start...)
	for len(body) < most {
		n, err := u.r.Body.Read(body[len(body):most])
		body = body[:len(body)+n]
		if errors.Is(err, io.EOF) {
			// The deadline would otherwise end the wait for a person too.
			_ = connection.SetReadDeadline(time.Time{})
			break
		}
		if err != nil {
			return nil, problem(http.StatusBadRequest, "invalid", fmt.Sprintf("the body did not arrive whole within %s", readPatience))
		}
	}
	return body, nil
}

// close gives the room back. It reads past a body that was refused unread, since a client that is still sending would miss the answer.
func (u *Upload) close() {
	if u.leave != nil {
		u.leave()
		return
	}
	_, _ = io.CopyN(io.Discard, u.r.Body, call.MaxBody)
}
