package agents

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/redact"
)

// While a dialog is open at the agent's keyboard, its request is open in the chat too. Three runs of
// the hook share it: the one that opens the dialog, the one that waits beside it, and the one after the
// tool, which alone learns of a yes at the keyboard. A dialogNote is the file that names the request to them.
// It is empty for an agent whose dialogs wait for the hook.
type dialogNote string

// openDialogs is the directory of the notes, below the user's settings. It exists only while there
// are some, so that the entry after each tool call can skip starting elfbot.
const openDialogs = "hooks/elfbot-dialogs"

// handedOver ends a note's name until the dialog's event has claimed it.
const handedOver = ".new"

func (r *run) dialogNote() dialogNote {
	if r.sender.attended == nil {
		return ""
	}
	// The input changes on its way, by the proof or by an answer, so the note goes by what stays.
	request, _ := r.sender.request(r.payload)
	subject := request.Subject()
	if r.sender.asksUser(request.Tool) || request.Tool == r.sender.planTool {
		subject = ""
	} else if original, _, found := r.sender.kit().CutProof(subject); found && r.event != r.sender.events[0] {
		subject = original
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{request.Tool, string(request.Sandbox), redact.Text(subject)}))
	return dialogNote(filepath.Join(r.sender.userDir(), openDialogs, fmt.Sprintf("%s-%x", r.sessionName(), sum[:16])))
}

// followsDialogs reports whether the entries that finish a hand-over are installed.
func (r *run) followsDialogs(workspace string) bool {
	return !slices.ContainsFunc(r.sender.events, func(e *event) bool {
		return (e.kind == dialog || e.kind == afterTool) && !r.sender.hooked(e.name, "") && !r.sender.hooked(e.name, workspace)
	})
}

func (n dialogNote) write(suffix string, pending call.Decision) error {
	text, err := json.Marshal(pending)
	if err != nil || n == "" {
		return err
	}
	dir := filepath.Dir(string(n))
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(string(n)+suffix, text, 0o600))
}

func (n dialogNote) read() (pending call.Decision, found bool) {
	text, err := os.ReadFile(string(n))
	return pending, err == nil && json.Unmarshal(text, &pending) == nil
}

func (n dialogNote) remove() {
	if n != "" {
		_ = os.Remove(string(n) + handedOver)
		_ = os.Remove(string(n))
		_ = os.Remove(filepath.Dir(string(n))) // only if it is empty
	}
}

func (n dialogNote) handOver(pending call.Decision) error { return n.write(handedOver, pending) }

// claim returns the request that was handed over to this dialog, once. Before a tool, it drops what an earlier call left.
func (n dialogNote) claim(inDialog bool) (pending call.Decision, found bool) {
	if n == "" {
		return pending, false
	}
	if !inDialog {
		_ = os.Remove(string(n) + handedOver)
		_ = os.Remove(string(n))
		return pending, false
	}
	if os.Rename(string(n)+handedOver, string(n)) != nil {
		return pending, false
	}
	return n.read()
}

// wait waits for the chat's answer while the dialog is open. The agent interrupts the hook after a no at its keyboard.
func (n dialogNote) wait(ctx context.Context, c *client.Client, pending call.Decision) (call.Decision, error) {
	_ = n.write("", pending) // without it, the prompt stays open after a yes at the keyboard
	decision, err := c.Wait(ctx, pending.ID)
	_, unreported := n.read()
	switch {
	case decision.Allowed():
		n.remove()
	case err == nil:
		// The note stays, in case a yes at the keyboard crossed this no.
	case unreported || n == "":
		pending.Keyboard = pending.Keyboard && errors.Is(ctx.Err(), context.Canceled)
		_ = closeRequest(ctx, c, pending, false)
		n.remove()
	}
	return decision, err
}

// closeRequest reports the keyboard's answer where the server offered the keyboard, and otherwise withdraws.
func closeRequest(ctx context.Context, c *client.Client, pending call.Decision, ran bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), noticeLimit)
	defer cancel()
	if pending.Keyboard {
		return c.ReportKeyboard(ctx, pending.ID, ran)
	}
	return c.Withdraw(ctx, pending.ID)
}

// reportRan follows a tool call. If its request still has a note, the chat did not allow it, so the keyboard did.
func (r *run) reportRan(ctx context.Context) error {
	note := r.dialogNote()
	pending, found := note.claim(true)
	if !found {
		pending, found = note.read()
	}
	if !found {
		return nil
	}
	note.remove()
	server, err := Connect(r.Options)
	if err != nil {
		return err
	}
	return closeRequest(ctx, server.Client, pending, true)
}

// dropDialogNotes removes a session's notes, and those that a killed session left.
func (r *run) dropDialogNotes() {
	for _, path := range filesMatching(filepath.Join(r.sender.userDir(), openDialogs), "*") {
		info, err := os.Stat(path)
		if err == nil && (strings.HasPrefix(info.Name(), r.sessionName()) || time.Since(info.ModTime()) > settings.MaxTimeout) {
			dialogNote(path).remove()
		}
	}
}
