// Package courier does, outside the sandbox, the one step of git or gh that needs the user's credentials.
// It first asks the gate about what would really be sent. One courier runs for each session of an agent.
//
// All that it hears from the sandbox is hostile. It runs no program of the project's, works only in
// repositories of its own, and takes nothing from the project but its remotes and a few plain settings.
package courier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/elfbot/elfbot/agents/courier/wire"
	"github.com/elfbot/elfbot/security/forge"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/security/screen"
)

// courier is one running courier.
type courier struct {
	Session
	project *project
	door    *wire.Door // the sandbox's
	calls   calls
	stop    context.CancelFunc

	kitMu   sync.Mutex
	kitFrom time.Time // the age of the project's settings that the kit was made from
}

// Serve runs a courier for the session that the JSON describes, until that or its agent ends.
// It closes started once it listens, after writing any error to it.
func Serve(ctx context.Context, settings string, started io.WriteCloser) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c := &courier{stop: stop}
	c.calls.scripts, c.calls.running, c.calls.refused = make(chan struct{}, 1), map[string]runningCall{}, map[string]bool{}
	err := json.Unmarshal([]byte(settings), &c.Session)
	if err == nil {
		err = c.run(ctx, started)
	}
	if err != nil {
		_, _ = io.WriteString(started, err.Error())
	}
	return err
}

func (c *courier) run(ctx context.Context, started io.Closer) error {
	if err := os.MkdirAll(filepath.Dir(c.ownDir()), 0o700); err != nil {
		return err
	}
	lock, err := c.claim(ctx)
	if lock == nil {
		return err
	}
	defer lock.Close()
	defer c.clearUp(c.name())
	c.clearUp(c.name())
	if c.project, err = openProject(ctx, c.Session); err != nil {
		return err
	}
	if err := c.writeKit(ctx); err != nil {
		return err
	}
	if c.door, err = c.openDoor(ctx, c.doorDir()); err != nil {
		return err
	}
	c.door.Marks = []*os.Root{}
	for _, dir := range c.project.marks() {
		if root, err := os.OpenRoot(dir); err == nil {
			c.door.Marks = append(c.door.Marks, root)
		}
	}
	hooksDoor, err := c.openDoor(ctx, c.ownDir())
	if err != nil {
		return err
	}
	_ = started.Close()

	var doors sync.WaitGroup
	defer doors.Wait()
	doors.Go(func() { c.door.Serve(c.handler(c.serveSandbox)) })
	doors.Go(func() { hooksDoor.Serve(c.handler(c.serveHook)) })
	c.clearUpOthers()
	for ctx.Err() == nil {
		if _, _, running := describeProcess(c.AgentPID); !running || !c.door.Stands() || !hooksDoor.Stands() {
			c.stop()
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Second / 2):
		}
	}
	return nil
}

// claim takes the session's lock, once any courier that is on its way out has gone. It returns none if another courier answers.
func (c *courier) claim(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(c.ownDir() + ".lock")
	for giveUp := time.Now().Add(hookLimit / 2); time.Now().Before(giveUp); time.Sleep(20 * time.Millisecond) {
		if locked, err := lock.TryLock(); locked {
			return lock, nil
		} else if err != nil || c.tell(ctx, wire.Request{Op: wire.Begin}) == nil {
			return nil, err
		}
	}
	return nil, errors.New("an earlier courier of this session has not ended")
}

// openDoor listens in a new folder. The sandbox can write beside its own, so the folder is made and opened through its parent.
func (c *courier) openDoor(ctx context.Context, dir string) (*wire.Door, error) {
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return nil, err
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	if err := parent.Mkdir(filepath.Base(dir), 0o700); err != nil {
		return nil, err
	}
	root, err := parent.OpenRoot(filepath.Base(dir))
	if err != nil {
		return nil, err
	}
	return wire.Listen(ctx, root)
}

// An exchange is one request being served.
type exchange struct {
	*courier
	wire.Request
	wire.Streams
	settings settings // the project's, as they are now
}

// handler turns an error into words for the agent and an exit status.
func (c *courier) handler(serve func(context.Context, *exchange) error) wire.Handler {
	return func(ctx context.Context, request wire.Request, s wire.Streams) (status int) {
		defer func() {
			if cause := recover(); cause != nil {
				fmt.Fprintf(s.Err, "elfbot: internal error in the courier (%v); please report it\n", cause)
				status = 1
			}
		}()
		x := &exchange{courier: c, Request: request, Streams: s}
		err := serve(ctx, x)
		exit, ran := err.(*exec.ExitError) //nolint:errorlint // a wrapped one has words to say
		switch {
		case err == nil:
			return 0
		case ran && exit.ExitCode() > 0:
			return exit.ExitCode()
		case errors.Is(err, errNotTheUsers):
			return wire.StatusNotTheUsers
		}
		x.say(err)
		return 1
	}
}

// say tells the caller of an error. It is masked, since it may quote a program that holds credentials.
func (x *exchange) say(err error) {
	text := err.Error()
	if errors.Is(err, forge.ErrNotCarried) {
		text += ". " + x.Advice
	}
	fmt.Fprintln(x.Err, "elfbot: "+strings.TrimPrefix(screen.Clean(redact.Text(text)), "elfbot "))
}

func (c *courier) serveSandbox(ctx context.Context, x *exchange) (err error) {
	serve := map[wire.Op]func(context.Context) error{
		wire.Fetch: x.fetch, wire.Push: x.push, wire.GH: x.gh, wire.SignSSH: x.sign, wire.SignGPG: x.sign,
	}[x.Op]
	if serve == nil {
		return fmt.Errorf("%w %.40q", forge.ErrNotCarried, x.Op)
	}
	if x.settings, err = c.project.readSettings(ctx); err != nil {
		return err
	}
	return serve(ctx)
}

func (c *courier) serveHook(ctx context.Context, x *exchange) error {
	switch {
	case x.Op == wire.Stop:
		c.stop()
	case x.Op == wire.End:
		c.calls.end(x.Call)
	case !c.door.Stands():
		c.stop()
		return errors.New("the courier's pipes were removed")
	case x.Call != "":
		return errors.Join(c.writeKit(ctx), c.calls.begin(c.door, x.Request))
	}
	return nil
}
