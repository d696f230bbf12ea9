package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/elfbot/elfbot/internal/secret"
)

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
	open := func(size int) *pool {
		conns := stdlib.OpenDB(*config)
		conns.SetConnMaxLifetime(10 * time.Minute)
		conns.SetConnMaxIdleTime(5 * time.Minute)
		return newPool(conns, size)
	}
	db := &DB{reads: open(6), scanning: open(2), writes: open(1), postgres: true}
	if err := db.start(ctx, db.writes.DB); err != nil {
		return nil, fmt.Errorf("opening Postgres (ELFBOT_DATABASE_URL): %w", err)
	}
	return db, nil
}
