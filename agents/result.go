package agents

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
)

// A result holds only words of elfbot's and a status, since a call's output is not for everyone who reads the chat.

// Exited is the result of a command that ended with this status.
func Exited(status int) call.Result {
	return call.Result{OK: status == 0, Text: "exit status " + strconv.Itoa(status)}
}

var (
	inBackground = call.Result{OK: true, Text: "started in the background"}
	interrupted  = call.Result{Text: "interrupted"}

	claudeStatus = regexp.MustCompile(`^"Exit code (\d+)`)
	// geminiEnding matches the lines that follow a command's output. The status is left out if it is zero.
	geminiEnding = regexp.MustCompile(`(?:\nExit Code: (\d+))?(\nSignal: .*)?(?:\nBackground PIDs: .*)?\nProcess Group PGID: \d+\s*(?:</untrusted_context>\s*)?$`)
)

func exitedWith(digits string) call.Result {
	status, _ := strconv.Atoi(digits) // none is zero
	return Exited(status)
}

func claudeResult(p Payload) (call.Result, bool) {
	switch status := claudeStatus.FindSubmatch(p.Error); {
	case string(p.Interrupted) == "true" || string(DecodeInput(p.Result)["interrupted"]) == "true":
		return interrupted, true
	case status != nil:
		return exitedWith(string(status[1])), true
	case p.Task() != "":
		return inBackground, true
	}
	return call.Result{OK: p.Event == "PostToolUse"}, true
}

func geminiResult(p Payload) (call.Result, bool) {
	response := DecodeInput(p.Result)
	if failed := response["error"].Kind() == '{'; failed || p.Tool != "run_shell_command" {
		return call.Result{OK: !failed}, true
	}
	switch ending := geminiEnding.FindStringSubmatch(response.Text("llmContent")); {
	case string(DecodeInput(p.Input)["is_background"]) == "true":
		return inBackground, true
	case ending == nil:
		return call.Result{}, false
	case ending[2] != "":
		return interrupted, true
	default:
		return exitedWith(ending[1]), true
	}
}

func cursorResult(p Payload) (call.Result, bool) {
	if failed := strings.HasSuffix(p.Event, "Failure"); failed || call.LookupTool(p.Tool).Kind != call.Shell {
		return call.Result{OK: !failed}, true
	}
	output := DecodeInput([]byte(textOf(p.Output)))
	status, err := strconv.Atoi(string(output["exitCode"]))
	return Exited(status), err == nil
}

// codexResult looks a call up near the end of the session's transcript. No event of Codex's says whether a command failed.
func codexResult(p Payload, callID string) (call.Result, bool) {
	const tail = 8 << 20
	file, err := os.Open(p.Transcript)
	if err != nil {
		return call.Result{}, false
	}
	defer file.Close()
	_, _ = file.Seek(-tail, io.SeekEnd) // this fails for a shorter one, which is read whole
	data, _ := io.ReadAll(io.LimitReader(file, tail))
	for line := range bytes.Lines(data) {
		var entry struct {
			Payload struct {
				Type string `json:"type"`
				Item struct {
					ID     string `json:"id"`
					Status string `json:"status"`
					Exit   *int   `json:"exit_code"`
				} `json:"item"`
			} `json:"payload"`
		}
		item := &entry.Payload.Item
		switch {
		case !bytes.Contains(line, []byte(callID)) || json.Unmarshal(line, &entry) != nil || entry.Payload.Type != "item_completed" || item.ID != callID:
		case item.Exit != nil:
			return Exited(*item.Exit), true
		case item.Status == "completed" || item.Status == "failed":
			return call.Result{OK: item.Status == "completed"}, true
		}
	}
	return call.Result{}, false
}
