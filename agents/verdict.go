package agents

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// verdict is the hook's conclusion about a call. The zero verdict is a denial.
type verdict struct {
	outcome outcome
	reason  string
	input   call.Input // if not nil, the tool runs with this one
}

type outcome int

const (
	denied    outcome = iota
	noOpinion         // the agent's own checks decide
	allowed
	atKeyboard // the agent is to open its own dialog, beside the prompt in the chat
)

// verdictOf turns the server's allow into the hook's only where that may skip the agent's own checks.
func (r *run) verdictOf(request call.Request, d call.Decision) verdict {
	safe, inDialog := call.LookupTool(request.Tool).Safe(), r.event.kind == dialog
	switch {
	case d.Decision == call.Pending:
		return verdict{outcome: atKeyboard, reason: "elfbot needs a person's yes, here or in the chat"}
	case !d.Allowed():
		return verdict{reason: Refusal(d, nil)}
	case r.payload.planning() && !inDialog:
		return verdict{outcome: noOpinion}
	case d.By == call.ByMode && (request.Leaving() || request.Dialog != ""):
		// A mode has no objection, but it neither opens the agent's sandbox nor answers its dialog.
		return verdict{outcome: noOpinion}
	case safe && !inDialog && d.By != call.ByHuman && d.By != call.ByGrant:
		return verdict{outcome: noOpinion}
	}
	return verdict{outcome: allowed, reason: "Allowed by elfbot (" + string(d.By) + ")"}
}

func failure(err error) verdict { return verdict{reason: Refusal(call.Decision{}, err)} }

func (v verdict) allowOrDeny() call.Outcome {
	if v.outcome == allowed || v.outcome == noOpinion {
		return call.Allow
	}
	return call.Deny
}

// denial is the reason for a denial, and otherwise empty.
func (v verdict) denial() string {
	if v.outcome == denied {
		return v.reason
	}
	return ""
}

// reply is a verdict in one agent's own JSON. It holds no other agent's fields, since Codex runs the tool if it meets one.
type reply struct {
	json string
	err  error
}

var emptyReply = reply{json: "{}"}

func encode[T any](answer T) reply {
	data, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	return reply{string(data), err}
}

func (r reply) write(out io.Writer) error {
	if r.err != nil {
		return r.err
	}
	_, err := io.WriteString(out, r.json+"\n")
	return err
}
