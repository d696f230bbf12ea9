// Package mcpproxy puts the gate between an MCP client and a server. It relays
// messages rather than holding a session of its own, so every revision of the
// protocol and every feature passes through; only tool calls are held.
package mcpproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/call"
)

// Check waits for the decision on one call to a tool. Its error refuses the call, and is what to tell the model.
type Check func(ctx context.Context, tool string, arguments call.Input) (Report, error)

// Report is told once how an allowed call went, and must not wait. It is nil if nobody wants to know.
type Report func(call.Result)

func (r Report) failed(why string) {
	if r != nil {
		r(call.Result{Text: why})
	}
}

type proxy struct {
	client, server mcp.Connection
	check          Check
	progress       progress
	forwarded      forwarded
	checks         sync.WaitGroup

	// mu also spans the forwarding of an allowed call, so that its cancellation can never overtake it.
	mu   sync.Mutex
	held map[jsonrpc.ID]context.CancelCauseFunc
}

// Run relays until either side closes or ctx ends. Calls that are still held then are withdrawn.
func Run(ctx context.Context, client, server mcp.Transport, check Check) error {
	p := &proxy{check: check, held: map[jsonrpc.ID]context.CancelCauseFunc{}}
	p.forwarded.open = map[jsonrpc.ID]toolCall{}
	var err error
	p.server, err = server.Connect(ctx)
	if err != nil {
		return fmt.Errorf("starting the MCP server: %w", err)
	}
	p.client, err = client.Connect(ctx)
	if err != nil {
		return errors.Join(err, p.server.Close())
	}
	defer p.client.Close()

	// The server's messages are relayed until it has closed, so that answers under way still arrive.
	session, end := context.WithCancelCause(ctx)
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		end(p.fromServer(context.WithoutCancel(ctx)))
	}()
	end(p.fromClient(session))
	err = context.Cause(session)
	closed := p.server.Close()
	p.checks.Wait()
	<-drained
	unanswered := p.forwarded.abandon()
	if errors.Is(err, errClientLeft) || ctx.Err() != nil {
		return nil
	}
	// A client would otherwise wait for these until its own timeout.
	for _, id := range slices.AppendSeq(unanswered, maps.Keys(p.held)) {
		_ = p.client.Write(ctx, &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}})
	}
	return errors.Join(err, closed)
}

var errClientLeft = errors.New("the MCP client left")

func (p *proxy) fromServer(ctx context.Context) error {
	for {
		message, err := p.server.Read(ctx)
		if errors.Is(err, io.EOF) {
			return errors.New("the MCP server ended")
		} else if err != nil {
			return fmt.Errorf("reading from the MCP server: %w", err)
		}
		if response, ok := message.(*jsonrpc.Response); ok {
			p.forwarded.answered(response)
		}
		p.progress.adjust(message)
		if err := p.client.Write(ctx, message); err != nil {
			return errClientLeft
		}
	}
}

func (p *proxy) fromClient(ctx context.Context) error {
	for {
		message, err := p.client.Read(ctx)
		if errors.Is(err, io.EOF) {
			return errClientLeft
		} else if err != nil {
			return fmt.Errorf("reading from the MCP client: %w", err)
		}
		request, _ := message.(*jsonrpc.Request)
		switch {
		case request != nil && strings.EqualFold(strings.TrimSpace(request.Method), "tools/call"):
			p.hold(ctx, request)
		case request != nil && p.cancel(request):
		default:
			if request != nil && request.IsCall() {
				p.forwarded.add(request.ID, toolCall{})
			}
			if err := p.server.Write(ctx, message); err != nil {
				return fmt.Errorf("writing to the MCP server: %w", err)
			}
		}
	}
}

type callParams struct {
	Name      string     `json:"name,case:ignore"`
	Arguments call.Input `json:"arguments,case:ignore"`
	// State and Responses come with a retry after input_required.
	State     string     `json:"requestState,case:ignore"`
	Responses call.Input `json:"inputResponses,case:ignore"`
	Meta      struct {
		ProgressToken jsontext.Value `json:"progressToken"`
	} `json:"_meta"`
}

// shown is all that the server would act on: the arguments, and beside them whatever a retry adds.
func (c callParams) shown() call.Input {
	input := maps.Clone(c.Arguments)
	add := func(name string, value jsontext.Value) {
		for input[name] != nil {
			name = "_" + name
		}
		input[name] = value
	}
	if len(c.Responses) > 0 {
		add("inputResponses", jsontext.Value(c.Responses.Canonical()))
	}
	if c.State != "" {
		state, _ := json.Marshal(c.State)
		add("requestState", state)
	}
	return input
}

// readCall refuses repeated names, in any letter case, in which the server could find another call than the one approved.
func readCall(params []byte) (callParams, bool) {
	c := callParams{}
	var exact map[string]jsontext.Value
	if json.Unmarshal(params, &c) != nil || json.Unmarshal(params, &exact) != nil || exact["name"] == nil || c.Name == "" {
		return c, false
	}
	if c.Arguments == nil {
		c.Arguments = call.Input{}
	}
	return c, len(c.Arguments) == 0 || exact["arguments"] != nil
}

func (p *proxy) hold(ctx context.Context, request *jsonrpc.Request) {
	if !request.IsCall() {
		return // with no id it could be neither refused nor cancelled
	}
	params, ok := readCall(request.Params)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !ok || p.held[request.ID] != nil {
		_ = p.client.Write(ctx, &jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams,
			Message: `elfbot denied this call: it needs an id of its own, one "name", and at most one "arguments" object, with no field repeated`}})
		return
	}
	waiting, cancel := context.WithCancelCause(ctx)
	p.held[request.ID] = cancel
	p.checks.Go(func() {
		defer cancel(nil)
		var refusal error
		report, isRetry := p.forwarded.takeRetry(params)
		if !isRetry {
			stop := p.progress.report(waiting, p.client, request.ID, params.Meta.ProgressToken)
			report, refusal = p.check(waiting, params.Name, params.shown())
			stop()
		}
		p.release(ctx, waiting, request, toolCall{params.digest(), report}, refusal)
	})
}

func (p *proxy) release(ctx, waiting context.Context, request *jsonrpc.Request, c toolCall, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if waiting.Err() != nil {
		p.progress.forget(request.ID)
		c.report.failed("the client cancelled it before it ran")
		return
	}
	delete(p.held, request.ID)
	if refusal == nil {
		p.forwarded.add(request.ID, c)
		refusal = p.server.Write(ctx, request)
		if refusal == nil {
			return
		}
		p.forwarded.forget(request.ID, "it could not be sent to the MCP server")
	}
	p.progress.forget(request.ID)
	// resultType is required by newer revisions, and ignored by older ones.
	result, _ := json.Marshal(struct {
		Content    []map[string]string `json:"content"`
		IsError    bool                `json:"isError"`
		ResultType string              `json:"resultType"`
	}{[]map[string]string{{"type": "text", "text": refusal.Error()}}, true, "complete"}, jsontext.AllowInvalidUTF8(true))
	_ = p.client.Write(ctx, &jsonrpc.Response{ID: request.ID, Result: result})
}

// cancel reports whether the message cancelled a held call, which the server has never heard of.
func (p *proxy) cancel(message *jsonrpc.Request) bool {
	id, why := cancellation(message)
	if why == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.forwarded.forget(id, "the client cancelled it, perhaps after it ran")
	cancel, held := p.held[id]
	if held {
		cancel(why)
		delete(p.held, id)
	}
	return held
}

// errTimedOut ends a Check whose client stopped waiting by itself, and so may well call again.
var errTimedOut = errors.New("the MCP client timed out")

// saysTimeout matches the reasons that the SDKs give for a timeout, since the protocol has no code for one.
var saysTimeout = regexp.MustCompile(`(?i)timed? ?out|deadline exceeded`)

// cancellation reads which request a message cancels, and why. Any other message has no why.
func cancellation(message *jsonrpc.Request) (id jsonrpc.ID, why error) {
	var params mcp.CancelledParams
	if message.Method != "notifications/cancelled" || json.Unmarshal(message.Params, &params) != nil {
		return id, nil
	}
	id, err := jsonrpc.MakeID(params.RequestID)
	switch {
	case err != nil:
		return id, nil
	case saysTimeout.MatchString(params.Reason):
		return id, errTimedOut
	}
	return id, context.Canceled
}
