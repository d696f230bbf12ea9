package hook

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
	"github.com/elfbot/elfbot/security/redact"
)

// A dialog is the file that names a request to the three runs of the hook that share it while the agent's
// own dialog is open: the one that opens that, the one that waits beside it, and the one after the tool,
// which alone learns of a yes at the keyboard. The zero dialog is for an agent whose dialogs wait for the hook.
type dialog struct {
	session session.Store
	name    string
}

const (
	dialogKind = "dialog"
	// handedOver ends a dialog's name until the dialog's event has claimed it.
	handedOver = ".new"
)

// dialog names the call's dialog by what stays the same on its way, since the proof or an answer changes its input.
func (r *run) dialog() dialog {
	if r.sender.Attended == nil {
		return dialog{}
	}
	request := r.ownRequest()
	subject := request.Subject()
	if r.sender.AsksUser(request.Tool) || request.Tool == r.sender.PlanTool {
		subject = ""
	}
	return dialog{r.session, session.Name(dialogKind, request.Tool, string(request.Sandbox), redact.Text(subject))}
}

// followsDialogs reports whether the entries that finish a hand-over are installed.
func (r *run) followsDialogs(workspace string) bool {
	return !slices.ContainsFunc(r.sender.Events, func(e *agents.Event) bool {
		return (e.Kind == agents.Dialog || e.Kind == agents.AfterTool) && !r.sender.Hooked(e.Name, "") && !r.sender.Hooked(e.Name, workspace)
	})
}

// unguardAfterCalls makes the entries that an earlier elfbot installed start the hook after each call.
func (r *run) unguardAfterCalls(workspace string) {
	if r.sender.Guarded("") || r.sender.Guarded(workspace) {
		_ = os.MkdirAll(filepath.Join(r.sender.UserDir(), agents.DialogsDir), 0o700)
	}
}

func (d dialog) write(suffix string, pending call.Decision) error {
	text, err := json.Marshal(pending)
	if err != nil || d.name == "" {
		return err
	}
	return d.session.Write(d.name+suffix, string(text))
}

func (d dialog) read() (pending call.Decision, found bool) {
	found = json.Unmarshal([]byte(d.session.Read(d.name)), &pending) == nil
	return pending, found
}

func (d dialog) remove() {
	d.session.Take(d.name + handedOver)
	d.session.Take(d.name)
}

func (d dialog) handOver(pending call.Decision) error { return d.write(handedOver, pending) }

// claim returns the request that was handed over to this dialog, once. Before a tool, it drops what an earlier call left.
func (d dialog) claim(inDialog bool) (pending call.Decision, found bool) {
	if !inDialog {
		d.remove()
		return pending, false
	}
	if !d.session.Rename(d.name+handedOver, d.name) {
		return pending, false
	}
	return d.read()
}

// wait waits for the chat's answer while the dialog is open. The agent interrupts the hook after a no at its keyboard.
func (d dialog) wait(ctx context.Context, c *client.Client, pending call.Decision) (call.Decision, error) {
	_ = d.write("", pending) // without it, the prompt stays open after a yes at the keyboard
	decision, err := c.Wait(ctx, pending.ID)
	_, unreported := d.read()
	switch {
	case decision.Allowed():
		d.remove()
	case err == nil:
		// The file stays, in case a yes at the keyboard crossed this no.
	case unreported || d.name == "":
		pending.Keyboard = pending.Keyboard && errors.Is(ctx.Err(), context.Canceled)
		_ = closeRequest(ctx, c, pending, false)
		d.remove()
	}
	return decision, err
}

// closeRequest reports the keyboard's answer where the server offered the keyboard, and otherwise withdraws.
func closeRequest(ctx context.Context, c *client.Client, pending call.Decision, ran bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connection.NoticeLimit)
	defer cancel()
	if pending.Keyboard {
		return c.ReportKeyboard(ctx, pending.ID, ran)
	}
	return c.Withdraw(ctx, pending.ID)
}

// reportRan tells the server of a yes at the keyboard, after the call. If its request still has a file, the chat did not allow it.
func (r *run) reportRan(ctx context.Context) error {
	dialog := r.dialog()
	pending, found := dialog.claim(true)
	if !found {
		pending, found = dialog.read()
	}
	if !found {
		return nil
	}
	dialog.remove()
	server, err := connection.Open(r.Server)
	if err != nil {
		return err
	}
	if err = closeRequest(ctx, server.Client, pending, true); err == nil && pending.Keyboard {
		r.awaitResult(pending.ID)
	}
	return err
}
