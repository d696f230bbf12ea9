package hook

import (
	"time"

	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

// receiptLife bounds how long a receipt waits for its dialog.
const receiptLife = 2 * time.Minute

// A receipt is an empty file that carries an approval from one run of the hook to the next, since an
// agent may follow an approval with its own dialog for the same call. Losing one costs only a second prompt.
type receipt struct {
	session session.Store
	name    string
}

// receipt names a call's receipt. The name includes the sandbox field, so an ordinary yes never answers a dialog about leaving.
func (r *run) receipt(request call.Request) receipt {
	request, _ = redact.Request(request) // no hash of a secret is stored
	if call.LookupTool(request.Tool).Kind != call.Other {
		request.Input = request.Input.Without("description") // Codex adds it to the second event
	}
	return receipt{r.session, session.Name("receipt", r.payload.Turn, request.Tool, request.Cwd, string(request.Sandbox), request.Input.Canonical())}
}

func (r receipt) leave() { _ = r.session.Write(r.name, "") }

// take succeeds once for each approval.
func (r receipt) take() bool {
	written, found := r.session.Take(r.name)
	return found && time.Since(written) <= receiptLife
}
