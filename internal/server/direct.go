package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/metrics"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// AdminRoutes serves the admin routes straight from the database, so that
// commands work while no server runs. A running server sees their changes as
// it would another replica's.
func AdminRoutes(ctx context.Context, s *settings.Settings, serverURL string) (routes http.Handler, closeDB func() error, err error) {
	db, err := OpenDB(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	g := gate.New(gate.Config{
		DB: db, Coordinator: store.NewLocal(), Observer: metrics.New(db.CountOpen), Log: log,
		BaseURL: cmp.Or(s.PublicURL, serverURL), StoreRotate: tokenKeeper(s),
	})
	mux := http.NewServeMux()
	api.Mount(mux, api.Config{Gate: g, DB: db, Log: log, InProcess: true})
	return mux, db.Close, nil
}
