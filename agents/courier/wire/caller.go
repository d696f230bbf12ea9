package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
)

// ErrNoCourier says that nobody listens at a door.
var ErrNoCourier = errors.New("the courier is not running; it starts again with the agent's next call")

// takeLimit bounds the wait for the courier to take a request. It serves only so many at once.
const takeLimit = 2 * time.Minute

// Streams are a conversation's standard input, output and error.
type Streams struct {
	In       io.Reader // nil for none
	Out, Err io.Writer
}

// Call has one conversation with the courier whose door is in dir, and returns its exit status.
// It leaves its mark in the first of the marks that it can write to.
func Call(ctx context.Context, dir string, marks []string, request Request, s Streams) (int, error) {
	request.Nonce = rand.Text()
	data, err := json.Marshal(request)
	if err != nil {
		return 0, errors.New("the courier carries only UTF-8 text")
	}
	if len(data) > maxFrame {
		return 0, fmt.Errorf("the command and its files are over the courier's limit of %d MiB", maxFrame>>20)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	untaken := time.AfterFunc(takeLimit, func() { cancel(errors.New("the courier did not answer")) })
	defer untaken.Stop()

	folder, err := os.Open(dir)
	if err != nil {
		return 0, ErrNoCourier
	}
	defer folder.Close()
	door, err := openPipe(ctx, folder, doorName, os.O_WRONLY)
	if err != nil {
		return 0, ErrNoCourier
	}
	defer door.Close()
	name := nameOf(data)
	defer leaveMark(marks, name)()
	to, from, tidy, err := makePipes(ctx, folder, name)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	defer to.Close()
	defer tidy()
	go knock(door, name, func() {
		if untaken.Stop() {
			cancel(ErrNoCourier)
		}
	})
	go sendAll(&sender{to: to}, data, s.In)

	for taken := false; ; taken = true {
		k, data, err := readFrame(from)
		if !taken {
			untaken.Stop()
			door.Close()
			tidy()
		}
		switch {
		case errors.Is(err, io.EOF):
			return 0, errors.New("the courier broke off")
		case err != nil:
		case k == output:
			_, err = s.Out.Write(data)
		case k == errorOutput:
			_, err = s.Err.Write(data)
		case k == status && len(data) == 1:
			return int(data[0]), nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func leaveMark(marks []string, name string) (remove func()) {
	for _, dir := range marks {
		if path := filepath.Join(dir, markPrefix+name); os.WriteFile(path, nil, 0o600) == nil {
			return func() { _ = os.Remove(path) }
		}
	}
	return func() {}
}

// knock writes a conversation's name to the door. Until that is closed it then writes empty lines, which fail once the courier has gone.
func knock(door *pipe, name string, gone func()) {
	defer gone()
	for line := "\n" + name + "\n"; ; line = "\n" {
		if _, err := io.WriteString(door, line); err != nil {
			return
		}
		time.Sleep(tick)
	}
}

// makePipes makes and opens a conversation's two pipes. Tidy removes their names.
func makePipes(ctx context.Context, dir *os.File, name string) (to, from *pipe, tidy func(), err error) {
	in, out := filepath.Join(dir.Name(), name+".in"), filepath.Join(dir.Name(), name+".out")
	tidy = func() { _, _ = os.Remove(in), os.Remove(out) }
	if err = errors.Join(makePipe(in), makePipe(out)); err == nil {
		to, err = openPipe(ctx, dir, name+".in", os.O_RDWR) // for writing alone, it could not be opened before the courier has
	}
	if err == nil {
		if from, err = openPipe(ctx, dir, name+".out", os.O_RDONLY); err != nil {
			to.Close()
		}
	}
	if err != nil {
		tidy()
		return nil, nil, nil, fmt.Errorf("making pipes for the courier: %w", err)
	}
	from.unopened = true
	return to, from, tidy, nil
}

func sendAll(to *sender, request []byte, in io.Reader) {
	if to.send(opening, request) != nil {
		return
	}
	if in != nil {
		_, _ = io.Copy(stream{to, input}, in)
	}
	_ = to.send(input, nil)
}
