package guardian

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"

	"github.com/elfbot/elfbot/internal/ctxtime"
)

// omissions are the parts of a request that an endpoint has refused.
type omissions struct {
	temperature, schema bool
	until               time.Time // then it is offered them again, in case the refusal had another cause
}

// next leaves out what the endpoint complains of, or else the temperature, which matters least.
func (o omissions) next(complaint string) omissions {
	aboutSchema := strings.Contains(complaint, "response_format") || strings.Contains(complaint, "schema")
	if o.temperature || aboutSchema && !o.schema {
		o.schema = true
	} else {
		o.temperature = true
	}
	o.until = time.Now().Add(time.Hour)
	return o
}

var objects = pattern(`content[ _]?(filter|polic|management)|responsibleai|invalid_prompt|usage polic|moderation|data_inspection|prohibited_content|guardrail|\bsafety\b`)

var errObjected = errors.New("the provider objects to the input")

// complete asks the model. It asks again without an option that is refused, and after a 429 while there is time.
func (g *Guardian) complete(ctx context.Context, prompt, data string) (openai.ChatCompletionResponse, error) {
	var omit omissions
	if known := g.omit.Load(); known != nil && time.Now().Before(known.until) {
		omit = *known
	}
	const mostWaits = 3
	for waits := 0; ; {
		reply, err := g.client.CreateChatCompletion(ctx, g.request(prompt, data, omit))
		if err == nil {
			g.omit.Store(&omit)
			return reply, nil
		}
		code, complaint := status(err), complaint(err)
		switch {
		case code != 0 && objects().MatchString(complaint):
			return reply, errObjected
		case (code == http.StatusBadRequest || code == http.StatusUnprocessableEntity) && (!omit.temperature || !omit.schema):
			omit = omit.next(complaint)
		case code == http.StatusTooManyRequests && waits < mostWaits && !strings.Contains(complaint, "insufficient_quota") && pause(ctx, reply.Header(), waits):
			waits++
		default:
			return reply, explain(err)
		}
	}
}

// pause waits as a 429 asks, and reports false at once if that would pass the deadline.
func pause(ctx context.Context, header http.Header, waits int) bool {
	wait := 250 * time.Millisecond << waits
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil {
		wait = time.Duration(min(seconds, 3600) * float64(time.Second))
	}
	deadline, _ := ctx.Deadline()
	return wait < time.Until(deadline) && ctxtime.Sleep(ctx, wait)
}

// complaint is all that a failed response says, in lower case. It may repeat the key, so it is never shown.
func complaint(err error) string {
	text := err.Error()
	if api, ok := errors.AsType[*openai.APIError](err); ok {
		text = fmt.Sprint(api.Code, " ", api.Type, " ", api.Message)
		if api.Param != nil {
			text += " " + *api.Param
		}
	}
	return strings.ToLower(text)
}

// request sets no token cap: endpoints disagree on its name, reasoning can use it up, and the timeout bounds the reply.
func (g *Guardian) request(prompt, data string, omit omissions) openai.ChatCompletionRequest {
	request := openai.ChatCompletionRequest{Model: g.config.Model, Messages: []openai.ChatCompletionMessage{
		{Role: openai.ChatMessageRoleSystem, Content: prompt},
		{Role: openai.ChatMessageRoleUser, Content: data},
	}}
	if !omit.schema {
		request.ResponseFormat = &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "verdict", Strict: true, Schema: jsontext.Value(schema)},
		}
	}
	// The library omits a zero temperature, and refuses any for reasoning models.
	request.Temperature = 0.01
	if omit.temperature || openai.NewReasoningValidator().Validate(request) != nil {
		request.Temperature = 0
	}
	return request
}

// readPart reports whether the endpoint counted too few tokens to have read
// all of sent: some cut input to their context without a word. No context is
// under 512 tokens, so a lower count is a placeholder.
func readPart(tokens int, sent string) bool {
	least := 0
	for word := range strings.FieldsSeq(sent) {
		least += 1 + len(word)/10
	}
	return tokens >= 512 && tokens < least
}

func status(err error) int {
	if api, ok := errors.AsType[*openai.APIError](err); ok {
		return api.HTTPStatusCode
	}
	if request, ok := errors.AsType[*openai.RequestError](err); ok {
		return request.HTTPStatusCode
	}
	return 0
}

// explain drops the library's text, which can hold the response's body and with it the key.
func explain(err error) error {
	if code := status(err); code != 0 {
		return fmt.Errorf("the model's endpoint answered %d %s", code, http.StatusText(code))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the model did not answer in time: %w", context.DeadlineExceeded)
	}
	if errors.Is(err, context.Canceled) {
		return context.Canceled
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("reaching the model: %w", network)
	}
	return errors.New("the model's endpoint sent no chat completion")
}

// cappedClient bounds the reply, which the library would read without limit.
type cappedClient struct{ client *http.Client }

func (c cappedClient) Do(request *http.Request) (*http.Response, error) {
	response, err := c.client.Do(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{io.LimitReader(response.Body, maxReply), response.Body}
	}
	return response, err
}
