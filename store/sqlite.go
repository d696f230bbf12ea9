package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// OpenSQLite opens or creates the database file and migrates it.
func OpenSQLite(ctx context.Context, path string) (*DB, error) {
	if err := errors.Join(createPrivate(path), createPrivate(path+".lock")); err != nil {
		return nil, err
	}
	const (
		patient = "_pragma=busy_timeout(10000)"
		durable = patient + "&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)"
		writing = durable + "&_pragma=cache_size(-16000)&_pragma=wal_autocheckpoint(8000)"
	)
	db := &DB{
		reads: newPool(connectSQLite(path, durable), 4), scanning: newPool(connectSQLite(path, durable), 2),
		writes: newPool(connectSQLite(path, writing), 1),
	}
	lock := connectSQLite(path+".lock", patient+"&_pragma=journal_mode(MEMORY)")
	defer lock.Close()
	if err := db.start(ctx, lock); err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	if err := db.files.note(path, path+"-wal"); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// createPrivate comes before SQLite's own open, since SQLite gives its side files the main file's mode.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func connectSQLite(path, options string) *sql.DB {
	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_txlock=immediate&" + options}
	db, _ := sql.Open("sqlite", dsn.String()) // fails only for an unknown driver
	return db
}

// ErrInUse means that another server holds the database file.
var ErrInUse = errors.New("another elfbot server is using this database")

// LockSQLite makes the caller the only server of the database at path, until it unlocks or dies.
// Commands may still open the database beside it.
func LockSQLite(ctx context.Context, path string) (unlock func(), err error) {
	path += ".server"
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	// The wait lets a server that is stopping finish.
	lock := connectSQLite(path, "_pragma=busy_timeout(3000)&_pragma=journal_mode(MEMORY)")
	held, err := lock.BeginTx(context.WithoutCancel(ctx), nil)
	if cause, ok := errors.AsType[*sqlite.Error](err); ok && cause.Code() == sqlite3.SQLITE_BUSY {
		err = ErrInUse
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() {
		_ = held.Rollback()
		_ = lock.Close()
	}, nil
}

// sqliteFiles are the files that were opened, by path. SQLite goes on writing to one that has been deleted.
type sqliteFiles map[string]fs.FileInfo

func (f *sqliteFiles) note(paths ...string) error {
	*f = sqliteFiles{}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		(*f)[path] = info
	}
	return nil
}

func (f sqliteFiles) check() error {
	for path, opened := range f {
		now, err := os.Stat(path)
		if err != nil || !os.SameFile(opened, now) {
			return fmt.Errorf("%s was deleted or replaced while elfbot ran; restore it if you can, and restart", path)
		}
	}
	return nil
}

// AllowShrinking lets Prune give disk space back. The first call on a SQLite file
// rewrites the whole file, so it belongs before the server starts to serve.
func (db *DB) AllowShrinking(ctx context.Context) error {
	if db.postgres {
		return nil
	}
	mode, err := first(all(ctx, db.reader, single[int], `PRAGMA auto_vacuum`))
	if err != nil || mode != 0 {
		return err
	}
	_, err = db.writes.ExecContext(ctx, `PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

// shrink returns SQLite's free pages to the disk, a few at a time so that decisions get their turns.
// Postgres reuses its free space by itself.
func (db *DB) shrink(ctx context.Context) error {
	const pagesAtOnce = 2000
	if db.postgres {
		return nil
	}
	for shrunk := false; ; shrunk = true {
		var freed []struct{}
		err := db.Write(ctx, func(tx *Tx) error {
			// The statement frees one page for each row that is read from it.
			freed = list(tx, func(*struct{}) []any { return nil }, fmt.Sprintf(`PRAGMA incremental_vacuum(%d)`, pagesAtOnce))
			return nil
		})
		if err == nil && len(freed) == 0 && shrunk {
			_, err = db.writes.ExecContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`)
		}
		if err != nil || len(freed) == 0 {
			return err
		}
	}
}
