package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // registers the driver

	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/migrations"
)

// ErrNotFound means that there is no such record.
var ErrNotFound = errors.New("not found")

// DB is the record, in SQLite or Postgres. Reads run side by side; writes go through Write.
type DB struct {
	reader
	pool     *sql.DB // for reads
	writes   *sql.DB
	postgres bool
	install  string
	roster   atomic.Pointer[Roster]
	writer
}

// OpenSQLite opens or creates the database file and migrates it.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	// SQLite gives its side files the main file's mode, so that one is made private first.
	for _, name := range []string{path, path + ".lock"} {
		file, err := os.OpenFile(name, os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			err = file.Close()
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	const options = "_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)"
	db := &DB{pool: sqlite(path, options, 4), writes: sqlite(path, options+"&_pragma=cache_size(-32000)&_pragma=wal_autocheckpoint(8000)", 1)}
	lock := sqlite(path+".lock", "_pragma=journal_mode(MEMORY)", 1)
	defer lock.Close()
	if err := db.start(ctx, lock); err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	return db, nil
}

func sqlite(path, options string, conns int) *sql.DB {
	dsn := url.URL{
		Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "_txlock=immediate&_pragma=busy_timeout(10000)&" + options,
	}
	pool, _ := sql.Open("sqlite", dsn.String()) // fails only for an unknown driver
	pool.SetMaxOpenConns(conns)
	pool.SetMaxIdleConns(conns)
	return pool
}

// OpenPostgres connects and migrates.
func OpenPostgres(ctx context.Context, address secret.Value) (*DB, error) {
	config, err := pgx.ParseConfig(address.Reveal())
	if err != nil {
		// The parser's own message may quote the password.
		return nil, errors.New("ELFBOT_DATABASE_URL has an option that cannot be used; a valid example is postgres://elfbot:PASSWORD@db:5432/elfbot?sslmode=require")
	}
	if !strings.Contains(address.Reveal(), "default_query_exec_mode") {
		// Named statements, pgx's default, break behind a transaction pooler.
		config.DefaultQueryExecMode = pgx.QueryExecModeExec
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	open := func(conns int) *sql.DB {
		pool := stdlib.OpenDB(*config)
		pool.SetMaxOpenConns(conns)
		pool.SetMaxIdleConns(conns)
		pool.SetConnMaxLifetime(10 * time.Minute)
		pool.SetConnMaxIdleTime(5 * time.Minute)
		return pool
	}
	db := &DB{pool: open(8), writes: open(1), postgres: true}
	if err := db.start(ctx, db.writes); err != nil {
		return nil, fmt.Errorf("opening Postgres (ELFBOT_DATABASE_URL): %w", err)
	}
	return db, nil
}

func (db *DB) start(ctx context.Context, lock *sql.DB) error {
	db.reader = reader{db.pool}
	err := db.migrate(ctx, lock)
	if err == nil {
		_, err = db.Refresh(ctx)
	}
	if err != nil {
		return errors.Join(err, db.pool.Close(), db.writes.Close())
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
		if err = held.QueryRowContext(ctx, `SELECT pg_try_advisory_xact_lock(842084208420)`).Scan(&won); won {
			return held, nil
		}
		if err = errors.Join(err, held.Rollback()); err != nil {
			return nil, err
		}
	}
}

func (db *DB) migrate(ctx context.Context, lock *sql.DB) error {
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
	provider, err := goose.NewProvider(dialect, db.pool, migrations.Files, goose.WithExcludeNames(skipped))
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
	return db.pool.QueryRowContext(ctx, `INSERT INTO switches VALUES ('install', $1)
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
	return errors.Join(db.pool.Close(), db.writes.Close())
}
