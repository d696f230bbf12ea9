package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A connection can stay open and carry nothing, so only time tells that it is
// dead. Each call has a short first try, and a longer one on a new connection.
const (
	readPatience = 2 * time.Second
	// scanPatience is for reads whose cost grows with the log, or with the size of the calls in it.
	scanPatience = 15 * time.Second

	quickStep = 2 * time.Second
	// slowStep outlasts the 5 s for which a replica that was cut off can keep the lock.
	slowStep = 7 * time.Second
)

// read runs queries on one of the pools of readers.
func (db *DB) read(conns *pool, patience time.Duration) runQuery {
	try := func(ctx context.Context, patience time.Duration, use func(*sql.Rows) error, query string, args []any) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		rows, err := conns.QueryContext(ctx, query, args...)
		return useRows(rows, err, use)
	}
	return func(ctx context.Context, use func(*sql.Rows) error, query string, args ...any) error {
		if db.postgres {
			err := try(ctx, patience, use, query, args)
			if _, answered := errors.AsType[*pgconn.PgError](err); err == nil || answered || ctx.Err() != nil {
				return err
			}
			db.dropIdle()
		}
		return try(ctx, 4*patience, use, query, args)
	}
}

// scans is the reader for queries that may take long.
func (db *DB) scans() reader { return reader{run: db.read(db.scanning, scanPatience)} }

// A watchdog ends a transaction's context when one of its statements takes too long.
type watchdog struct {
	ctx      context.Context
	patience time.Duration
	timer    *time.Timer // nil on SQLite, where busy_timeout bounds the only wait
	stop     func()
}

func (db *DB) watch(patience time.Duration) *watchdog {
	if !db.postgres {
		return &watchdog{ctx: context.Background(), stop: func() {}}
	}
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(patience, cancel)
	return &watchdog{ctx: ctx, patience: patience, timer: timer, stop: func() {
		timer.Stop()
		cancel()
	}}
}

// allow starts the clock again for the next statement.
func (w *watchdog) allow(patience time.Duration) {
	if w.timer != nil {
		w.timer.Reset(patience)
	}
}

// step returns the context for the next statement.
func (w *watchdog) step() context.Context {
	w.allow(w.patience)
	return w.ctx
}
