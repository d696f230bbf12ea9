package server

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// coordinator is what the server needs of store.Local or store.Redis.
type coordinator interface {
	gate.Coordinator
	leaser
	Ping(ctx context.Context) error
	Close() error
}

type leaser interface {
	Lease(ctx context.Context, name, holder string, ttl time.Duration) (bool, error)
}

// OpenDB opens the database that the settings name, and migrates it.
func OpenDB(ctx context.Context, s *settings.Settings) (*store.DB, error) {
	if s.DatabaseURL.IsSet() {
		return store.OpenPostgres(ctx, s.DatabaseURL)
	}
	local := settings.Local(s.Data)
	if err := local.Make(); err != nil {
		return nil, err
	}
	return store.OpenSQLite(ctx, local.Path(settings.DatabaseFile))
}

func openCoordinator(ctx context.Context, s *settings.Settings, install string, log *slog.Logger) (coordinator, error) {
	if s.RedisURL.IsSet() {
		return store.OpenRedis(ctx, s.RedisURL, install, rand.Text()[:8], log)
	}
	return store.NewLocal(), nil
}
