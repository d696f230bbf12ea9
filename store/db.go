package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"

	"github.com/elfbot/elfbot/migrations"
)

// ErrNotFound means that there is no such record.
var ErrNotFound = errors.New("not found")

// DB is the record, in SQLite or Postgres. Reads run side by side; writes go through Write.
// Every call ends within a deadline of its own, whatever the caller's context says.
type DB struct {
	reader
	writer
	reads    *pool
	scanning *pool // for long reads, so that they hold up no decision
	writes   *pool
	postgres bool
	install  string
	files    sqliteFiles
	roster   atomic.Pointer[Roster]
	names    names
	lost     func(error) // nil unless the log is asynchronous
	tallies  tallyCache
}

// pool is a set of connections.
type pool struct {
	*sql.DB
	size int
}

func newPool(db *sql.DB, size int) *pool {
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return &pool{DB: db, size: size}
}

// dropIdle closes the idle connections. What silences one connection, such as a failover, usually silences them all.
func (db *DB) dropIdle() {
	for _, p := range []*pool{db.reads, db.scanning, db.writes} {
		p.SetMaxIdleConns(0)
		p.SetMaxIdleConns(p.size)
	}
}

func (db *DB) start(ctx context.Context, lock *sql.DB) error {
	db.reader = reader{run: db.read(db.reads, readPatience)}
	err := db.migrate(ctx, lock)
	if err == nil {
		_, err = db.Refresh(ctx)
	}
	if err != nil {
		return errors.Join(err, db.reads.Close(), db.scanning.Close(), db.writes.Close())
	}
	db.startWriter()
	return nil
}

// exclude keeps other replicas out by holding a transaction open. Unlike a
// session lock, that works through a pooler, and a crash releases it at once.
func (db *DB) exclude(ctx context.Context, lock *sql.DB) (*sql.Tx, error) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		held, err := lock.BeginTx(ctx, nil)
		if err != nil || !db.postgres {
			return held, err
		}
		// Waiting inside the transaction could use up a pooler's connections, and starve the holder.
		var won bool
		err = held.QueryRowContext(ctx, `SELECT pg_try_advisory_xact_lock(842084208420)`).Scan(&won)
		if won {
			return held, nil
		}
		if err = errors.Join(err, held.Rollback()); err != nil {
			return nil, err
		}
	}
}

// migrationLimit leaves time to build an index over a log of many millions of rows.
const migrationLimit = 30 * time.Minute

func (db *DB) migrate(ctx context.Context, lock *sql.DB) error {
	ctx, cancel := context.WithTimeout(ctx, migrationLimit)
	defer cancel()
	held, err := db.exclude(ctx, lock)
	if err != nil {
		return err
	}
	defer func() { _ = held.Rollback() }()
	dialect, foreign := goose.DialectSQLite3, "*.postgres.sql"
	if db.postgres {
		dialect, foreign = goose.DialectPostgres, "*.sqlite.sql"
	}
	skipped, _ := fs.Glob(migrations.Files, foreign)
	provider, err := goose.NewProvider(dialect, db.reads.DB, migrations.Files, goose.WithExcludeNames(skipped))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("the schema is version %d, and this elfbot knows only %d; upgrade elfbot", stored, known)
	}
	return db.reads.QueryRowContext(ctx, `INSERT INTO switches VALUES ('install', $1)
		ON CONFLICT (name) DO UPDATE SET value = switches.value RETURNING value`, rand.Text()[:10]).Scan(&db.install)
}

// Install is a name for this database that all its replicas share. It keeps
// two installations apart on one Redis.
func (db *DB) Install() string { return db.install }

// Shared reports whether replicas on other machines may use this database.
func (db *DB) Shared() bool { return db.postgres }

// Close finishes the queued writes and disconnects.
func (db *DB) Close() error {
	db.stopWriter()
	return errors.Join(db.reads.Close(), db.scanning.Close(), db.writes.Close())
}
