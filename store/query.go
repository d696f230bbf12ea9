package store

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// never is the stored time of something that has no end.
const never = int64(math.MaxInt64)

// reader has the queries, which work alike on a DB and inside a Tx.
type reader struct{ run runQuery }

// runQuery hands a query's rows to use, and may do so again after a failed try.
type runQuery func(ctx context.Context, use func(*sql.Rows) error, query string, args ...any) error

func useRows(rows *sql.Rows, err error, use func(*sql.Rows) error) error {
	if err != nil {
		return err
	}
	defer rows.Close()
	return cmp.Or(use(rows), rows.Err())
}

// all runs a query and scans each row into the targets that fields returns.
func all[T any](ctx context.Context, r reader, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var found []T
	err := r.run(ctx, func(rows *sql.Rows) error {
		found = nil
		for rows.Next() {
			var item T
			if err := rows.Scan(fields(&item)...); err != nil {
				return err
			}
			found = append(found, item)
		}
		return nil
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return found, nil
}

// among is the SQL that matches any value in a parameter that jsonText made of a list.
func (db *DB) among(parameter, postgresType string) string {
	if db.postgres {
		return `= ANY (ARRAY(SELECT json_array_elements_text(` + parameter + `::json)::` + postgresType + `))`
	}
	return `IN (SELECT value FROM json_each(` + parameter + `))`
}

func jsonText[T int64 | string](values []T) string {
	data, _ := json.Marshal(values) // only invalid UTF-8 fails, and no hash or id holds any
	return string(data)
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

// flag is how a bool is stored.
func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}

// asID keeps text that is no id, such as a NUL, which Postgres refuses, out of a query. What it leaves matches nothing.
func asID(s string) string {
	if s == "" || len(s) > 24 || strings.Trim(s, "0123456789abcdefghijklmnopqrstuvwxyz") != "" {
		return "?"
	}
	return s
}
