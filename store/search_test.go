package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

func seqs(t *testing.T, db *DB, f audit.Filter) string {
	t.Helper()
	events, more, err := db.Events(t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	found := []string{}
	for _, e := range events {
		found = append(found, fmt.Sprint(e.Seq))
	}
	if more {
		found = append(found, "more")
	}
	return strings.Join(found, " ")
}

func TestSearchIsLiteralInAnyCaseAndFindsOlderRows(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		bash := func(command string) *call.Request {
			return &call.Request{Tool: "Bash", Input: call.TextInput("command", command)}
		}
		escaped, _ := call.Parse([]byte(`{"tool": "refund", "session": "Old-1", "input": {"note": "caf\u00e9 a\/b \u003ctag\u003e", "order": {"amount": 50000}}}`))
		write(t, db, func(tx *Tx) {
			tx.InsertRequest(Request{ID: "r5", Code: "3k7p", Call: *bash("make axb && still waiting")}, time.Time{})
			for i, detail := range []audit.Detail{
				{Call: bash(strings.Repeat("x ", 300) + "git PUSH origin"), Approver: "telegram:42"},
				{Call: bash(`echo "100%" > C:\tmp\a_b!` + "\n\tdone"), Requester: "telegram:421"},
				{Call: bash("echo ПРИВЕТ ΟΔΟΣ 日本語")},
				{Call: &escaped}, // as the first release wrote it, with no session of its own
				{Summary: "make axb", Session: "old-10"},
				{Actor: "telegram:42", Code: "2a2b"},
			} {
				tx.Audit(audit.Event{Event: audit.PermissionGranted, Request: fmt.Sprint("r", i+1), Agent: fmt.Sprint("a", i%2), Detail: detail})
			}
		})
		for line, want := range map[string]string{
			"git push": "1", `"100%"`: "2", "%": "2", "a_b": "2", `c:\TMP\`: "2", "b!\n\tdone": "2", `\n`: "", "1%0": "", "'": "",
			"привет": "3", "οδος": "3", "echo прив": "3", "本": "3", "CAFÉ A/B <tag>": "4", "50000": "4", "amount": "4", "input": "", "AXB": "5",
			"3K7P": "5", "Still Waiting": "5", "2a2b": "6", "r3": "3", "telegram:42": "6 1",
			"session:old-1": "4", "session:old-10": "5", "person:Telegram:042": "6 1", "person:telegram:42 push": "1", "agent:a1 echo": "2",
			"day:today echo": "3 2", "day:2001-01-01 echo": "", "session:old-1 3k7p": "",
		} {
			f, err := audit.ParseQuery(line).Filter(time.Local)
			if got := seqs(t, db, f); got != want || err != nil {
				t.Errorf("%q: got %q, %v; want %q", line, got, err, want)
			}
		}
	})
}

func TestSearchPagesAcrossItsWindowsInBothDirections(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		write(t, db, func(tx *Tx) {
			for seq := 1; seq <= 2*searchWindow+1; seq++ {
				e := event("")
				if seq%searchWindow <= 1 {
					e.Summary = "needle"
				}
				tx.Audit(e)
			}
		})
		for want, f := range map[string]audit.Filter{
			"8001 8000 4001 4000 1": {}, "1 4000 4001 8000 8001": {Forward: true},
			"8001 8000 more": {Limit: 2}, "4000 1": {Before: 4001, Limit: 2}, "4001 more": {Forward: true, After: 4000, Limit: 1},
		} {
			f.Text = "needle"
			if got := seqs(t, db, f); got != want {
				t.Errorf("%+v: got %q; want %q", f, got, want)
			}
		}
	})
}
