package hook

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Interruptible returns a context that ends on a signal to stop, or when the
// parent process has gone: an agent may kill only the shell that it started.
func Interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	signalled, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	ctx, cancel := context.WithCancelCause(signalled)
	go func(starter int) {
		for tick := time.Tick(250 * time.Millisecond); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				if os.Getppid() != starter {
					cancel(errors.New("the process that asked has ended"))
				}
			}
		}
	}(os.Getppid())
	return ctx, func() {
		cancel(nil)
		stop()
	}
}
