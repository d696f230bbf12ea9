package channels

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestEventsOfAChatRunInOrderAndOutliveAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		in := NewInbox(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
		var order []int
		acknowledged := false
		in.Ask("chat", func(context.Context) Response { panic("bad event") }, Acknowledger{Now: func(context.Context, Response) { acknowledged = true }})
		for i := range 3 {
			in.Go("chat", func(context.Context) {
				time.Sleep(time.Duration(3-i) * 100 * time.Millisecond)
				order = append(order, i)
			})
		}
		in.Wait()
		if !slices.Equal(order, []int{0, 1, 2}) || !acknowledged || !strings.Contains(log.String(), "bad event") {
			t.Errorf("order %v, acknowledged %v, log %q", order, acknowledged, log.String())
		}
	})
}

func TestStuckEventsHoldUpNoOtherAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, start := NewInbox(t.Context(), slog.Default()), time.Now()
		for range 200 {
			in.Go("chat", func(ctx context.Context) { <-ctx.Done() })
		}
		<-in.Go("chat", func(context.Context) {})
		if time.Since(start) > 3*time.Second {
			t.Errorf("it ran after %s", time.Since(start))
		}
		in.Wait()
		if time.Since(start) > time.Minute {
			t.Errorf("they ended after %s", time.Since(start))
		}
	})
}
