package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// coordinator is what the server needs of store.Local or store.Redis.
type coordinator interface {
	gate.Coordinator
	limits.Buckets
	leaser
	Check(ctx context.Context) error
	Trouble() string
	Close() error
}

type leaser interface {
	Lease(ctx context.Context, name, holder string, ttl time.Duration) (bool, error)
}

// OpenDB opens the database that the settings name, and migrates it. It refuses to begin
// afresh where the data directory knows of other records, since their pause, roles and log would be lost unseen.
func OpenDB(ctx context.Context, s *settings.Settings) (*store.DB, error) {
	local := settings.Local(s.Data)
	// A replica's data directory may be unreadable, and then it holds no records.
	postgresID, _ := local.Read(settings.PostgresFile)
	if !s.DatabaseURL.IsSet() {
		if postgresID != "" {
			return nil, fmt.Errorf("this installation's records are in Postgres, but ELFBOT_DATABASE_URL is not set; set it, or delete %s to go on without them",
				local.Path(settings.PostgresFile))
		}
		if err := local.Make(); err != nil {
			return nil, err
		}
		return store.OpenSQLite(ctx, local.Path(settings.DatabaseFile))
	}
	db, err := store.OpenPostgres(ctx, s.DatabaseURL)
	if err != nil || hasServed(db) {
		return db, err
	}
	if postgresID != "" && postgresID != db.Install() {
		err = recordsAreElsewhere(local)
	} else if hasSQLite(s) {
		err = fmt.Errorf("Postgres is empty, and this installation's records are in %s; run `elfbot migrate --from-sqlite` to move them, or move that file away to begin afresh", //nolint:staticcheck // Postgres is a name
			local.Path(settings.DatabaseFile))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// recordsAreElsewhere refuses an empty Postgres database for a data directory that has used another.
func recordsAreElsewhere(local settings.Local) error {
	return fmt.Errorf("ELFBOT_DATABASE_URL names an empty database, not the one that holds this installation's records; correct it, or restore that database's backup into this one. "+
		"To begin afresh, delete %s, and any %s beside it, which is out of date", local.Path(settings.PostgresFile), settings.DatabaseFile)
}

func hasServed(db *store.DB) bool { return db.Roster().Agent(store.DefaultAgent) != nil }

func hasSQLite(s *settings.Settings) bool {
	_, err := os.Stat(settings.Local(s.Data).Path(settings.DatabaseFile))
	return err == nil
}

// HasDB reports whether the settings lead to a database that a server has made, or to Postgres.
func HasDB(s *settings.Settings) bool { return s.DatabaseURL.IsSet() || hasSQLite(s) }

// lockSQLite keeps a second server off the data directory, where it would put its own settings and address in place of the first's.
func lockSQLite(ctx context.Context, s *settings.Settings) (unlock func(), err error) {
	local := settings.Local(s.Data)
	if err := local.Make(); err != nil {
		return nil, err
	}
	unlock, err = store.LockSQLite(ctx, local.Path(settings.DatabaseFile))
	if errors.Is(err, store.ErrInUse) {
		url, _ := local.Read(settings.URLFile)
		err = fmt.Errorf("another elfbot server is already running on %s, at %s; stop it first, or give this one its own ELFBOT_DATA", s.Data, url)
	}
	return unlock, err
}

// MoveToPostgres copies the data directory's SQLite database into Postgres, and checks the audit chain there.
// It refuses once the records have moved, since the file then lacks every later pause, removal and revocation.
func MoveToPostgres(ctx context.Context, s *settings.Settings) (report audit.Report, err error) {
	local := settings.Local(s.Data)
	switch {
	case !s.DatabaseURL.IsSet():
		return report, errors.New("set ELFBOT_DATABASE_URL to the Postgres database that the records should move to")
	case !hasSQLite(s):
		return report, fmt.Errorf("there is no %s to move; set ELFBOT_DATA to the directory that holds it", local.Path(settings.DatabaseFile))
	}
	unlock, err := lockSQLite(ctx, s)
	if err != nil {
		return report, err
	}
	defer unlock()
	from, err := store.OpenSQLite(ctx, local.Path(settings.DatabaseFile))
	if err != nil {
		return report, err
	}
	defer from.Close()
	to, err := store.OpenPostgres(ctx, s.DatabaseURL)
	if err != nil {
		return report, err
	}
	defer to.Close()
	movedTo, err := local.Read(settings.PostgresFile)
	if err != nil {
		return report, err
	}
	if movedTo != "" && !hasServed(to) {
		return report, fmt.Errorf("nothing was moved: %w", recordsAreElsewhere(local))
	}
	if err := store.Transfer(ctx, from, to); err != nil {
		return report, fmt.Errorf("nothing was moved: %w", err)
	}
	if err := local.Write(settings.PostgresFile, from.Install()); err != nil {
		return report, err
	}
	head, err := from.Head(ctx)
	if err != nil {
		return report, err
	}
	report, err = to.Verify(ctx, head)
	if err == nil && !report.Intact {
		err = fmt.Errorf("the records were moved, but their audit log is not intact: %s", report.Problem)
	}
	return report, err
}

func openCoordinator(ctx context.Context, s *settings.Settings, install string, log *slog.Logger) (coordinator, error) {
	if s.RedisURL.IsSet() {
		return store.OpenRedis(ctx, s.RedisURL, install, rand.Text()[:8], log)
	}
	return store.NewLocal(), nil
}
