package client

import (
	"context"
	"net/http"

	"github.com/elfbot/elfbot/call"
)

// AskQuestion waits for a person's answer as [Client.Ask] waits for a decision. An allowing decision carries it in Answer.
func (c *Client) AskQuestion(ctx context.Context, question call.Question) (call.Decision, error) {
	return c.Ask(ctx, question.Request())
}

// Notify tells people something that needs no answer. The result says whether it was sent, and if not why.
func (c *Client) Notify(ctx context.Context, notice call.Notice) (call.Noticed, error) {
	var noticed call.Noticed
	r, err := c.send(ctx, http.MethodPost, "/v1/notices", "", notice)
	if err == nil {
		err = r.decode(&noticed)
	}
	if r.status == http.StatusTooManyRequests {
		noticed.RetryAfter = r.retryAfter
	}
	return noticed, err
}

// Requests lists the agent's own requests that wait for a person.
func (c *Client) Requests(ctx context.Context) ([]call.OwnRequest, error) {
	var own call.OwnRequests
	err := c.do(ctx, http.MethodGet, "/v1/requests", nil, &own)
	return own.Requests, err
}

// ReportResult tells whoever approved a call how it went. It can be done once for each call.
func (c *Client) ReportResult(ctx context.Context, id string, result call.Result) error {
	return c.do(ctx, http.MethodPost, requestPath(id)+"/result", result, nil)
}

// ReportChanges tells the server what a call has changed in a project, for the session's facts.
func (c *Client) ReportChanges(ctx context.Context, report call.ChangeReport) error {
	return c.do(ctx, http.MethodPost, "/v1/changes", report, nil)
}

// ReportKeyboard tells the server how a request was answered in the agent's own dialog.
func (c *Client) ReportKeyboard(ctx context.Context, id string, ran bool) error {
	return c.do(ctx, http.MethodPost, requestPath(id)+"/keyboard", call.KeyboardReport{Ran: ran}, nil)
}
