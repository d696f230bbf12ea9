package store

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// opener connects to one database, as one more replica each time.
type opener func() (*DB, error)

// eachDB runs a test of the contract on a new database of each kind.
func eachDB(t *testing.T, test func(*testing.T, opener)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "an odd? name #1.db")
		test(t, func() (*DB, error) { return OpenSQLite(context.Background(), path) })
	})
	t.Run("postgres", func(t *testing.T) {
		url := secret.New(testenv.SharedPostgres(t).NewDatabase(t))
		test(t, func() (*DB, error) { return OpenPostgres(context.Background(), url) })
	})
}

func (open opener) must(t *testing.T) *DB {
	t.Helper()
	db, err := open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func write(t *testing.T, db *DB, work func(*Tx)) {
	t.Helper()
	if err := db.Write(t.Context(), func(tx *Tx) error { work(tx); return nil }); err != nil {
		t.Error(err)
	}
}

func event(reason string) audit.Event {
	return audit.Event{Event: audit.PermissionGranted, Severity: audit.Info, Detail: audit.Detail{Reason: reason}}
}

func verify(t *testing.T, db *DB, earlier audit.Head) audit.Report {
	t.Helper()
	report, err := db.Verify(t.Context(), earlier)
	if err != nil {
		t.Fatal(err)
	}
	return report
}
