package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/elfbot/elfbot/audit"
)

// Tx is a write in progress. Its methods return no errors: the first failure
// sticks, later calls do nothing and return zero values, and Write reports it.
type Tx struct {
	// Now is when the lock was taken.
	Now time.Time

	db     *DB
	dog    *watchdog
	ctx    context.Context
	sql    *sql.Tx
	read   reader
	err    error
	head   audit.Head
	at     int64 // the time of new rows, which a clock that is set back cannot make fall
	epoch  int64
	roster *Roster
	wrote  bool // the current job has changed something

	// Inserted together at the end.
	rows    []audit.Row
	newKeys map[string]Key

	keys  map[string]Key
	after []func()
}

func (db *DB) begin(dog *watchdog, b *batch) (*Tx, error) {
	ctx := dog.ctx
	inner, err := db.writes.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	tx := &Tx{db: db, dog: dog, ctx: ctx, sql: inner, newKeys: map[string]Key{}}
	tx.read.run = func(_ context.Context, use func(*sql.Rows) error, query string, args ...any) error {
		rows, err := inner.QueryContext(dog.step(), query, args...)
		return useRows(rows, err, use)
	}
	query := `SELECT seq, at, hash, epoch, '' FROM head`
	if db.postgres {
		// The timeout frees the lock if this replica is cut off while it holds it.
		query = `SELECT seq, at, hash, epoch, set_config('idle_in_transaction_session_timeout', '5s', true) FROM head FOR UPDATE`
	}
	tx.fail(inner.QueryRowContext(ctx, query).Scan(&tx.head.Seq, &tx.at, &tx.head.Hash, &tx.epoch, new(string)))
	if tx.err == nil {
		b.gather() // those who came while the lock was being taken
		b.queue = nil
	}
	tx.Now = time.Now().UTC().Truncate(time.Microsecond)
	tx.at = max(tx.at, tx.Now.UnixMicro())
	tx.loadKeys(b.jobs)
	if tx.err != nil {
		_ = inner.Rollback()
		return nil, tx.err
	}
	return tx, nil
}

func (tx *Tx) run(j *job) {
	j.err = j.ctx.Err()
	if j.err != nil {
		return
	}
	defer func() {
		if p := recover(); p != nil {
			tx.fail(fmt.Errorf("panic in a transaction: %v", p))
		}
	}()
	tx.wrote = false
	j.err = j.work(tx)
	// A job that gives up before it changes anything leaves the batch sound.
	if tx.wrote {
		tx.fail(j.err)
	}
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// exec returns the number of rows changed.
func (tx *Tx) exec(query string, args ...any) int64 {
	if tx.err != nil {
		return 0
	}
	tx.wrote = true
	result, err := tx.sql.ExecContext(tx.dog.step(), query, args...)
	if err != nil {
		tx.fail(err)
		return 0
	}
	n, err := result.RowsAffected()
	tx.fail(err)
	return n
}

// get runs a read. Not finding a record is no failure of the transaction.
func get[T any](tx *Tx, read func() (T, error)) (value T, found bool) {
	if tx.err != nil {
		return value, false
	}
	value, err := read()
	if !errors.Is(err, ErrNotFound) {
		tx.fail(err)
	}
	return value, err == nil
}

func list[T any](tx *Tx, fields func(*T) []any, query string, args ...any) []T {
	found, _ := get(tx, func() ([]T, error) { return all(tx.ctx, tx.read, fields, query, args...) })
	return found
}

// AfterCommit runs f once, if and when the work is committed. It must not block.
func (tx *Tx) AfterCommit(f func()) {
	tx.wrote = true
	tx.after = append(tx.after, f)
}

// Audit adds an event to the chain.
func (tx *Tx) Audit(e audit.Event) {
	row, err := e.Row()
	tx.fail(err)
	tx.AuditRow(row)
}

// AuditRow is Audit for an event that the caller encoded beforehand, outside the lock.
func (tx *Tx) AuditRow(row audit.Row) {
	row.Seq, row.At = tx.head.Seq+1, tx.at
	row.Hash = row.Sum(tx.head.Hash)
	tx.head = audit.Head{Seq: row.Seq, Hash: row.Hash}
	tx.rows, tx.wrote = append(tx.rows, row), true
}

func (tx *Tx) flush() {
	if len(tx.rows)+len(tx.newKeys) == 0 {
		return
	}
	rows := newBulk(`audit_log (seq, at, event, severity, request, agent, cause, detail, hash)`, 2, 7)
	for _, r := range tx.rows {
		rows.add([]int64{r.Seq, r.At}, r.Event, r.Severity, r.Request, r.Agent, r.Cause, r.Detail, r.Hash)
	}
	tx.execAfter([]*bulk{tx.takeKeys(), rows}, `UPDATE head SET seq = $1, at = $2, hash = $3`, tx.head.Seq, tx.at, tx.head.Hash)
	tx.rows = nil
}
