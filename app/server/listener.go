package server

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/ctxtime"
)

const (
	leaseLife  = 5 * time.Second
	leaseEvery = 1500 * time.Millisecond
	// A platform may reset a bot's token after too many sign-ins (Discord: 1,000 a day), so a hopeless one is retried rarely.
	retryHopeless = 10 * time.Minute
)

// listener runs a bot on whichever replica holds its platform's lease.
type listener struct {
	platform channels.Platform
	leases   leaser
	log      *slog.Logger
	gaveUp   func(error)

	started   time.Time
	listening atomic.Bool
	hopeless  atomic.Pointer[string]
}

func (l *listener) trouble() string {
	if cause := l.hopeless.Load(); cause != nil {
		return *cause
	}
	return l.platform.Trouble()
}

// behind reports whether something that was typed may not have been heard yet. Once a dead
// replica's lease has had time to lapse, one that does not listen trusts the one that does.
func (l *listener) behind() bool {
	if l.listening.Load() {
		return l.platform.Behind()
	}
	return l.hopeless.Load() != nil || time.Since(l.started) < leaseLife+leaseEvery
}

func (l *listener) run(ctx context.Context) {
	holder := rand.Text()
	for ctx.Err() == nil {
		pause := leaseEvery
		if held, _ := l.leases.Lease(ctx, string(l.platform.Name), holder, leaseLife); held {
			if err := l.lead(ctx, holder); err != nil {
				cause := err.Error()
				l.hopeless.Store(&cause)
				l.gaveUp(err)
				pause = retryHopeless
			}
		}
		ctxtime.Sleep(ctx, pause)
	}
}

// lead listens until the lease is lost. While Redis is down nobody can take the
// lease over, so it carries on; if two replicas then listen, an event still acts once.
func (l *listener) lead(ctx context.Context, holder string) error {
	l.log.Info("listening", "platform", l.platform.Name)
	l.hopeless.Store(nil)
	l.listening.Store(true)
	defer l.listening.Store(false)

	leading, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for ticks := time.Tick(leaseEvery); ; {
			select {
			case <-leading.Done():
				return
			case <-ticks:
			}
			if held, err := l.leases.Lease(leading, string(l.platform.Name), holder, leaseLife); err == nil && !held {
				l.log.Warn("another replica took over listening", "platform", l.platform.Name)
				stop()
			}
		}
	})
	err := l.platform.Listen(leading)
	if leading.Err() != nil {
		err = nil
	}
	stop()
	renewing.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = l.leases.Lease(last, string(l.platform.Name), holder, 0) // if this fails, the lease lapses
	return err
}
