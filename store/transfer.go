package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

// ErrNotEmpty means that a transfer would overwrite another installation's records.
var ErrNotEmpty = errors.New("the Postgres database already holds elfbot's records")

// Transfer copies every record of a SQLite database into an unused Postgres one, in one transaction.
// Nothing may write to the source meanwhile. Open the target again afterwards.
func Transfer(ctx context.Context, from, to *DB) error {
	// Tables come in the order in which they were made, so those that refer to others come after them.
	tables, err := all(ctx, from.reader, single[string],
		`SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'goose%' ORDER BY rowid`)
	if err != nil {
		return err
	}
	conn, err := to.writes.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driverConn any) error {
		return pgx.BeginFunc(ctx, driverConn.(*stdlib.Conn).Conn(), func(tx pgx.Tx) error {
			var rows int64
			if err := tx.QueryRow(ctx, `SELECT seq FROM head FOR UPDATE`).Scan(&rows); err != nil {
				return err
			}
			if rows > 0 {
				return ErrNotEmpty
			}
			for _, table := range tables {
				if err := copyTable(ctx, from.reads.DB, tx, table); err != nil {
					return fmt.Errorf("copying %s: %w", table, err)
				}
			}
			return nil
		})
	})
}

func copyTable(ctx context.Context, from *sql.DB, to pgx.Tx, table string) error {
	name := pgx.Identifier{table}
	if _, err := to.Exec(ctx, `DELETE FROM `+name.Sanitize()); err != nil {
		return err
	}
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+name.Sanitize())
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	_, err = to.CopyFrom(ctx, name, columns, pgx.CopyFromFunc(func() ([]any, error) {
		if !rows.Next() {
			return nil, rows.Err()
		}
		err := rows.Scan(targets...)
		return slices.Clone(values), err
	}))
	return errors.Join(err, rows.Err())
}
