package channels

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

var group = call.Chat{Platform: call.Telegram, ID: "-1"}

// These tests run on synctest's clock, so their times are exact.

func TestBurstGoesAtOnceAndTheRestIsPaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := NewDesk(Config{Limiter: store.NewLocal()}), time.Now()
		for i := range perLane.Burst + 5 {
			_ = d.Send(t.Context(), group, Prompts, func() error { return nil })
			if got, want := time.Since(start).Round(time.Second), time.Duration(max(i+1-perLane.Burst, 0))*time.Second; got != want {
				t.Fatalf("send %d went after %s, want %s", i+1, got, want)
			}
		}
	})
}

func TestRetryAfterHoldsTheChatAndPromptsThenGoFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := NewDesk(Config{Limiter: store.NewLocal()}), time.Now()
		var mu sync.Mutex
		var order []Lane
		var senders sync.WaitGroup
		for _, lane := range []Lane{Replies, Prompts} {
			senders.Go(func() {
				_ = d.Send(t.Context(), group, lane, func() error {
					mu.Lock()
					defer mu.Unlock()
					if order = append(order, lane); len(order) == 1 {
						return &Busy{After: 7 * time.Second}
					} else if time.Since(start) < 7*time.Second {
						t.Errorf("%s went after %s", lane, time.Since(start))
					}
					return nil
				})
			})
			synctest.Wait()
		}
		_ = d.Send(t.Context(), call.Chat{Platform: call.Telegram, ID: "-2"}, Edits, func() error { return nil })
		if time.Since(start) > 0 {
			t.Error("another chat was held too")
		}
		if senders.Wait(); !slices.Equal(order, []Lane{Replies, Prompts, Replies}) {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestRateLimitOnEditsOrThreadsDoesNotHoldPrompts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := NewDesk(Config{Limiter: store.NewLocal()}), time.Now()
		for _, lane := range []Lane{Edits, Opening} {
			go func() { _ = d.Send(t.Context(), group, lane, func() error { return &Busy{After: time.Hour} }) }()
		}
		synctest.Wait()
		if err := d.Send(t.Context(), group, Prompts, func() error { return nil }); err != nil || time.Since(start) > 0 {
			t.Errorf("the prompt went after %s: %v", time.Since(start), err)
		}
	})
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := NewDesk(Config{Limiter: store.NewLocal()}).Send(ctx, group, Prompts, func() error { return &Busy{After: time.Hour} })
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPromptsGoAheadOfOtherChatsEditsWhenTheBotIsAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := NewDesk(Config{Limiter: store.NewLocal()}), time.Now()
		var edits, prompts sync.WaitGroup
		send := func(senders *sync.WaitGroup, lane Lane, n int) {
			for i := range n {
				chat := call.Chat{Platform: call.Telegram, ID: fmt.Sprint(lane, i)}
				senders.Go(func() { _ = d.Send(t.Context(), chat, lane, func() error { return nil }) })
			}
			synctest.Wait()
		}
		send(&edits, Edits, 20*perBot.Rate)
		send(&prompts, Prompts, 2*perBot.Rate)
		if prompts.Wait(); time.Since(start) > 2100*time.Millisecond {
			t.Errorf("two seconds' worth of prompts took %s", time.Since(start))
		}
		edits.Wait()
	})
}
