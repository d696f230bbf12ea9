package mcpproxy

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/elfbot/elfbot/call"
)

// retryLife is how long the client has to answer a server's questions about an approved call.
const retryLife = time.Hour

// forwarded follows the requests that the server has yet to answer.
//
// A server may answer a tool call with input_required. The client then sends the call
// again with the answers, and that is still the one call that was approved.
type forwarded struct {
	mu      sync.Mutex
	open    map[jsonrpc.ID]toolCall // zero for a request that is no tool call
	retries []retry
}

// toolCall is an allowed call.
type toolCall struct {
	digest callDigest
	report Report
}

// callDigest stands for a tool's name and arguments.
type callDigest [sha256.Size]byte

func (c callParams) digest() callDigest {
	return sha256.Sum256(fmt.Appendf(nil, "%q%s", c.Name, c.Arguments.Canonical()))
}

// retry is what the server asked the client to come back with.
type retry struct {
	Type      string                    `json:"resultType"`
	State     string                    `json:"requestState"`
	Questions map[string]jsontext.Value `json:"inputRequests"`

	call    toolCall
	expires time.Time
}

func (f *forwarded) add(id jsonrpc.ID, c toolCall) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open[id] = c
}

// forget stops following a request that will get no answer, and reports why.
func (f *forwarded) forget(id jsonrpc.ID, why string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open[id].report.failed(why)
	delete(f.open, id)
}

func (f *forwarded) answered(response *jsonrpc.Response) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := retry{call: f.open[response.ID], expires: time.Now().Add(retryLife)}
	delete(f.open, response.ID)
	if r.call.digest != (callDigest{}) && json.Unmarshal(response.Result, &r) == nil && r.Type == "input_required" {
		f.retries = append(f.retries, r)
	} else if r.call.report != nil {
		r.call.report(resultOf(response))
	}
}

// resultOf says whether a call succeeded, with none of its output.
func resultOf(response *jsonrpc.Response) call.Result {
	var result struct {
		IsError bool           `json:"isError"`
		Task    jsontext.Value `json:"task"`
		Type    string         `json:"resultType"`
	}
	switch {
	case response.Error != nil || json.Unmarshal(response.Result, &result) != nil:
		return call.Result{Text: "the MCP server answered with an error"}
	case result.IsError:
		return call.Result{Text: "the tool returned an error"}
	case result.Task != nil || result.Type == "task":
		return call.Result{OK: true, Text: "started as a task"}
	}
	return call.Result{OK: true}
}

// takeRetry reports whether the server asked for this very retry, which it does once, and returns the first call's Report.
func (f *forwarded) takeRetry(c callParams) (report Report, asked bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.retries = slices.DeleteFunc(f.retries, func(r retry) bool { return time.Now().After(r.expires) })
	if c.State == "" && len(c.Responses) == 0 {
		return nil, false
	}
	digest := c.digest()
	i := slices.IndexFunc(f.retries, func(r retry) bool {
		unasked := slices.ContainsFunc(c.Responses.Keys(), func(key string) bool { return r.Questions[key] == nil })
		return r.call.digest == digest && r.State == c.State && !unasked
	})
	if i >= 0 {
		report = f.retries[i].call.report
		f.retries = slices.Delete(f.retries, i, i+1)
	}
	return report, i >= 0
}

// abandon reports the requests that were never answered, and lists them.
func (f *forwarded) abandon() []jsonrpc.ID {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, c := range f.open {
		c.report.failed("the MCP session ended with no answer, so it may have run")
	}
	return slices.Collect(maps.Keys(f.open))
}
