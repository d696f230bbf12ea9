package undo

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/elfbot/elfbot/agents/checkpoint"
)

// Pause is what the agent says of its commands at a moment between calls.
type Pause struct {
	// TurnEnded says that the agent has just stopped, and Idle that it had stopped some time ago.
	TurnEnded, Idle bool
	// Yields says that the agent lets a command run on without saying so.
	Yields bool
	// TaskOver reports whether a background task is known to have ended. It may be nil.
	TaskOver func(task string) bool
}

// Review takes a checkpoint between calls, and forgets the calls that are over.
func (s Session) Review(ctx context.Context, pause Pause) (News, error) {
	return s.locked(ctx, func(store *checkpoint.Store) error {
		_, err := s.review(ctx, store, pause)
		return err
	})
}

// Prepare takes the checkpoint with which a session starts or ends. It tries again what was left out, and drops what is too old.
func (p Project) Prepare(ctx context.Context) error {
	p.Shelf.Expire()
	s := Session{Project: p, ID: nobody}
	_, err := s.locked(ctx, func(store *checkpoint.Store) error {
		store.Retry()
		taken, err := s.review(ctx, store, Pause{})
		if err == nil {
			p.forgetSolved(taken.LeftOut)
		}
		return err
	})
	return err
}

// nobody is the session of a checkpoint that no agent's event calls for. No agent's session can have this name.
const nobody = "\x00"

// presumedLife is how long a call that seems to be over may still report its end.
const presumedLife = 24 * time.Hour

// longestWait is longer than agents wait for a command. Another session's call that is older is trusted no more than one in the background.
const longestWait = 15 * time.Minute

// review credits the calls that are over for the last time, and then lets them go.
func (s Session) review(ctx context.Context, store *checkpoint.Store, pause Pause) (checkpoint.Taken, error) {
	calls, starts := store.Running(), processesOnce(ctx)
	var over, running []*checkpoint.Call
	for _, c := range calls {
		own := c.Session == s.ID
		switch {
		case c.Presumed:
			if time.Since(c.Began) > presumedLife {
				store.Forget(c)
			}
		case own && c.Task != "":
			if pause.TaskOver != nil && pause.TaskOver(c.Task) {
				over = append(over, c)
			}
		case own && !c.Background && !pause.TurnEnded && !pause.Idle:
		case own && !c.Background && !pause.Yields, len(c.Only) > 0, !mayBeAlive(c, starts):
			over = append(over, c)
			// Unless the turn has only just ended, the user has had time to work since.
			c.Background = c.Background || (!own || pause.Idle) && len(c.Only) == 0
		case !c.Background && (own || time.Since(c.Began) > longestWait):
			c.Background = !own
			running = append(running, c)
		}
	}
	taken, err := s.record(ctx, store, calls, nil)
	if err != nil {
		return taken, err
	}
	for _, c := range over {
		if c.Presumed = true; c.Ended.IsZero() && c.Program != ownProgram {
			_ = store.Put(c) // if this fails, the next review does it
		} else {
			store.Forget(c)
		}
	}
	for _, c := range running {
		c.Background = true
		_ = store.Put(c) // as above
	}
	return taken, nil
}

// mayBeAlive reports whether any process of the user's that started along with a call is still there.
// Where the processes cannot be listed, a call counts as alive for a day.
func mayBeAlive(c *checkpoint.Call, starts func() ([]time.Time, error)) bool {
	// ps counts in whole seconds, and an agent needs a moment to start its sandbox.
	const slack, startup = 1500 * time.Millisecond, 10 * time.Second
	all, err := starts()
	if err != nil {
		return time.Since(c.Began) < presumedLife
	}
	last := c.Ended
	if last.IsZero() {
		last = c.Began.Add(startup)
	}
	return slices.ContainsFunc(all, func(start time.Time) bool {
		return start.After(c.Began.Add(-slack)) && start.Before(last.Add(slack))
	})
}

// processesOnce runs processStarts when it is first needed.
func processesOnce(ctx context.Context) func() ([]time.Time, error) {
	return sync.OnceValues(func() ([]time.Time, error) { return processStarts(ctx) })
}

// processStarts lists when each of the user's processes started, leaving out the kernel's, this one, and those above it.
func processStarts(ctx context.Context) (starts []time.Time, err error) {
	out, err := exec.CommandContext(ctx, "ps", "-U", strconv.Itoa(os.Getuid()), "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "etime=").Output()
	const kernel = "2"
	now, self := time.Now(), strconv.Itoa(os.Getpid())
	parents, ages := map[string]string{}, map[string]time.Duration{}
	for line := range strings.Lines(string(out)) {
		if f := strings.Fields(line); len(f) == 4 && f[1] != self && f[1] != kernel && f[2][0] != 'Z' {
			parents[f[0]], ages[f[0]] = f[1], parseAge(f[3])
		}
	}
	for pid := self; parents[pid] != ""; {
		parent := parents[pid]
		delete(parents, pid)
		pid = parent
	}
	for pid := range parents {
		starts = append(starts, now.Add(-ages[pid]))
	}
	return starts, err
}

// parseAge reads ps's [[DAYS-]HOURS:]MINUTES:SECONDS.
func parseAge(text string) (age time.Duration) {
	numbers := strings.FieldsFunc(text, func(c rune) bool { return c == ':' || c == '-' })
	slices.Reverse(numbers)
	for i, unit := range []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}[:min(4, len(numbers))] {
		n, _ := strconv.Atoi(numbers[i])
		age += time.Duration(n) * unit
	}
	return age
}
