package agents

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// Answer is the hook's conclusion about a call. The zero value is a denial.
type Answer struct {
	Outcome Outcome
	Reason  string
	Input   call.Input // if not nil, the tool runs with this one
	News    string     // for the model to read, at an event that Tells
}

// Outcome is what an answer tells the agent to do.
type Outcome int

// The outcomes.
const (
	Denied    Outcome = iota
	NoOpinion         // the agent's own checks decide
	Allowed
	AtKeyboard // the agent is to open its own dialog, beside the prompt in the chat
)

func (v Answer) allowOrDeny() call.Outcome {
	if v.Outcome == Allowed || v.Outcome == NoOpinion {
		return call.Allow
	}
	return call.Deny
}

// denial is the reason for a denial, and otherwise empty.
func (v Answer) denial() string {
	if v.Outcome == Denied {
		return v.Reason
	}
	return ""
}

// Reply is an answer in one agent's own JSON. It holds no other agent's fields, since Codex runs the tool if it meets one.
type Reply struct {
	json string
	err  error
}

var emptyReply = Reply{json: "{}"}

func encode[T any](answer T) Reply {
	data, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	return Reply{string(data), err}
}

// Write prints the reply on a line.
func (r Reply) Write(out io.Writer) error {
	if r.err != nil {
		return r.err
	}
	_, err := io.WriteString(out, r.json+"\n")
	return err
}
