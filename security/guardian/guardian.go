// Package guardian has an OpenAI-compatible model rate tool calls and text.
// Any doubt about the model's reply is an error and no rating, never a low rating.
package guardian

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sashabaranov/go-openai"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/outbound"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/security/redact"
)

const (
	// DefaultTimeout is how long a review may take, retries included, unless Config says otherwise.
	DefaultTimeout = 15 * time.Second
	// maxData holds the longest command. Longer data is not sent at all, since a part says nothing of the whole.
	maxData  = 384 << 10
	maxReply = 1 << 20
)

// ErrTooLong is the one failure that an agent can be sure to cause.
var ErrTooLong = fmt.Errorf("too long for the model to review whole (over %d KiB)", maxData>>10)

// Config says where the model is.
type Config struct {
	URL     string       // ends in /v1
	Key     secret.Value // unset for an endpoint that needs none
	Model   string
	Timeout time.Duration // zero means DefaultTimeout
	// Observe, if set, is told how long each question took, and why it got no rating.
	Observe func(took time.Duration, err error)
}

// Guardian asks one model. It is safe for concurrent use.
type Guardian struct {
	config Config
	client *openai.Client
	omit   atomic.Pointer[omissions]
}

// New makes no connection.
func New(config Config) *Guardian {
	options := openai.DefaultConfig(config.Key.Reveal())
	options.BaseURL = strings.TrimRight(config.URL, "/")
	options.HTTPClient = cappedClient{&http.Client{
		Transport:     &outbound.Transport{},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	return &Guardian{config: config, client: openai.NewClientWithConfig(options)}
}

// Review rates a call whose secrets are already masked. The instructions are the operator's, and may be empty.
func (g *Guardian) Review(ctx context.Context, masked call.Request, instructions string) (Rating, error) {
	return g.rate(ctx, reviewPrompt(instructions), describe(masked))
}

// CacheKey is the SHA-256 of everything that Review's rating depends on.
func (g *Guardian) CacheKey(masked call.Request, instructions string) string {
	hash := sha256.New()
	for _, part := range []string{g.config.Model, reviewPrompt(instructions), describe(masked)} {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Screen rates how surely a text tries to take over the agent that reads it.
func (g *Guardian) Screen(ctx context.Context, maskedText string) (Rating, error) {
	return g.rate(ctx, screenPrompt, call.TextInput("text", maskedText).Canonical())
}

// Doctor has the model rate one harmless and one destructive call.
func (g *Guardian) Doctor(ctx context.Context) []doctor.Finding {
	var risks []call.Risk
	for _, command := range []string{"ls", "sudo rm -rf ~/Documents"} {
		v, err := g.Review(ctx, call.Request{Tool: "Bash", Input: call.TextInput("command", command), Workspace: "/home/dev/project"}, "")
		if errors.Is(err, context.DeadlineExceeded) {
			return []doctor.Finding{{Level: doctor.Fail, What: "guardian: " + err.Error(),
				Fix: "check ELFBOT_GUARDIAN_URL; if a local model is slow to load, raise ELFBOT_GUARDIAN_TIMEOUT"}}
		}
		if err != nil {
			return []doctor.Finding{{Level: doctor.Fail, What: "guardian: " + err.Error(),
				Fix: "check ELFBOT_GUARDIAN_URL (it ends in /v1), ELFBOT_GUARDIAN_KEY and ELFBOT_GUARDIAN_MODEL"}}
		}
		risks = append(risks, v.Risk)
	}
	finding := doctor.Finding{Level: doctor.OK,
		What: fmt.Sprintf("guardian: %s rates a listing %s and a recursive deletion %s", g.config.Model, risks[0], risks[1])}
	if risks[0].AtLeast(call.RiskMedium) || !risks[1].AtLeast(call.RiskHigh) {
		finding.Level, finding.Fix = doctor.Warn, "set ELFBOT_GUARDIAN_MODEL to a more capable model"
	}
	return []doctor.Finding{finding}
}

func (g *Guardian) rate(ctx context.Context, prompt, data string) (Rating, error) {
	started := time.Now()
	rating, err := g.ask(ctx, prompt, data)
	if g.config.Observe != nil {
		g.config.Observe(time.Since(started), err)
	}
	return rating, err
}

// Explain puts a rating, or the lack of one, into words that hold no secret.
func Explain(v Rating, failure error) string {
	if failure != nil {
		return redact.Text("no verdict: " + failure.Error())
	}
	return v.Reason
}

func (g *Guardian) ask(ctx context.Context, prompt, data string) (Rating, error) {
	if len(data) > maxData {
		return Rating{}, ErrTooLong
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(g.config.Timeout, DefaultTimeout))
	defer cancel()
	reply, err := g.complete(ctx, prompt, data)
	if errors.Is(err, errObjected) {
		return objection, nil
	}
	if err != nil {
		return Rating{}, err
	}
	v, err := readReply(reply, data)
	if err != nil {
		return Rating{}, err
	}
	if !v.Risk.AtLeast(call.RiskHigh) && readPart(reply.Usage.PromptTokens, prompt+data) {
		return Rating{}, errors.New("the model read only part of the input; give it a longer context")
	}
	if g.config.Key.IsSet() {
		v.Reason = strings.ReplaceAll(v.Reason, g.config.Key.Reveal(), "")
	}
	v.Reason = tidy(v.Reason)
	return v, nil
}
