package agents

import (
	"crypto/sha256"
	"fmt"
	"os"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/redact"
)

// An agent may follow an approval with its own dialog for the same call, in a
// second run of the hook. A receipt is an empty file that carries the approval
// from one run to the next, so that the person is not asked twice. Losing one
// costs only that second prompt. Its name includes the request's sandbox field,
// so an ordinary yes never answers a dialog about leaving.
const (
	receiptDir  = "receipts"
	receiptLife = 2 * time.Minute
)

func callName(turn string, r call.Request) string {
	r, _ = redact.Request(r) // no hash of a secret is stored
	if call.LookupTool(r.Tool).Kind != call.Other {
		r.Input = r.Input.Without("description") // Codex adds it to the second event
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", []string{r.Session, turn, r.Tool, r.Cwd, string(r.Sandbox), r.Input.Canonical()})))
}

func leaveReceipt(local settings.Local, name string) {
	dir := settings.Local(local.Path(receiptDir))
	entries, _ := os.ReadDir(string(dir))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > receiptLife {
			_ = os.Remove(dir.Path(entry.Name()))
		}
	}
	if dir.Make() == nil {
		_ = os.WriteFile(dir.Path(name), nil, 0o600)
	}
}

// takeReceipt succeeds once for each approval.
func takeReceipt(local settings.Local, name string) bool {
	path := settings.Local(local.Path(receiptDir)).Path(name)
	info, err := os.Stat(path)
	return err == nil && os.Remove(path) == nil && time.Since(info.ModTime()) <= receiptLife
}
