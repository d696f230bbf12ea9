package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestResultsAreReadFromTheEventAfterACall(t *testing.T) {
	shell := func(text string) string {
		return `"tool_name":"run_shell_command","tool_response":{"llmContent":"<untrusted_context>\n` + text + `\n</untrusted_context>"}`
	}
	for _, c := range []struct {
		agent         *Agent
		members, want string
	}{
		{claude, `"hook_event_name":"PostToolUse","tool_response":{"stdout":"Exit code 3","interrupted":false}`, "{true }"},
		{claude, `"hook_event_name":"PostToolUse","tool_response":{"backgroundTaskId":"b1"}`, "{true started in the background}"},
		{claude, `"hook_event_name":"PostToolUseFailure","error":"Exit code 3\nprivate output"`, "{false exit status 3}"},
		{claude, `"hook_event_name":"PostToolUseFailure","error":"File does not exist."`, "{false }"},
		{claude, `"hook_event_name":"PostToolUseFailure","error":"Exit code 130","is_interrupt":true`, "{false interrupted}"},
		{gemini, shell(`Output: a\nExit Code: 9\nb\nProcess Group PGID: 7`), "{true exit status 0}"},
		{gemini, shell(`Output: bad\nExit Code: 3\nProcess Group PGID: 7`), "{false exit status 3}"},
		{gemini, shell(`Output: \nSignal: 9\nProcess Group PGID: 7`), "{false interrupted}"},
		{gemini, shell(`Command was cancelled`), "unknown"},
		{gemini, `"tool_name":"read_file","tool_response":{"error":{"message":"File not found"}}`, "{false }"},
		{cursor, `"hook_event_name":"postToolUse","tool_name":"Shell","tool_output":"{\"exitCode\":2}"`, "{false exit status 2}"},
		{cursor, `"hook_event_name":"postToolUse","tool_name":"Shell","tool_output":"text"`, "unknown"},
	} {
		p, err := ReadPayload(strings.NewReader("{" + c.members + "}"))
		got := "unknown"
		if result, known := c.agent.Result(p); known {
			got = fmt.Sprint(result)
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %s, %v", c.members, got, err)
		}
	}
}

func TestCodexsResultsAreReadFromItsTranscript(t *testing.T) {
	p := Payload{Transcript: filepath.Join(t.TempDir(), "rollout.jsonl")}
	err := os.WriteFile(p.Transcript, []byte(`{"payload":{"type":"item_completed","item":{"id":"call_10","status":"completed","exit_code":0,"aggregated_output":"call_1"}}}
{"payload":{"type":"item_completed","item":{"id":"call_1","status":"failed","exit_code":3}}}
{"payload":{"type":"item_completed","item":{"id":"call_2","status":"completed"}}}
{"payload":{"type":"item_completed","item":{"id":"call_3","stat`), 0o600)
	for id, want := range map[string]string{"call_1": "{false exit status 3} true", "call_2": "{true } true", "call_3": "{false } false"} {
		if got := fmt.Sprint(codexResult(p, id)); err != nil || got != want {
			t.Errorf("%s: got %s, %v", id, got, err)
		}
	}
}
