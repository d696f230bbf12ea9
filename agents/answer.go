package agents

import "github.com/elfbot/elfbot/call"

// verdict is the hook's conclusion. The zero verdict is a refusal.
type verdict struct {
	stance stance
	reason string
}

type stance int

const (
	refused   stance = iota
	noOpinion        // the agent's own checks decide
	permitted        // a sensitive tool that the mode or a rule lets through
	approved         // by a person, now or in a grant
)

func stanceOf(r call.Request, d call.Decision) stance {
	switch {
	case !d.Allowed():
		return refused
	case d.By == call.ByHuman || d.By == call.ByGrant:
		return approved
	case call.LookupTool(r.Tool).Safe():
		return noOpinion
	case r.Input["dangerouslyDisableSandbox"] != nil && r.Input["dangerouslyDisableSandbox"].Kind() != 'f':
		return noOpinion // only a person lets Claude Code out of its sandbox
	}
	return permitted
}

// reply has every agent's fields. Each agent gets only its own, since Codex runs the tool if it meets another.
type reply struct {
	Specific *specificOutput `json:"hookSpecificOutput,omitempty"`

	Decision call.Outcome `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`

	Permission   call.Outcome `json:"permission,omitempty"`
	UserMessage  string       `json:"user_message,omitempty"`
	AgentMessage string       `json:"agent_message,omitempty"`
}

type specificOutput struct {
	Event      string       `json:"hookEventName"`
	Permission call.Outcome `json:"permissionDecision,omitempty"`
	Reason     string       `json:"permissionDecisionReason,omitempty"`
	Decision   *behavior    `json:"decision,omitempty"`
}

type behavior struct {
	Behavior call.Outcome `json:"behavior"`
	Message  string       `json:"message,omitempty"`
}

func answerClaude(kind eventKind, v verdict) reply {
	// Only a person lifts the agent's own prompt here: in Codex it is the way out of the sandbox.
	switch {
	case kind == ownPrompt && v.stance == refused:
		return reply{Specific: &specificOutput{Event: "PermissionRequest", Decision: &behavior{call.Deny, v.reason}}}
	case kind == ownPrompt && v.stance == approved:
		return reply{Specific: &specificOutput{Event: "PermissionRequest", Decision: &behavior{Behavior: call.Allow}}}
	case kind == ownPrompt || v.stance == noOpinion:
		return reply{}
	case v.stance == refused:
		return reply{Specific: &specificOutput{Event: "PreToolUse", Permission: call.Deny, Reason: v.reason}}
	}
	return reply{Specific: &specificOutput{Event: "PreToolUse", Permission: call.Allow, Reason: v.reason}}
}

// answerCodex never says allow before a tool, which Codex counts as a failed hook.
func answerCodex(kind eventKind, v verdict) reply {
	if kind == beforeTool && v.stance != refused {
		return reply{}
	}
	return answerClaude(kind, v)
}

func answerGemini(_ eventKind, v verdict) reply {
	switch v.stance {
	case refused:
		return reply{Decision: call.Deny, Reason: v.reason}
	case noOpinion:
		return reply{}
	default:
		return reply{Decision: call.Allow}
	}
}

// answerCursor always takes a side, because Cursor counts silence as a failure.
func answerCursor(_ eventKind, v verdict) reply {
	if v.stance == refused {
		return reply{Permission: call.Deny, UserMessage: v.reason, AgentMessage: v.reason}
	}
	return reply{Permission: call.Allow}
}
