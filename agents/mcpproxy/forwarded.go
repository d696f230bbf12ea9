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
)

// retryLife is how long the client has to answer a server's questions about an approved call.
const retryLife = time.Hour

// forwarded follows the requests that the server has yet to answer.
//
// A server may answer a tool call with input_required. The client then sends the call
// again with the answers, and that is still the one call that was approved.
type forwarded struct {
	mu      sync.Mutex
	open    map[jsonrpc.ID]callDigest // zero for a request that is no tool call
	retries []retry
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

	call    callDigest
	expires time.Time
}

func (f *forwarded) add(id jsonrpc.ID, call callDigest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open[id] = call
}

func (f *forwarded) forget(id jsonrpc.ID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.open, id)
}

func (f *forwarded) answered(response *jsonrpc.Response) {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := retry{call: f.open[response.ID], expires: time.Now().Add(retryLife)}
	delete(f.open, response.ID)
	if r.call != (callDigest{}) && json.Unmarshal(response.Result, &r) == nil && r.Type == "input_required" {
		f.retries = append(f.retries, r)
	}
}

// takeRetry reports whether the server asked for this very retry, which it does once.
func (f *forwarded) takeRetry(c callParams) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.retries = slices.DeleteFunc(f.retries, func(r retry) bool { return time.Now().After(r.expires) })
	if c.State == "" && len(c.Responses) == 0 {
		return false
	}
	call := c.digest()
	i := slices.IndexFunc(f.retries, func(r retry) bool {
		unasked := slices.ContainsFunc(c.Responses.Keys(), func(key string) bool { return r.Questions[key] == nil })
		return r.call == call && r.State == c.State && !unasked
	})
	if i >= 0 {
		f.retries = slices.Delete(f.retries, i, i+1)
	}
	return i >= 0
}

func (f *forwarded) unanswered() []jsonrpc.ID {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Keys(f.open))
}
