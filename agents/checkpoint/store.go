// Package checkpoint records a project's files at moments in time, and puts them back.
//
// Each project has one SQLite file in elfbot's data, so a kill or a full disk leaves the last
// whole checkpoint. It holds every version of a path, with the checkpoints between which that was
// current. Paths are absolute and real, with forward slashes. The project is never trusted: no link
// in it is followed, and nothing that it names is run.
package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
)

// format is the version of the store's layout. A store with a later one is left untouched.
const format = 1

// current is the `until` of a version that has not been replaced.
const current = math.MaxInt64

const schema = `
CREATE TABLE facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE folders (path TEXT PRIMARY KEY, digest INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE checkpoints (id INTEGER PRIMARY KEY AUTOINCREMENT, at INTEGER NOT NULL, keep_until INTEGER NOT NULL DEFAULT 0);
CREATE TABLE versions (dir TEXT, name TEXT, until INTEGER, since INTEGER NOT NULL, mode INTEGER NOT NULL, size INTEGER NOT NULL,
	blob TEXT NOT NULL, gist TEXT NOT NULL, stamp INTEGER NOT NULL, modified INTEGER NOT NULL, PRIMARY KEY (dir, name, until)) WITHOUT ROWID;
CREATE INDEX versions_by_blob ON versions (blob);
CREATE INDEX replaced_versions ON versions (until) WHERE until < 9223372036854775807;
CREATE TABLE parts (blob TEXT, n INTEGER, chunk INTEGER NOT NULL, PRIMARY KEY (blob, n)) WITHOUT ROWID;
CREATE INDEX parts_by_chunk ON parts (chunk);
CREATE TABLE chunks (id INTEGER PRIMARY KEY, hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL);
CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, at INTEGER NOT NULL, session TEXT NOT NULL,
	program TEXT NOT NULL, summary TEXT NOT NULL, unsure INTEGER NOT NULL);
CREATE TABLE changes (entry INTEGER, checkpoint INTEGER, path TEXT, PRIMARY KEY (entry, checkpoint, path)) WITHOUT ROWID;
CREATE TABLE losses (entry INTEGER NOT NULL, checkpoint INTEGER NOT NULL, path TEXT NOT NULL, how TEXT NOT NULL, settled INTEGER NOT NULL DEFAULT 0);
`

// Shelf holds the stores of all projects.
type Shelf struct {
	Data string // elfbot's data directory
	// Keep is how long a checkpoint is kept. Zero drops none, for any reason.
	Keep time.Duration
	// Bytes bounds all the stores together.
	Bytes int64
}

// The files in a store's directory.
const (
	rootFile     = "root" // names the project
	lockFile     = "lock" // its time says when the store was last used
	databaseFile = "store.db"
	runningDir   = "running"
)

func (h Shelf) all() string { return filepath.Join(h.Data, "checkpoints") }

// Dir names the directory of a project's store.
func (h Shelf) Dir(root string) string {
	return filepath.Join(h.all(), fmt.Sprintf("%.12x", sha256.Sum256([]byte(root))))
}

// Has reports whether a project has a store.
func (h Shelf) Has(root string) bool {
	_, err := os.Stat(filepath.Join(h.Dir(root), databaseFile))
	return err == nil
}

// Roots lists the projects that have a store.
func (h Shelf) Roots() (roots []string) {
	for _, file := range files.Matching(h.all(), "*/"+rootFile) {
		if root, err := os.ReadFile(file); err == nil && h.Dir(string(root)) == filepath.Dir(file) {
			roots = append(roots, string(root))
		}
	}
	return roots
}

// Store is one project's checkpoints, locked against every other process until Close.
// Its first error sticks, and Save returns it.
type Store struct {
	Root string

	shelf      Shelf
	dir        string
	worktree   string // the git directory of a linked worktree, if that lies outside Root
	lock       *flock.Flock
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	writing    bool
	newest     int64 // the checkpoint that this process took last
	err        error
	packer
}

// Open waits for a project's store, and makes it if there is none.
func (h Shelf) Open(ctx context.Context, root string) (*Store, error) {
	s := &Store{Root: root, shelf: h, dir: h.Dir(root), statements: map[string]*sql.Stmt{}}
	s.lock = flock.New(filepath.Join(s.dir, lockFile), flock.SetPermissions(0o600))
	if err := os.MkdirAll(filepath.Join(s.dir, runningDir), 0o700); err != nil {
		return nil, err
	}
	locked, err := s.lock.TryLock()
	if !locked && err == nil {
		_, err = s.lock.TryLockContext(ctx, 5*time.Millisecond)
	}
	if err == nil {
		err = s.connect()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) connect() (err error) {

	dsn := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(filepath.Join(s.dir, databaseFile)), "/")}
	if s.db, err = sql.Open("sqlite", dsn.String()); err != nil {
		return err
	}
	if s.conn, err = s.db.Conn(context.Background()); err != nil {
		return err
	}
	s.run("PRAGMA locking_mode = EXCLUSIVE") // spares SQLite its own locking, since the store is locked already
	switch found := s.number("PRAGMA user_version"); {
	case s.err != nil:
		return fmt.Errorf("%w; to start afresh, remove %s", s.err, s.dir)
	case found > format:
		return fmt.Errorf("%s is in format %d, from a later elfbot; upgrade this one", s.dir, found)
	case found == 0:
		s.fail(settings.ReplaceFile(filepath.Join(s.dir, rootFile), s.Root, 0o600))
		s.run("PRAGMA auto_vacuum = FULL")
		s.exec(schema + fmt.Sprintf("PRAGMA user_version = %d", format))
	}
	s.worktree = s.fact("worktree")
	return s.Save()
}

// Save commits what has been written since the last Save, or else returns the first error.
func (s *Store) Save() error {
	if s.writing {
		s.run("COMMIT")
		s.writing = false
	}
	return s.err
}

// Close drops what was not saved, and unlocks the store.
func (s *Store) Close() {
	for _, statement := range s.statements {
		_ = statement.Close()
	}
	if s.conn != nil {
		_ = s.conn.Close()
	}
	if s.db != nil {
		_ = s.db.Close()
	}
	_ = s.lock.Close()
}

func (s *Store) fail(err error) { s.err = cmp.Or(s.err, err) }

func (s *Store) prepare(query string) *sql.Stmt {
	if s.statements[query] == nil && s.err == nil {
		statement, err := s.conn.PrepareContext(context.Background(), query)
		if s.fail(err); err == nil {
			s.statements[query] = statement
		}
	}
	return s.statements[query]
}

// run executes a statement, and returns the id of the row that it inserted.
func (s *Store) run(query string, args ...any) (id int64) {
	if statement := s.prepare(query); s.err == nil {
		result, err := statement.Exec(args...)
		if s.fail(err); err == nil {
			id, _ = result.LastInsertId()
		}
	}
	return id
}

// exec is run inside the transaction that Save commits.
func (s *Store) exec(query string, args ...any) (id int64) {
	if !s.writing {
		s.run("PRAGMA cache_size = -16000")
		s.run("BEGIN IMMEDIATE")
		s.writing = true
	}
	return s.run(query, args...)
}

// each reads every row into the variables, and calls row after each one.
func (s *Store) each(query string, args, into []any, row func()) {
	statement := s.prepare(query)
	if s.err != nil {
		return
	}
	rows, err := statement.Query(args...)
	if s.fail(err); err != nil {
		return
	}
	for s.err == nil && rows.Next() {
		if s.fail(rows.Scan(into...)); s.err == nil {
			row()
		}
	}
	s.fail(errors.Join(rows.Err(), rows.Close()))
}

// number returns a query's one value; zero if there is no row.
func (s *Store) number(query string, args ...any) (n int64) {
	s.each(query, args, []any{&n}, func() {})
	return n
}

// column returns a query's one column.
func column[T any](s *Store, query string, args ...any) (values []T) {
	var value T
	s.each(query, args, []any{&value}, func() { values = append(values, value) })
	return values
}

func (s *Store) fact(name string) string {
	return cmp.Or(column[string](s, "SELECT value FROM facts WHERE name = ?", name)...)
}

func (s *Store) setFact(name, value string) {
	s.exec("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, append([]byte{}, value...))
}

// Shared returns the git directory that a linked worktree shares with its repository; nothing for any other project.
func (s *Store) Shared() string {
	if s.worktree == "" {
		return ""
	}
	return path.Dir(path.Dir(s.worktree))
}

// tops lists the directories that a checkpoint covers.
func (s *Store) tops() []string {
	if s.worktree == "" {
		return []string{s.Root}
	}
	return []string{s.Root, s.Shared()}
}

// GitDir splits a path that lies in a git directory. It returns nothing for any other.
func (s *Store) GitDir(file string) (dir, rest string) {
	if shared := s.Shared(); shared != "" && files.Within(file, shared) {
		return shared, strings.TrimPrefix(file[len(shared):], "/")
	}
	below := file[min(len(s.Root), len(file)):]
	if above, rest, found := strings.Cut(below, "/.git/"); found {
		return s.Root + above + "/.git", rest
	}
	// A bare repository is known by its name and its parts.
	above, rest, _ := strings.Cut(below, ".git/")
	if top, _, _ := strings.Cut(rest, "/"); slices.Contains([]string{"objects", "refs", "HEAD", "packed-refs"}, top) {
		return s.Root + above + ".git", rest
	}
	return "", ""
}
