package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

func sqliteFile(t *testing.T) (db *DB, size func() int64) {
	path := filepath.Join(t.TempDir(), "elfbot.db")
	db = opener(func() (*DB, error) { return OpenSQLite(t.Context(), path) }).must(t)
	return db, func() (bytes int64) {
		for _, name := range []string{path, path + "-wal"} {
			info, _ := os.Stat(name)
			bytes += info.Size()
		}
		return bytes
	}
}

func TestPruningGivesDiskBack(t *testing.T) {
	t.Parallel()
	db, size := sqliteFile(t)
	for range 20 {
		write(t, db, func(tx *Tx) { tx.Audit(event(strings.Repeat("x", 1<<20))) })
	}
	if err := db.AllowShrinking(t.Context()); err != nil {
		t.Fatal(err)
	}
	before := size()
	if err := db.Prune(t.Context(), time.Now()); err != nil {
		t.Fatal(err)
	}
	if report := verify(t, db, audit.Head{}); before < 20<<20 || size() > 1<<20 || !report.Intact {
		t.Errorf("%d bytes became %d; %+v", before, size(), report)
	}
}

func TestAnEndedRequestsCallIsStoredOnceAndReadsBack(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db, content := open.must(t), strings.Repeat(rand.Text(), 2000)
		r := Request{ID: "r", Call: call.Request{Tool: "Write", Input: call.TextInput("content", content), Workspace: "/w"}}
		write(t, db, func(tx *Tx) { tx.InsertRequest(r, time.Time{}) })
		write(t, db, func(tx *Tx) {
			r.End = End{Decision: call.Allow, At: tx.Now}
			tx.Audit(audit.Event{Request: r.ID, Detail: audit.Detail{Call: &r.Call}})
			tx.EndRequest(&r)
			if again, _ := tx.Request(r.ID); again.Call.Input.Text("content") != content {
				t.Error("the call is missing within the transaction that ended it")
			}
		})
		stored, _ := first(all(t.Context(), db.reader, single[int], `SELECT length(body) + (SELECT length(detail) FROM audit_log) FROM requests`))
		got, err := db.Request(t.Context(), r.ID)
		if stored > len(content)+200 || got.Call.Input.Text("content") != content || got.Call.Workspace != "/w" {
			t.Errorf("%d bytes for %d; read back %.60v, %v", stored, len(content), got.Call, err)
		}
		if err := db.Prune(t.Context(), time.Now().Add(time.Second)); err != nil {
			t.Fatal(err)
		}
		if got, err = db.Request(t.Context(), r.ID); got.Call.Tool != "Write" || err != nil {
			t.Errorf("after retention: %+v, %v", got.Call, err)
		}
	})
}

func TestLargeRowsComeInPagesThatAllVerify(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		for range 7 {
			write(t, db, func(tx *Tx) { tx.Audit(event(strings.Repeat("x", pageBytes/4))) })
		}
		events, more, err := db.Events(t.Context(), audit.Filter{})
		if len(events) != 3 || !more || events[0].Seq != 7 {
			t.Errorf("%d events, more is %v, %v", len(events), more, err)
		}
		if report := verify(t, db, audit.Head{}); !report.Intact || report.Rows != 7 {
			t.Errorf("%+v", report)
		}
	})
}

func TestAFullDiskFailsTheProbe(t *testing.T) {
	t.Parallel()
	db, _ := sqliteFile(t)
	limit := func(conn *sql.DB, pages int) {
		if _, err := conn.ExecContext(context.Background(), fmt.Sprint(`PRAGMA max_page_count = `, pages)); err != nil {
			t.Fatal(err)
		}
	}
	limit(db.writes.DB, 1) // SQLite raises it to the file's present size
	if err := db.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), "full") {
		t.Errorf("with no room: %v", err)
	}
	limit(db.writes.DB, 1<<20)
	if err := db.Probe(t.Context()); err != nil {
		t.Errorf("with room: %v", err)
	}
}
