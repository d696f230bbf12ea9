package store

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// never is the stored time of something that has no end.
const never = int64(math.MaxInt64)

// reader has the queries, which work alike on a DB and inside a Tx.
type reader struct {
	conn interface {
		QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	}
}

// all runs a query and scans each row into the targets that fields returns.
func all[T any](ctx context.Context, r reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := r.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var item T
		if err := rows.Scan(fields(&item)...); err != nil {
			return nil, err
		}
		found = append(found, item)
	}
	return found, rows.Err()
}

func first[T any](found []T, err error) (item T, _ error) {
	if err != nil {
		return item, err
	}
	if len(found) == 0 {
		return item, ErrNotFound
	}
	return found[0], nil
}

func single[T any](v *T) []any { return []any{v} }

// scanner adapts a function to sql.Scanner for a column of type T.
type scanner[T any] func(T) error

func (s scanner[T]) Scan(src any) error {
	var column sql.Null[T]
	if err := column.Scan(src); err != nil {
		return err
	}
	return s(column.V)
}

func asTime(t *time.Time) scanner[int64] {
	return func(n int64) error {
		if n != 0 {
			*t = time.UnixMicro(n).UTC()
		}
		return nil
	}
}

func asJSON[T any](v *T) scanner[[]byte] {
	return func(data []byte) error {
		if len(data) == 0 {
			return nil
		}
		return json.Unmarshal(data, v)
	}
}

func asText(v interface{ UnmarshalText([]byte) error }) scanner[[]byte] { return v.UnmarshalText }

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// encode gives a string, not bytes, which Postgres would take for bytea.
func encode[T any](tx *Tx, v *T) string {
	data, err := json.Marshal(v, jsontext.AllowInvalidUTF8(true))
	tx.fail(err)
	return string(data)
}
