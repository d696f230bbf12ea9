package audit

import (
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
)

// WholeTool says what a grant covers that names no call or pattern.
func WholeTool(tool string) string {
	if call.LookupTool(tool).Kind == call.Shell {
		return "every command that is unflagged, and stays on the machine and in any sandbox"
	}
	return "every unflagged call"
}

// GrantsUsed lists the grants that allowed the event's call. Only its reason names them all.
func (e Event) GrantsUsed() (ids []string) {
	if e.By != call.ByGrant {
		return nil
	}
	for _, named := range strings.Split(e.Reason, " grant ")[1:] {
		id, _, _ := strings.Cut(named, " ")
		ids = append(ids, id)
	}
	return ids
}

// GrantUntil is when the grant that the event created was to expire.
func (e Event) GrantUntil() time.Time {
	until, _ := time.Parse(time.RFC3339, strings.TrimPrefix(e.Reason, "until ")) // zero on any other event
	return until
}
