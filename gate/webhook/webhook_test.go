package webhook_test

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/webhook"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// receivers stands in for the network. A host named "hangs" never answers; the others answer with status.
type receivers struct {
	w      *gatetest.World
	mu     sync.Mutex
	status int
	taken  []string

	retryAfter func() string
	delay      time.Duration
	posts      atomic.Int32
}

func (r *receivers) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == "hangs" {
		<-req.Context().Done()
		return nil, req.Context().Err()
	}
	r.posts.Add(1)
	if !ctxtime.Sleep(req.Context(), r.delay) {
		return nil, req.Context().Err()
	}
	header := http.Header{"Location": {"https://elsewhere"}}
	if r.retryAfter != nil {
		header.Set("Retry-After", r.retryAfter())
	}
	body, _ := io.ReadAll(req.Body)
	verifier, _ := standardwebhooks.NewWebhook(r.w.DB.Roster().Agent("shop").WebhookSecret)
	if err := verifier.Verify(body, req.Header); err != nil {
		r.w.T.Error(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.status == http.StatusOK {
		r.taken = append(r.taken, string(body))
	}
	return &http.Response{StatusCode: r.status, Header: header, Body: http.NoBody}, nil
}

func (r *receivers) answer(status int) (taken []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
	return r.taken
}

func (r *receivers) sendFrom(w *gatetest.World) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		(&webhook.Sender{DB: w.DB, Log: slog.New(slog.DiscardHandler), Transport: r, Void: w.Gate.Void}).Run(ctx)
	})
	return func() { cancel(); running.Wait() }
}

func TestAnEndingArrivesSignedThroughFailuresRestartsAndADeadNeighbour(t *testing.T) {
	gatetest.Run(t, gatetest.Options{Agent: settings.Changes{"webhook": "https://hangs/x"}}, func(t *testing.T, w *gatetest.World) {
		shop, r := w.AddAgent("shop", settings.Changes{"webhook": "https://shop/hook"}), &receivers{w: w, status: http.StatusFound}
		stop := r.sendFrom(w)
		w.Check(w.Answer(w.Open(testenv.Bash("make")), gatetest.Ada, call.AnswerDeny))
		shop.Ask(testenv.Call("Read", "path", "a"), "allow mode")
		id := shop.Open(testenv.Call("refund", "order", "A-17"))
		w.Check(w.Answer(id, gatetest.Ada, call.AnswerAllow))
		gatetest.Pass(2 * time.Second)
		if troubles, _ := w.DB.WebhookTroubles(t.Context()); len(troubles) != 1 || troubles[0].Problem != "it answered HTTP 302" {
			t.Errorf("a redirect shows as %+v", troubles)
		}
		stop()

		r.answer(http.StatusOK)
		w.Check(w.Admin.SetPaused(t.Context(), gatetest.Ada, true))
		defer r.sendFrom(w.Another())()
		gatetest.Pass(5 * time.Second)
		early := r.answer(http.StatusOK)
		w.Check(w.Admin.SetPaused(t.Context(), gatetest.Ada, false))
		gatetest.Pass(5 * time.Second)
		taken := r.answer(http.StatusOK)
		if len(early) > 0 || len(taken) != 1 || !strings.Contains(taken[0], `"id":"`+id+`","decision":"allow"`) || strings.Contains(taken[0], "A-17") {
			t.Errorf("during the pause: %v; after it: %v", early, taken)
		}
	})
}

func TestAnAllowThatNoLongerHoldsIsPostedAsADenial(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		shop, r := w.AddAgent("shop", settings.Changes{"webhook": "https://shop/hook"}), &receivers{w: w, status: http.StatusOK}
		w.Check(w.Answer(shop.Open(testenv.Call("refund", "order", "A-17")), gatetest.Ada, call.AnswerAllow))
		w.SetRules("rules: {deny: [refund]}")
		defer r.sendFrom(w)()
		gatetest.Pass(time.Second)
		if taken := r.answer(http.StatusOK); len(taken) != 1 || !strings.Contains(taken[0], `"decision":"deny","by":"cancelled"`) {
			t.Errorf("posted %v", taken)
		}
	})
}

func TestAnEndingIsGivenUpAfterThreeDays(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		w.Stop()
		shop, r := w.AddAgent("shop", settings.Changes{"webhook": "http://localhost:9/hook"}), &receivers{w: w, status: http.StatusBadGateway}
		w.Check(w.Answer(shop.Open(testenv.Bash("make")), gatetest.Ada, call.AnswerDeny))
		gatetest.Pass(3 * 24 * time.Hour)
		defer r.sendFrom(w)()
		gatetest.Pass(time.Second)
		if troubles, _ := w.DB.WebhookTroubles(t.Context()); len(troubles) > 0 || len(w.Events(audit.Filter{Event: audit.WebhookFailed})) != 1 {
			t.Errorf("still waiting: %+v", troubles)
		}
	})
}

func TestPlainHTTPIsForThisMachineOnly(t *testing.T) {
	for url, valid := range map[string]bool{
		"https://shop.example.com/hook?key=1": true, "http://127.0.0.1:8000/": true, "http://[::1]/": true, "HTTP://LocalHost/x": true,
		"http://shop.example.com/": false, "http://localhost.example.com/": false, "https://user:pass@example.com/": false, "ftp://example.com": false,
	} {
		if _, err := (settings.Agent{}).With(settings.Changes{"webhook": url}); (err == nil) != valid {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestRetryAfterHoldsEveryEndingBack(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		shop := w.AddAgent("shop", settings.Changes{"webhook": "https://shop/hook"})
		for _, retryAfter := range []func() string{
			func() string { return "60" },
			func() string { return time.Now().Add(time.Minute).UTC().Format(http.TimeFormat) },
		} {
			r := &receivers{w: w, status: http.StatusTooManyRequests, retryAfter: retryAfter}
			stop := r.sendFrom(w)
			w.Check(w.Answer(shop.Open(testenv.Bash("make a")), gatetest.Ada, call.AnswerDeny))
			gatetest.Pass(time.Second)
			r.answer(http.StatusOK)
			w.Check(w.Answer(shop.Open(testenv.Bash("make b")), gatetest.Ada, call.AnswerDeny))
			gatetest.Pass(57 * time.Second)
			early := r.posts.Load()
			gatetest.Pass(4 * time.Second)
			if taken := r.answer(http.StatusOK); early != 1 || len(taken) != 2 {
				t.Errorf("%d posts within the minute; after it, %v", early, taken)
			}
			stop()
		}
	})
}

func TestAReceiverThatIsGoneGetsNothingMoreAndASlowNewOneGetsItAll(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		shop := w.AddAgent("shop", settings.Changes{"webhook": "https://shop/hook"})
		r := &receivers{w: w, status: http.StatusGone, delay: 14 * time.Second}
		defer r.sendFrom(w)()
		for range 2 {
			w.Check(w.Answer(shop.Open(testenv.Bash("make")), gatetest.Ada, call.AnswerDeny))
			gatetest.Pass(30 * time.Second)
		}
		troubles, _ := w.DB.WebhookTroubles(t.Context())
		if r.posts.Load() != 1 || len(troubles) != 1 || troubles[0].Waiting != 2 || !strings.Contains(troubles[0].Problem, "410 Gone") {
			t.Errorf("%d posts, and %+v", r.posts.Load(), troubles)
		}
		r.answer(http.StatusOK)
		_, err := w.Admin.ChangeAgent(t.Context(), gatetest.Ada, "shop", admin.AgentChange{Settings: settings.Changes{"webhook": "https://shop/new"}})
		w.Check(err)
		gatetest.Pass(16 * time.Second)
		if taken := r.answer(http.StatusOK); len(taken) != 2 {
			t.Errorf("the new address took %v", taken)
		}
	})
}
