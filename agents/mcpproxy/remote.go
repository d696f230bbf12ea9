package mcpproxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/outbound"
)

const versionHeader = "Mcp-Protocol-Version"

// Remote reaches a server over streamable HTTP. It adds to the SDK's transport
// what the SDK does only for a session of its own: the negotiated version, the
// stream of unprompted messages, and calls that run side by side.
type Remote struct {
	URL    string
	Header http.Header // sent with every request
}

// Connect implements mcp.Transport.
func (r Remote) Connect(ctx context.Context) (mcp.Connection, error) {
	c := &remoteConn{Remote: r, incoming: make(chan jsonrpc.Message), calls: map[jsonrpc.ID]remoteCall{}}
	c.transport.NoDeadlines = true
	c.http = &http.Client{Transport: c, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	transport := mcp.StreamableClientTransport{Endpoint: r.URL, HTTPClient: c.http, MaxEventSize: anySize}
	var err error
	c.Connection, err = transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c.life, c.end = context.WithCancelCause(context.WithoutCancel(ctx))
	go c.receive()
	return c, nil
}

type remoteConn struct {
	mcp.Connection
	Remote
	http     *http.Client
	life     context.Context
	end      context.CancelCauseFunc
	incoming chan jsonrpc.Message
	version  atomic.Pointer[string]

	transport outbound.Transport

	mu    sync.Mutex
	calls map[jsonrpc.ID]remoteCall
}

type remoteCall struct {
	method string
	cancel context.CancelFunc
}

// RoundTrip adds the user's headers and the negotiated version.
func (c *remoteConn) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	maps.Copy(request.Header, c.Header)
	if version := c.version.Load(); version != nil && request.Header.Get(versionHeader) == "" {
		request.Header.Set(versionHeader, *version)
	}
	return c.transport.RoundTrip(request)
}

func (c *remoteConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.life.Done():
		return nil, context.Cause(c.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *remoteConn) Close() error {
	c.end(io.EOF)
	return c.Connection.Close()
}

func (c *remoteConn) deliver(message jsonrpc.Message) {
	select {
	case c.incoming <- message:
	case <-c.life.Done():
	}
}

func (c *remoteConn) take(id jsonrpc.ID) remoteCall {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.calls[id]
	delete(c.calls, id)
	if taken.cancel == nil {
		taken.cancel = func() {}
	}
	return taken
}

func (c *remoteConn) receive() {
	for {
		message, err := c.Connection.Read(c.life)
		if err != nil {
			c.end(withoutURL(err))
			return
		}
		if response, ok := message.(*jsonrpc.Response); ok {
			answered := c.take(response.ID)
			answered.cancel()
			var result struct {
				Version string `json:"protocolVersion"`
			}
			if answered.method == "initialize" && json.Unmarshal(response.Result, &result) == nil {
				c.version.Store(&result.Version)
			}
		}
		c.deliver(message)
	}
}

func (c *remoteConn) Write(ctx context.Context, message jsonrpc.Message) error {
	request, _ := message.(*jsonrpc.Request)
	if request != nil && request.IsCall() {
		c.start(request)
		return nil
	}
	if request != nil {
		if id, why := cancellation(request); why != nil {
			c.take(id).cancel() // in newer revisions, closing the stream is the cancellation
		}
	}
	// Nothing answers these, and a lasting failure shows in Read.
	if c.Connection.Write(ctx, message) == nil && request != nil && request.Method == "notifications/initialized" {
		go c.listen()
	}
	return nil
}

// start does not wait, because a server may send no headers until the call is over.
func (c *remoteConn) start(request *jsonrpc.Request) {
	ctx, cancel := context.WithCancel(c.life)
	c.mu.Lock()
	c.calls[request.ID] = remoteCall{request.Method, cancel}
	c.mu.Unlock()
	go func() {
		err := c.Connection.Write(ctx, request)
		if err == nil || ctx.Err() != nil {
			return
		}
		c.take(request.ID).cancel()
		failure := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: withoutURL(err).Error()}
		// The SDK marks its own transport errors with a JSON-RPC error too; the server's is the one that comes first.
		if own, ok := errors.AsType[*jsonrpc.Error](err); ok && own.Message != "rejected by transport" {
			failure = own
		} else if request.Method == "server/discover" {
			failure.Code = jsonrpc.CodeMethodNotFound // which makes clients fall back to initialize
		}
		c.deliver(&jsonrpc.Response{ID: request.ID, Error: failure})
	}()
}

// withoutURL drops the endpoint from an error, since its query may hold a key.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reaching the MCP server: %w", wrapped.Err)
	}
	return err
}

// listen relays the messages that the server sends outside any call, for as long as it offers them.
func (c *remoteConn) listen() {
	for c.stream() {
		if !ctxtime.Sleep(c.life, time.Second) {
			return
		}
	}
}

func (c *remoteConn) stream() (again bool) {
	request, err := http.NewRequestWithContext(c.life, http.MethodGet, c.URL, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", "text/event-stream")
	if id := c.SessionID(); id != "" {
		request.Header.Set("Mcp-Session-Id", id)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return true
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		return response.StatusCode >= http.StatusInternalServerError
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, math.MaxInt)
	var data []byte
	for lines.Scan() {
		if part, ok := strings.CutPrefix(lines.Text(), "data:"); ok {
			data = append(append(data, part...), '\n')
		} else if lines.Text() == "" {
			if message, err := jsonrpc.DecodeMessage(data); err == nil {
				c.deliver(message)
			}
			data = nil
		}
	}
	return true
}
