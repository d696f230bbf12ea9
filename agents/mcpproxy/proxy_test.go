package mcpproxy_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/agents/mcpproxy"
	"github.com/elfbot/elfbot/call"
)

// wire is the proxy with both of its sides in the test's hands, line by line.
type wire struct {
	t                  *testing.T
	client, server     io.WriteCloser
	toClient, toServer chan string
	ended              chan error
}

func side(lines chan string) (mcp.Transport, io.WriteCloser) {
	fromPeer, peerWrites := io.Pipe()
	peerReads, toPeer := io.Pipe()
	go func() {
		scanner := bufio.NewScanner(peerReads)
		scanner.Buffer(nil, 64<<20)
		for scanner.Scan() {
			lines <- scanner.Text()
		}
	}()
	return mcpproxy.Lines(fromPeer, toPeer, io.Discard), peerWrites
}

// decide is a Check whose calls need no report.
type decide func(context.Context, string, call.Input) error

func connect(t *testing.T, d decide) *wire {
	return connectReporting(t, func(ctx context.Context, tool string, in call.Input) (mcpproxy.Report, error) {
		return nil, d(ctx, tool, in)
	})
}

func connectReporting(t *testing.T, check mcpproxy.Check) *wire {
	w := &wire{t: t, toClient: make(chan string, 100), toServer: make(chan string, 100), ended: make(chan error, 1)}
	var client, server mcp.Transport
	client, w.client = side(w.toClient)
	server, w.server = side(w.toServer)
	t.Cleanup(func() { _, _ = w.client.Close(), w.server.Close() })
	go func() { w.ended <- mcpproxy.Run(t.Context(), client, server, check) }()
	return w
}

func send(to io.Writer, members string) {
	_, _ = io.WriteString(to, `{"jsonrpc":"2.0",`+members+"}\n")
	synctest.Wait()
}

// expect checks every line that has arrived on a side, each by a part of it.
func (w *wire) expect(lines chan string, parts ...string) {
	w.t.Helper()
	synctest.Wait()
	if len(lines) != len(parts) {
		w.t.Fatalf("%d lines arrived, want %q", len(lines), parts)
	}
	for _, part := range parts {
		if line := <-lines; !strings.Contains(line, part) {
			w.t.Errorf("got %s, want %s in it", line, part)
		}
	}
}

const heldCall = `"id":0,"method":"tools/call","params":{"name":"send","arguments":{"n":12345678901234567890},"_meta":{"progressToken":"p"}}`

func allowAfter(d time.Duration) decide {
	return func(context.Context, string, call.Input) error {
		time.Sleep(d)
		return nil
	}
}

func TestHeldCallReportsRisingProgressWhileTheRestPasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := connect(t, allowAfter(7*time.Second))
		send(w.client, heldCall)
		send(w.client, `"id":"a","method":"server/discover","params":{"new":true}`)
		send(w.server, `"id":"a","error":{"code":-32601,"message":"no"}`)
		send(w.server, `"id":0,"method":"roots/list"`)
		send(w.client, `"id":0,"result":{"roots":[]}`)
		w.expect(w.toServer, `{"new":true}`, `"roots"`)
		time.Sleep(8 * time.Second)
		w.expect(w.toServer, heldCall)
		send(w.server, `"method":"notifications/progress","params":{"progressToken":"p","progress":0}`)
		send(w.client, `"method":"notifications/cancelled","params":{"requestId":0}`)
		w.expect(w.toClient, "-32601", "roots/list", `"progress":1`, `"progress":2`, `"progress":3`)
		w.expect(w.toServer, "notifications/cancelled")
	})
}

func TestCancelledCallIsNeverForwardedEvenIfApproved(t *testing.T) {
	for name, cancel := range map[string]func(*wire){
		"by notification": func(w *wire) { send(w.client, `"method":"notifications/cancelled","params":{"requestId":0}`) },
		"by leaving":      func(w *wire) { w.client.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := connect(t, func(ctx context.Context, _ string, _ call.Input) error {
					<-ctx.Done()
					return nil
				})
				send(w.client, heldCall)
				cancel(w)
				time.Sleep(time.Minute)
				w.expect(w.toServer)
				w.expect(w.toClient)
			})
		})
	}
}

func TestNoSpellingOfACallGetsPastTheGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := connect(t, func(_ context.Context, tool string, in call.Input) error {
			if tool == "read" && in.Text("a") != "bad" {
				return nil
			}
			return errors.New("refused: why")
		})
		for _, params := range []string{
			`{"name":"read","name":"wipe"}`, `{"name":"read","Name":"wipe"}`, `{"name":"read","arguments":{},"ARGUMENTS":{"a":"bad"}}`,
			`{"name":"read","arguments":{"a":"bad","a":"good"}}`, `{"name":"read","Arguments":{"a":"good"}}`, `{"name":"read","arguments":"x"}`, `["wipe"]`,
		} {
			send(w.client, `"id":1,"method":"tools/call","params":`+params)
			w.expect(w.toClient, "-32602")
		}
		send(w.client, `"method":"tools/call","params":{"name":"wipe"}`)
		send(w.client, `"id":2,"method":"Tools/Call","params":{"name":"wipe"}`)
		_, _ = io.WriteString(w.client, `[{"jsonrpc":"2.0","id":3,"method":"tools\/call","params":{"name":"wipe"}}]`+"\n")
		w.expect(w.toClient, `"text":"refused: why"`, `"isError":true`)
		w.expect(w.toServer)
	})
}

func TestServerThatEndsLeavesNoCallUnanswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := connect(t, func(ctx context.Context, _ string, _ call.Input) error {
			<-ctx.Done()
			return nil
		})
		send(w.client, `"id":"a","method":"tools/list"`)
		send(w.client, heldCall)
		w.server.Close()
		if err := <-w.ended; err == nil {
			t.Error("no error")
		}
		w.expect(w.toClient, `"id":"a","error"`, `"id":0,"error"`)
	})
}

func TestStrayLinesAreSkippedAndLargeMessagesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := connect(t, allowAfter(0))
		for _, side := range []io.Writer{w.server, w.client} {
			_, _ = io.WriteString(side, "Listening on stdio\r\n\n{\"level\":\"info\"}\n[1/3] loading\n[]\n42\n{\"jsonrpc\":\n\xff\n")
		}
		send(w.client, heldCall)
		w.expect(w.toServer, heldCall)
		send(w.server, `"id":0,"result":{"text":"`+strings.Repeat("a", mcp.DefaultMaxLineLength)+`end"}`)
		w.expect(w.toClient, `aend"`)
	})
}

func TestOnlyTheRetryThatTheServerAskedForIsSparedAPrompt(t *testing.T) {
	const first = `"id":1,"method":"tools/call","params":{"name":"send","arguments":{"to":"a"}}`
	const retry = `"id":2,"method":"tools/call","params":{"name":"send","arguments":{"to":"a"},"requestState":"s1","inputResponses":{"sure":{"action":"accept"}}}`
	synctest.Test(t, func(t *testing.T) {
		w := connect(t, func(_ context.Context, _ string, in call.Input) error {
			if len(in) == 1 {
				return nil
			}
			return errors.New("asked about " + strings.Join(in.Keys(), " "))
		})
		send(w.client, first)
		send(w.server, `"id":1,"result":{"resultType":"input_required","requestState":"s1","inputRequests":{"sure":{"method":"elicitation/create"}}}`)
		w.expect(w.toServer, first)
		w.expect(w.toClient, "input_required")
		const asked = "asked about inputResponses requestState to"
		for old, changed := range map[string]string{`"a"`: `"b"`, `"send"`: `"wipe"`, `"s1"`: `"s2"`, `"sure"`: `"other"`} {
			send(w.client, strings.Replace(retry, old, changed, 1))
			w.expect(w.toClient, asked)
		}
		send(w.client, retry)
		w.expect(w.toServer, retry)
		send(w.server, `"id":2,"result":{"resultType":"complete"}`)
		send(w.client, retry)
		w.expect(w.toClient, "complete", asked)
	})
}

func TestSDKClientReachesAnHTTPServerThroughTheProxy(t *testing.T) {
	for name, options := range map[string]*mcp.StreamableHTTPOptions{"session": {}, "json": {JSONResponse: true}, "stateless": {Stateless: true}} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var ran atomic.Int32
			server := mcp.NewServer(&mcp.Implementation{Name: "demo"}, nil)
			addTool := func(name string) {
				mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
					ran.Add(1)
					return nil, struct{}{}, nil
				})
			}
			addTool("read")
			addTool("wipe")
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
			remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer demo" || r.Header.Get("Mcp-Session-Id") != "" && r.Header.Get("Mcp-Protocol-Version") == "" {
					t.Errorf("%s with headers %v", r.Method, r.Header)
				}
				handler.ServeHTTP(w, r)
			}))
			defer remote.Close()
			t.Setenv("DEMO_AUTH", "Bearer demo")
			upstream, err := mcpproxy.Transport([]string{remote.URL}, map[string]string{"Authorization": "DEMO_AUTH"})
			if err != nil {
				t.Fatal(err)
			}
			near, far := mcp.NewInMemoryTransports()
			ended := make(chan error, 1)
			go func() {
				ended <- mcpproxy.Run(ctx, far, upstream, func(_ context.Context, tool string, _ call.Input) (mcpproxy.Report, error) {
					return nil, map[string]error{"wipe": errors.New("refused")}[tool]
				})
			}()
			var changed atomic.Bool
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
				ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed.Store(true) },
			}).Connect(ctx, near, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, tool := range []string{"wipe", "read"} {
				if result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool}); err != nil || result.IsError != (tool == "wipe") {
					t.Errorf("%s: got %+v, %v", tool, result, err)
				}
			}
			for !changed.Load() && ctx.Err() == nil {
				addTool("new")
				time.Sleep(50 * time.Millisecond)
			}
			session.Close()
			if err := <-ended; err != nil || ran.Load() != 1 || !changed.Load() {
				t.Errorf("ended with %v after %d calls; heard of the new tool: %v", err, ran.Load(), changed.Load())
			}
		})
	}
}

func TestNameComesFromHowTheServerIsReached(t *testing.T) {
	for target, want := range map[string]string{
		"npx -y @modelcontextprotocol/server-filesystem@1.2 /tmp": "filesystem", "npx @playwright/mcp@latest": "playwright",
		"node /srv/notes/dist/index.js": "notes", "uvx mcp-server-git": "git", "./mcp-demo.js log": "demo", "python -m weather": "weather",
		"docker run -i -e TOKEN example/github-mcp-server:v1": "github", "https://mcp.linear.app/mcp?key=x": "linear",
		"http://localhost:3000/mcp": "localhost-3000", "node server.js secret": "server",
	} {
		if got := mcpproxy.Name(strings.Fields(target)); got != want {
			t.Errorf("%s: got %q, want %q", target, got, want)
		}
	}
}
