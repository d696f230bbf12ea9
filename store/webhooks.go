package store

import (
	"context"
	"time"
)

// Webhook is a request's ending on its way to the agent's receiver.
type Webhook struct {
	Request, Agent string
	Body           string
	EndedAt        time.Time
	Failures       int
}

// AddWebhook makes an ending due at once.
func (tx *Tx) AddWebhook(w Webhook) {
	tx.exec(`INSERT INTO webhooks (request, agent, body, ended_at, due_at) VALUES ($1, $2, $3, $4, $4)`, w.Request, w.Agent, w.Body, micros(tx.Now))
}

// HasDueWebhooks reports whether any of an agent's is due.
func (db *DB) HasDueWebhooks(ctx context.Context, agent string) (bool, error) {
	due, err := all(ctx, db.reader, single[int], `SELECT 1 FROM webhooks WHERE agent = $1 AND due_at <= $2 LIMIT 1`, agent, time.Now().UnixMicro())
	return len(due) > 0, err
}

// ClaimWebhooks gives the caller up to limit of an agent's due ones. They fall due again at until, unless they are settled first.
func (tx *Tx) ClaimWebhooks(agent string, limit int, until time.Time) []Webhook {
	tx.wrote = true
	return list(tx, func(w *Webhook) []any { return []any{&w.Request, &w.Agent, &w.Body, asTime(&w.EndedAt), &w.Failures} },
		`UPDATE webhooks SET due_at = $4 WHERE request IN (SELECT request FROM webhooks WHERE agent = $1 AND due_at <= $2 ORDER BY due_at LIMIT $3)
		RETURNING request, agent, body, ended_at, failures`, agent, micros(tx.Now), limit, micros(until))
}

// RetryWebhook counts a failure, and makes it due again.
func (tx *Tx) RetryWebhook(request, problem string, at time.Time) {
	tx.exec(`UPDATE webhooks SET failures = failures + 1, problem = $2, due_at = $3 WHERE request = $1`, request, encode(tx, &problem), micros(at))
}

// DropWebhook forgets one that was delivered or given up.
func (tx *Tx) DropWebhook(request string) {
	tx.exec(`DELETE FROM webhooks WHERE request = $1`, request)
}

// ResetWebhooks makes an agent's waiting ones due at once if it has a new receiver, and forgets them if it has none.
func (tx *Tx) ResetWebhooks(agent Agent) {
	WebhookHold(agent.Name).Drop(tx)
	if agent.Webhook == "" {
		tx.exec(`DELETE FROM webhooks WHERE agent = $1`, agent.Name)
		return
	}
	tx.exec(`UPDATE webhooks SET due_at = $2, failures = 0 WHERE agent = $1`, agent.Name, micros(tx.Now))
}

// WebhookTrouble is how one agent's receiver is failing.
type WebhookTrouble struct {
	Agent   string
	Waiting int
	Problem string
}

// WebhookTroubles lists the agents whose receivers have not taken something.
func (db *DB) WebhookTroubles(ctx context.Context) ([]WebhookTrouble, error) {
	return all(ctx, db.scans(), func(t *WebhookTrouble) []any { return []any{&t.Agent, &t.Waiting, asJSON(&t.Problem)} },
		`SELECT agent, count(*), max(problem) FROM webhooks WHERE failures > 0 GROUP BY agent ORDER BY agent`)
}
