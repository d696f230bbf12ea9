package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	maxBatch     = 256
	queueLength  = 4096
	batchTimeout = 15 * time.Second
)

var errClosed = errors.New("the database is closed")

// A job is one caller's share of a batch.
type job struct {
	ctx  context.Context
	key  string // an idempotency key's hash, looked up with the batch's others
	work func(*Tx) error
	err  error
	done func(error)
}

// writer is the queue of the one goroutine that writes.
type writer struct {
	mu      sync.RWMutex
	closed  bool
	jobs    chan *job
	stopped chan struct{}
}

// Write runs work as if in a transaction of its own, after every earlier write
// on any replica and before every later one, and returns once it is committed.
// If work returns an error, nothing that it did is kept.
//
// Concurrent calls share one commit. So work must be quick, must do nothing
// but use the Tx, and may run twice if another call in its batch fails.
func (db *DB) Write(ctx context.Context, work func(*Tx) error) error {
	return db.WriteKeyed(ctx, "", work)
}

// WriteKeyed is Write for work that calls Tx.Key with this hash.
func (db *DB) WriteKeyed(ctx context.Context, key string, work func(*Tx) error) error {
	result := make(chan error, 1)
	if err := db.enqueue(&job{ctx: ctx, key: key, work: work, done: func(err error) { result <- err }}, true); err != nil {
		return err
	}
	return <-result
}

// WriteLater is Write without the wait. It calls lost if the work is not committed.
func (db *DB) WriteLater(work func(*Tx) error, lost func(error)) {
	done := func(err error) {
		if err != nil {
			lost(err)
		}
	}
	done(db.enqueue(&job{ctx: context.Background(), work: work, done: done}, false))
}

func (w *writer) enqueue(j *job, wait bool) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return errClosed
	}
	select {
	case w.jobs <- j:
		return nil
	default:
		if !wait {
			return errors.New("the write queue is full")
		}
	}
	select {
	case w.jobs <- j:
		return nil
	case <-j.ctx.Done():
		return j.ctx.Err()
	}
}

func (db *DB) startWriter() {
	db.jobs, db.stopped = make(chan *job, queueLength), make(chan struct{})
	go func() {
		defer close(db.stopped)
		for next := range db.jobs {
			batch := []*job{next}
			for len(batch) < maxBatch && len(db.jobs) > 0 {
				batch = append(batch, <-db.jobs)
			}
			db.commit(batch)
		}
	}()
}

func (w *writer) stopWriter() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.jobs)
	}
	w.mu.Unlock()
	<-w.stopped
}

func (db *DB) commit(batch []*job) {
	separable, err := db.attempt(batch)
	for _, j := range batch {
		switch {
		case err == nil:
			j.done(j.err)
		case separable && len(batch) > 1:
			// One job's fault must not cost the others their rows.
			db.commit([]*job{j})
		default:
			j.done(err)
		}
	}
}

// attempt runs a batch in one transaction. A failure is separable if it may
// be one job's fault and nothing was committed; a failed COMMIT is not, since
// it may have gone through.
func (db *DB) attempt(batch []*job) (separable bool, err error) {
	ctx := context.Background()
	if db.postgres {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, batchTimeout)
		defer cancel()
	}
	tx, err := db.begin(ctx, batch)
	if err != nil && db.postgres && ctx.Err() == nil {
		// The pooled connection may date from before a restart of the server.
		tx, err = db.begin(ctx, batch)
	}
	if err != nil {
		return false, fmt.Errorf("starting a transaction: %w", err)
	}
	defer func() { _ = tx.sql.Rollback() }()
	for _, j := range batch {
		if tx.run(j); tx.err != nil {
			break
		}
	}
	if tx.flush(); tx.err != nil {
		return ctx.Err() == nil, tx.err
	}
	if err := tx.sql.Commit(); err != nil {
		return false, fmt.Errorf("committing: %w", err)
	}
	if tx.roster != nil {
		db.roster.Store(tx.roster)
	}
	for _, after := range tx.after {
		after()
	}
	return false, nil
}
