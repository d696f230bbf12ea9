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
		d, start := newPacer(store.NewLocal()), time.Now()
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
		d, start := newPacer(store.NewLocal()), time.Now()
		var mu sync.Mutex
		var order []Lane
		var senders sync.WaitGroup
		for _, lane := range []Lane{Replies, Prompts} {
			senders.Go(func() {
				_ = d.Send(t.Context(), group, lane, func() error {
					mu.Lock()
					defer mu.Unlock()
					order = append(order, lane)
					if len(order) == 1 {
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
		senders.Wait()
		if !slices.Equal(order, []Lane{Replies, Prompts, Replies}) {
			t.Errorf("the order was %v", order)
		}
	})
}

func TestRateLimitOnEditsOrThreadsDoesNotHoldPrompts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := newPacer(store.NewLocal()), time.Now()
		for _, lane := range []Lane{Edits, Opening} {
			go func() { _ = d.Send(t.Context(), group, lane, func() error { return &Busy{After: time.Hour} }) }()
		}
		synctest.Wait()
		if err := d.Send(t.Context(), group, Prompts, func() error { return nil }); err != nil || time.Since(start) > 0 {
			t.Errorf("the prompt went after %s: %v", time.Since(start), err)
		}
	})
}

func TestPromptThatIsPutOffForMinutesFailsSoonAndShowsAsTrouble(t *testing.T) {
	for _, after := range []time.Duration{time.Second, 5 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			p, start := newPacer(store.NewLocal()), time.Now()
			err := p.Send(t.Context(), group, Prompts, func() error { return &Busy{After: after} })
			if _, busy := errors.AsType[*Busy](err); !busy || time.Since(start) > CallLimit || p.Trouble(call.Telegram) == "" || p.Trouble(call.Discord) != "" {
				t.Errorf("%v after %s, with trouble %q", err, time.Since(start), p.Trouble(call.Telegram))
			}
			time.Sleep(after)
			if err := p.Send(t.Context(), group, Prompts, func() error { return nil }); err != nil || p.Trouble(call.Telegram) != "" {
				t.Errorf("once it is over: %v, with trouble %q", err, p.Trouble(call.Telegram))
			}
		})
	}
}

func TestBusyGroupsOwnLimitIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, sends := newPacer(store.NewLocal()), 0
		for range 21 {
			err := p.Send(t.Context(), group, Prompts, func() error {
				sends++
				if sends == 21 {
					return &Busy{After: 58 * time.Second}
				}
				if p.Trouble(call.Telegram) != "" {
					t.Error(p.Trouble(call.Telegram))
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestOnlyFailuresThatLastAreTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPacer(store.NewLocal())
		for _, takes := range []time.Duration{0, CallLimit} {
			_ = p.Send(t.Context(), group, Prompts, func() error {
				time.Sleep(takes)
				return errors.New("no answer")
			})
			if got := p.Trouble(call.Telegram); (got != "") != (takes > 0) {
				t.Errorf("a failure of %s gives %q", takes, got)
			}
			time.Sleep(2 * troubleFor)
			if got := p.Trouble(call.Telegram); got != "" {
				t.Errorf("an old failure gives %q", got)
			}
		}
	})
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := newPacer(store.NewLocal()).Send(ctx, group, Edits, func() error { return &Busy{After: time.Hour} })
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPromptsGoAheadOfOtherChatsEditsWhenTheBotIsAtItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, start := newPacer(store.NewLocal()), time.Now()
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
		prompts.Wait()
		if time.Since(start) > 2100*time.Millisecond {
			t.Errorf("two seconds' worth of prompts took %s", time.Since(start))
		}
		edits.Wait()
	})
}
