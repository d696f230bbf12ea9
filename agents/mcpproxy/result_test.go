package mcpproxy_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/elfbot/elfbot/agents/mcpproxy"
	"github.com/elfbot/elfbot/call"
)

func TestAnAllowedCallIsReportedOnceAndWithoutItsOutput(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*wire)
		ok   bool
		text string
	}{
		"success": {func(w *wire) { send(w.server, `"id":0,"result":{"content":[{"type":"text","text":"output"}]}`) }, true, ""},
		"tool's error": {func(w *wire) {
			send(w.server, `"id":0,"result":{"isError":true,"content":[{"type":"text","text":"output"}]}`)
		}, false, "tool returned"},
		"error":       {func(w *wire) { send(w.server, `"id":0,"error":{"code":1,"message":"output"}`) }, false, "answered with an error"},
		"server ends": {func(w *wire) { w.server.Close() }, false, "no answer"},
		"cancelled": {func(w *wire) {
			send(w.client, `"method":"notifications/cancelled","params":{"requestId":0}`)
			send(w.server, `"id":0,"result":{}`)
		}, false, "cancelled"},
		"after more input": {func(w *wire) {
			send(w.server, `"id":0,"result":{"resultType":"input_required","requestState":"s"}`)
			send(w.client, `"id":1,"method":"tools/call","params":{"name":"send","arguments":{"n":12345678901234567890},"requestState":"s"}`)
			send(w.server, `"id":1,"result":{"isError":true}`)
		}, false, "tool returned"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				results := make(chan call.Result, 5)
				w := connectReporting(t, func(context.Context, string, call.Input) (mcpproxy.Report, error) {
					return func(r call.Result) { results <- r }, nil
				})
				send(w.client, heldCall)
				c.then(w)
				if synctest.Wait(); len(results) != 1 {
					t.Fatalf("%d reports", len(results))
				}
				if r := <-results; r.OK != c.ok || !strings.Contains(r.Text, c.text) || strings.Contains(r.Text, "output") {
					t.Errorf("got %+v", r)
				}
			})
		})
	}
}
