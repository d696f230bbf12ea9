// Package webhook posts the endings of an agent's requests to its receiver, at
// least once, signed by the Standard Webhooks scheme. What is due is in SQL, so
// any replica carries on after a restart.
package webhook

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

const (
	pollEvery    = 500 * time.Millisecond
	attemptLimit = 15 * time.Second
	atOnce       = 16 // for each agent, so that a dead receiver holds up no other's
	longestPause = 10 * time.Minute
	giveUpAfter  = 3 * 24 * time.Hour
)

// NewSecret makes a signing key in the scheme's own form.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	return "whsec_" + base64.StdEncoding.EncodeToString(key)
}

// ending is what a receiver gets. It holds nothing of the call.
type ending struct {
	Type      string        `json:"type"`
	Timestamp time.Time     `json:"timestamp"`
	ID        string        `json:"id"`
	Decision  call.Outcome  `json:"decision"`
	By        call.Cause    `json:"by"`
	Approver  call.Person   `json:"approver,omitempty"`
	Approvers []call.Person `json:"approvers,omitempty"`
}

// Queue makes an ended request due at its agent's receiver, if it has one.
func Queue(tx *store.Tx, r store.Request) {
	if agent := tx.Roster().Agent(r.Agent); agent == nil || agent.Webhook == "" {
		return
	}
	e := ending{Timestamp: r.End.At, ID: r.ID, Decision: r.End.Decision, By: r.End.By, Approver: r.End.Approver, Approvers: r.Approvers()}
	if e.By == call.ByKeyboard {
		e.Decision = call.Deny // the agent's own report must not come back as the server's allow
	}
	tx.AddWebhook(store.Webhook{Request: r.ID, Agent: r.Agent, Body: encode(e)})
}

func encode(e ending) string {
	e.Type = "request.ended"
	body, _ := json.Marshal(e) // every field is elfbot's own text
	return string(body)
}

// Sender is ready once its exported fields are set.
type Sender struct {
	DB  *store.DB
	Log *slog.Logger
	// Transport makes the requests. A round trip follows no redirect.
	Transport http.RoundTripper
	// Void reports whether the yes that allowed a request has stopped holding.
	Void func(tx *store.Tx, request string) bool

	busy sync.Map // the agents that a goroutine is sending for
}

// Run sends what is due until ctx ends.
func (s *Sender) Run(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	for ctxtime.Sleep(ctx, pollEvery) {
		roster, err := s.DB.Refresh(ctx)
		if err != nil {
			continue
		}
		for _, agent := range roster.Agents {
			if agent.Webhook == "" {
				continue
			}
			if _, busy := s.busy.LoadOrStore(agent.Name, true); !busy {
				sending.Go(func() {
					defer s.busy.Delete(agent.Name)
					s.sendAllDue(ctx, agent.Name)
				})
			}
		}
	}
}

func (s *Sender) sendAllDue(ctx context.Context, name string) {
	for more, _ := s.DB.HasDueWebhooks(ctx, name); more; {
		var agent store.Agent
		var due []store.Webhook
		var claimed int
		err := s.DB.Do(ctx, func(tx *store.Tx) {
			// No allow is handed out during a pause, so endings wait for it to end.
			if found := tx.Roster().Agent(name); found != nil && !found.Paused && !tx.Roster().Paused {
				agent, due = *found, tx.ClaimWebhooks(name, atOnce, tx.Now.Add(attemptLimit+2*time.Second))
			}
			claimed = len(due)
			if hold, held := holdOn(tx, name); held {
				for _, w := range due {
					putOff(tx, w, hold)
				}
				due = nil
			}
			for i, w := range due {
				if s.Void(tx, w.Request) {
					due[i].Body = encode(ending{Timestamp: tx.Now, ID: w.Request, Decision: call.Deny, By: call.ByCancelled})
				}
			}
		})
		if err != nil {
			return
		}
		var sending sync.WaitGroup
		for _, w := range due {
			sending.Go(func() { s.settle(ctx, agent, w, s.post(ctx, agent, w)) })
		}
		sending.Wait()
		more = claimed == atOnce
	}
}

func (s *Sender) post(ctx context.Context, agent store.Agent, w store.Webhook) error {
	ctx, cancel := context.WithTimeout(ctx, attemptLimit)
	defer cancel()
	signer, err := standardwebhooks.NewWebhook(agent.WebhookSecret)
	if err != nil {
		return err
	}
	now := time.Now()
	signature, err := signer.Sign(w.Request, now, []byte(w.Body))
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, string(agent.Webhook), strings.NewReader(w.Body))
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // the URL may hold a secret
	}
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Webhook-Id", w.Request)
	req.Header.Set("Webhook-Timestamp", strconv.FormatInt(now.Unix(), 10))
	req.Header.Set("Webhook-Signature", signature)
	resp, err := s.Transport.RoundTrip(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return refusalIn(resp)
	}
	return nil
}

// settle records an attempt. If that fails, the claim lapses and the ending is sent again.
func (s *Sender) settle(ctx context.Context, agent store.Agent, w store.Webhook, failure error) {
	if failure != nil && w.Failures == 0 && ctx.Err() == nil {
		s.Log.Warn("an agent's webhook did not take an ending", "agent", w.Agent, "request", w.Request, "error", failure)
	}
	_ = s.DB.Do(context.WithoutCancel(ctx), func(tx *store.Tx) {
		if failure == nil {
			tx.DropWebhook(w.Request)
			return
		}
		// What an old address said does not bind a new one.
		if now := tx.Roster().Agent(agent.Name); now == nil || now.WebhookSecret != agent.WebhookSecret {
			return
		}
		if refused, ok := errors.AsType[refusal](failure); ok {
			refused.hold(tx, agent.Name)
		}
		putOff(tx, w, failure)
	})
}

// putOff makes an ending due again after a pause, or gives it up if it is too old.
func putOff(tx *store.Tx, w store.Webhook, failure error) {
	problem, left := audit.Summarize(failure.Error()), giveUpAfter-tx.Now.Sub(w.EndedAt)
	if left > 0 {
		refused, _ := errors.AsType[refusal](failure)
		pause := max(min(time.Second<<min(w.Failures, 10), longestPause), refused.until.Sub(tx.Now))
		tx.RetryWebhook(w.Request, problem, tx.Now.Add(min(pause, left)))
		return
	}
	tx.DropWebhook(w.Request)
	tx.Audit(audit.Event{
		Event: audit.WebhookFailed, Severity: audit.Warn, Request: w.Request, Agent: w.Agent,
		Detail: audit.Detail{Reason: "given up after 3 days: " + problem},
	})
}
