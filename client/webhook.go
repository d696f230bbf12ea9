package client

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/elfbot/elfbot/call"
)

const maxWebhook = 64 << 10

// ReadWebhook checks a webhook's signature and age against the agent's secret, and returns the
// ending that it reports: ID, Decision, By and Approver. The same ending may arrive more than once.
func ReadWebhook(r *http.Request, secret string) (call.Decision, error) {
	secret = strings.TrimSpace(secret)
	if strings.TrimPrefix(secret, "whsec_") == "" {
		return call.Decision{}, errors.New("the webhook's secret is empty")
	}
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return call.Decision{}, fmt.Errorf("the webhook's secret is not valid: %w", err)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxWebhook))
	if err == nil {
		err = verifier.Verify(body, r.Header)
	}
	var ending call.Decision
	if err == nil {
		err = json.Unmarshal(body, &ending)
	}
	if err != nil {
		return call.Decision{}, fmt.Errorf("reading the webhook: %w", err)
	}
	return ending, nil
}
