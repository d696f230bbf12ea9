package mcpproxy

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/internal/ctxtime"
)

const (
	progressMethod = "notifications/progress"
	// A call that needs no person is decided before the first report.
	firstReport = time.Second
	reportEvery = 5 * time.Second
)

// progress keeps clients from timing out a held call. Progress must only ever
// rise, so the server's own figures for that call are raised past the proxy's.
type progress struct {
	mu   sync.Mutex
	sent map[jsonrpc.ID]reports
}

type reports struct {
	token string // as JSON
	count int
}

// report sends progress until stop is called, if the client asked for any.
func (p *progress) report(ctx context.Context, client mcp.Connection, id jsonrpc.ID, token jsontext.Value) (stop func()) {
	if kind := token.Kind(); kind != '"' && kind != '0' {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for count, delay := 1, firstReport; ; count, delay = count+1, reportEvery {
			if !ctxtime.Sleep(ctx, delay) {
				return
			}
			p.mu.Lock()
			if p.sent == nil {
				p.sent = map[jsonrpc.ID]reports{}
			}
			p.sent[id] = reports{canonical(token), count}
			p.mu.Unlock()
			params := fmt.Appendf(nil, `{"progressToken":%s,"progress":%d,"message":"Waiting for approval in elfbot"}`, token, count)
			_ = client.Write(ctx, &jsonrpc.Request{Method: progressMethod, Params: params})
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (p *progress) forget(id jsonrpc.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sent, id)
}

// adjust sees each of the server's messages before the client does.
func (p *progress) adjust(message jsonrpc.Message) {
	if response, ok := message.(*jsonrpc.Response); ok {
		p.forget(response.ID)
	}
	request, ok := message.(*jsonrpc.Request)
	var params map[string]jsontext.Value
	if !ok || request.Method != progressMethod || json.Unmarshal(request.Params, &params) != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sent := range p.sent {
		if sent.token != canonical(params["progressToken"]) {
			continue
		}
		for _, name := range []string{"progress", "total"} {
			if n, err := strconv.ParseFloat(string(params[name]), 64); err == nil {
				params[name] = strconv.AppendFloat(nil, n+float64(sent.count+1), 'f', -1, 64)
			}
		}
		request.Params, _ = json.Marshal(params)
		return
	}
}

func canonical(token jsontext.Value) string {
	token = token.Clone()
	_ = token.Format(jsontext.CanonicalizeRawFloats(true)) // whole numbers keep their digits
	return string(token)
}
