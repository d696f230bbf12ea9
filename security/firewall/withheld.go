package firewall

import (
	"fmt"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/shell"
)

// ForLog returns a call as the log may keep it. Of one that was blocked from
// writing a secret file, that is the paths and the size. Any other is unchanged.
func (r Result) ForLog(req call.Request) call.Request {
	if r.secretFile == "" {
		return req
	}
	size := 0
	req.Input.Walk(func(key, value string) {
		if !call.IsPathKey(key) {
			size += len(value)
		}
	})
	withheld := fmt.Sprintf("[%d bytes withheld]", size)
	req.Reason = ""
	switch tool := call.LookupTool(req.Tool); {
	case tool.Kind == call.Shell:
		req.Input = call.TextInput("command", shell.Join([]string{"tee", r.secretFile})+" # "+withheld)
	case tool.Patch:
		var patch strings.Builder
		for _, path := range req.Paths() {
			patch.WriteString("*** Update File: " + path + "\n")
		}
		req.Input = call.TextInput("command", patch.String()+withheld)
	default:
		kept := call.TextInput("content", withheld)
		for _, key := range req.Input.Keys() {
			if call.IsPathKey(key) && req.Input.Text(key) != "" {
				kept[key] = req.Input[key]
			}
		}
		if len(kept) == 1 {
			kept = call.TextInput("content", withheld, "path", r.secretFile)
		}
		req.Input = kept
	}
	return req
}
