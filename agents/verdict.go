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
	by      call.Cause   // of an allow
	sandbox call.Sandbox // where the allowed call runs
	confinement
}

type outcome int

const (
	denied    outcome = iota
	noOpinion         // the agent's own checks decide
	allowed
)

// verdictOf turns the server's allow into the hook's only where that may skip the agent's own checks.
func verdictOf(p payload, r call.Request, d call.Decision) verdict {
	if !d.Allowed() {
		return verdict{reason: Refusal(d, nil)}
	}
	v := verdict{outcome: allowed, reason: "Allowed by elfbot (" + string(d.By) + ")", by: d.By, sandbox: r.Sandbox}
	switch {
	case p.planning():
		v.outcome = noOpinion
	case r.Leaving() && d.By == call.ByMode:
		// A mode that never asks has no objection, but it does not open the agent's sandbox.
		v.outcome = noOpinion
	case call.LookupTool(r.Tool).Safe() && !v.byPerson():
		v.outcome = noOpinion
	}
	return v
}

func failure(err error) verdict { return verdict{reason: Refusal(call.Decision{}, err)} }

// byPerson reports whether a person said yes, now or in a grant.
func (v verdict) byPerson() bool { return v.by == call.ByHuman || v.by == call.ByGrant }

func (v verdict) allowOrDeny() call.Outcome {
	if v.outcome == denied {
		return call.Deny
	}
	return call.Allow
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
