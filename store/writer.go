package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxBatch    = 256
	queueLength = 4096
	// queuePatience is how long a write may wait for its turn.
	queuePatience = 10 * time.Second
)

var (
	errClosed = errors.New("the database is closed")
	errQueued = fmt.Errorf("the database took no write for %s", queuePatience)
)

// A job is one caller's share of a batch.
type job struct {
	ctx    context.Context
	key    string // an idempotency key's hash, looked up with the batch's others
	work   func(*Tx) error
	queued time.Time
	err    error
	done   func(error)
}

// writer is the queue of the one goroutine that writes.
type writer struct {
	mu      sync.RWMutex
	closed  bool
	jobs    chan *job
	stopped chan struct{}

	probing  sync.Mutex
	provenAt atomic.Int64 // when a probe last worked, in Unix nanoseconds; zero after any failure
}

// Write runs work as if in a transaction of its own, after every earlier write
// on any replica and before every later one, and returns once it is committed.
// If work returns an error, nothing that it did is kept.
//
// Concurrent calls share one commit. So work must be quick, must do nothing
// but use the Tx, and may run again if another call in its batch or the connection fails.
func (db *DB) Write(ctx context.Context, work func(*Tx) error) error {
	return db.WriteKeyed(ctx, "", work)
}

// Do is Write for work that cannot refuse.
func (db *DB) Do(ctx context.Context, work func(*Tx)) error { return db.Write(ctx, always(work)) }

func always(work func(*Tx)) func(*Tx) error {
	return func(tx *Tx) error {
		work(tx)
		return nil
	}
}

// WriteKeyed is Write for work that calls Tx.Key with this hash.
func (db *DB) WriteKeyed(ctx context.Context, key string, work func(*Tx) error) error {
	result := make(chan error, 1)
	if err := db.enqueue(&job{ctx: ctx, key: key, work: work, done: func(err error) { result <- err }}, true); err != nil {
		return err
	}
	return <-result
}

// Probe reports whether a decision could be recorded now. It writes as much as
// one would, since a full disk may still take a smaller write.
func (db *DB) Probe(ctx context.Context) error {
	asked := time.Now()
	db.probing.Lock()
	defer db.probing.Unlock()
	if time.Since(time.Unix(0, db.provenAt.Load())) < time.Second/4 {
		return db.files.check()
	}
	// Time spent behind other probes counts, so that they cannot pile up during an outage.
	ctx, cancel := context.WithDeadline(ctx, asked.Add(queuePatience))
	defer cancel()
	if err := ctx.Err(); err != nil {
		return err
	}
	err := probeFiller.Write(ctx, db, strings.Repeat(rand.Text(), 2500), time.Minute)
	if err == nil {
		db.provenAt.Store(time.Now().UnixNano())
	}
	return err
}

func (w *writer) enqueue(j *job, wait bool) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return errClosed
	}
	j.queued = time.Now()
	select {
	case w.jobs <- j:
		return nil
	default:
	}
	if !wait {
		return errors.New("the write queue is full")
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
			if !db.postgres { // there, taking the lock is wait enough
				db.letOthersQueue()
			}
			b := &batch{queue: db.jobs}
			b.add(next)
			b.gather()
			db.commit(b)
		}
	}()
}

// letOthersQueue fills the batch: the first caller wakes the writer ahead of the others that are ready to run.
func (w *writer) letOthersQueue() {
	for queued := -1; queued < len(w.jobs) && queued < maxBatch; runtime.Gosched() {
		queued = len(w.jobs)
	}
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

func (db *DB) commit(b *batch) {
	if len(b.jobs) == 0 {
		return
	}
	failed, err := db.attempt(b, quickStep)
	if failed == inConnection && db.postgres {
		// The connection may be silent, or date from before a restart of the server. The next one is new.
		db.dropIdle()
		failed, err = db.attempt(b, slowStep)
	}
	if err != nil {
		db.provenAt.Store(0)
	}
	for _, j := range b.jobs {
		switch {
		case err == nil:
			j.done(j.err)
		case failed == inWork && len(b.jobs) > 1:
			// One job's fault must not cost the others their rows.
			alone := new(batch)
			alone.add(j)
			db.commit(alone)
		default:
			j.done(err)
		}
	}
}

// A batch is the jobs that share one commit.
type batch struct {
	jobs  []*job
	queue chan *job // where more may come from; nil once the work has begun
}

// add ends a job that has waited too long, so that an outage builds no backlog.
func (b *batch) add(j *job) {
	if time.Since(j.queued) > queuePatience {
		j.done(errQueued)
		return
	}
	b.jobs = append(b.jobs, j)
}

func (b *batch) gather() {
	for len(b.jobs) < maxBatch && len(b.queue) > 0 {
		b.add(<-b.queue)
	}
}

// failure says where an attempt failed, and so what may be tried next.
type failure int

const (
	inConnection failure = iota + 1 // nothing was committed, and no job is at fault
	inWork                          // nothing was committed, and one job may be at fault
	inCommit                        // it may have been committed
)

// attempt runs a batch in one transaction. On Postgres, each statement must end within patience.
func (db *DB) attempt(b *batch, patience time.Duration) (failure, error) {
	dog := db.watch(patience)
	defer dog.stop()
	tx, err := db.begin(dog, b)
	if err != nil {
		return inConnection, fmt.Errorf("starting a transaction: %w", err)
	}
	defer func() { _ = tx.sql.Rollback() }()
	for _, j := range b.jobs {
		tx.run(j)
		if tx.err != nil {
			break
		}
	}
	tx.flush()
	if tx.err != nil && dog.ctx.Err() != nil {
		return inConnection, fmt.Errorf("the database did not answer within %s: %w", patience, tx.err)
	}
	if tx.err != nil {
		return inWork, tx.err
	}
	if err := db.files.check(); err != nil {
		return inCommit, err
	}
	dog.allow(slowStep)
	if err := tx.sql.Commit(); err != nil {
		return inCommit, fmt.Errorf("committing: %w", err)
	}
	if tx.roster != nil {
		db.roster.Store(tx.roster)
	}
	for _, after := range tx.after {
		after()
	}
	return 0, nil
}
