package agents

import (
	"bufio"
	"bytes"
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
)

// This file reads how an agent's turn has ended, and whether it can be kept waiting for the next.

// Failure says which error from the model ended the turn.
func (p Payload) Failure() string {
	return strings.TrimSpace(textOf(p.Error) + "\n" + cmp.Or(p.LastMessage, textOf(p.ErrorDetails)))
}

// WhyEnded says why a session is over: by the command that was typed, where the agent's word stands for one.
func (p Payload) WhyEnded() string {
	switch why := textOf(p.Reason); why {
	case "other":
		return ""
	case "prompt_input_exit":
		return "/exit"
	case "clear", "resume", "logout":
		return "/" + why
	default:
		return why
	}
}

// textOf is empty for anything but a JSON string.
func textOf(value jsontext.Value) string { return call.Input{"": value}.Text("") }

func claudeInTerminal() bool { return settings.Env("CLAUDE_CODE_SESSION_ATTENDED") == "1" }

// claudeNotice tells of an MCP server's form always. Any other dialog may be one that the chat is answering, which the server knows.
func claudeNotice(p Payload) call.NoticeKind {
	switch kind := p.NotificationType; {
	case strings.HasPrefix(kind, "elicitation") && strings.HasSuffix(kind, "dialog"):
		return call.NoticeWaiting
	case strings.HasSuffix(kind, "_prompt") || strings.HasSuffix(kind, "_dialog") || strings.HasSuffix(kind, "needs_input"):
		return call.NoticeIdle
	}
	return ""
}

func geminiNotice(p Payload) call.NoticeKind {
	if p.NotificationType == "ToolPermission" {
		return call.NoticeWaiting
	}
	return ""
}

// claudeCanWait is false where a held turn would keep a background task or a timer from the model,
// and once Claude Code would drop another instruction, which it does after eight with no tool call between.
func claudeCanWait(p Payload, inARow int) bool {
	most, _ := strconv.Atoi(settings.Env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"))
	return claudeInTerminal() && len(p.Tasks) == 0 && len(p.Timers) == 0 && inARow < cmp.Or(most, 8)
}

// codexCanWait looks in the transcript, since neither the event nor the environment tells a terminal from `codex exec`.
// Either can resume the other's session, so it is the latest turn that counts.
func codexCanWait(p Payload, _ int) bool {
	file, err := os.Open(p.Transcript)
	if err != nil {
		return false
	}
	defer file.Close()
	var source, trigger string
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxPayload)
	for lines.Scan() {
		var entry struct {
			Type    string `json:"type"`
			Payload struct {
				Type   string         `json:"type"`
				Source jsontext.Value `json:"source"`
				Turn   struct {
					Trigger string `json:"turn_trigger"`
				} `json:"turn_attribution"`
			} `json:"payload"`
		}
		switch line := lines.Bytes(); {
		case !bytes.Contains(line, []byte(`"session_meta"`)) && !bytes.Contains(line, []byte(`"task_started"`)) || json.Unmarshal(line, &entry) != nil:
		case entry.Type == "session_meta":
			source = textOf(entry.Payload.Source)
		case entry.Payload.Type == "task_started":
			trigger = entry.Payload.Turn.Trigger
		}
	}
	return lines.Err() == nil && (source == "cli" && trigger != "exec" || source == "exec" && trigger == "user")
}
