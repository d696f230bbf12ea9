package store

import (
	"fmt"
	"strings"
)

// bulk holds rows to insert, column by column: the numbers, then the texts.
type bulk struct {
	into, onConflict string
	numbers          [][]int64
	texts            [][]string
}

func newBulk(into string, numbers, texts int) *bulk {
	return &bulk{into: into, numbers: make([][]int64, numbers), texts: make([][]string, texts)}
}

func (b *bulk) add(numbers []int64, texts ...string) {
	for i, n := range numbers {
		b.numbers[i] = append(b.numbers[i], n)
	}
	for i, s := range texts {
		b.texts[i] = append(b.texts[i], s)
	}
}

// execAfter inserts the rows and runs the query. On Postgres that is all one round trip.
func (tx *Tx) execAfter(inserts []*bulk, query string, args ...any) {
	var with []string
	for i, b := range inserts {
		if len(b.texts[0]) == 0 {
			continue
		}
		if !tx.db.postgres {
			tx.insertEach(b)
			continue
		}
		var arrays []string
		for _, column := range b.numbers {
			args = append(args, column)
			arrays = append(arrays, fmt.Sprintf("$%d::bigint[]", len(args)))
		}
		for _, column := range b.texts {
			args = append(args, column)
			arrays = append(arrays, fmt.Sprintf("$%d::text[]", len(args)))
		}
		with = append(with, fmt.Sprintf("insert%d AS (INSERT INTO %s SELECT * FROM unnest(%s) %s)", i, b.into, strings.Join(arrays, ", "), b.onConflict))
	}
	if len(with) > 0 {
		query = "WITH " + strings.Join(with, ", ") + " " + query
	}
	tx.exec(query, args...)
}

// insertEach compiles one statement for all the rows.
func (tx *Tx) insertEach(b *bulk) {
	if tx.err != nil {
		return
	}
	width := len(b.numbers) + len(b.texts)
	insert, err := tx.sql.Prepare("INSERT INTO " + b.into + " VALUES (?" + strings.Repeat(", ?", width-1) + ") " + b.onConflict)
	if err != nil {
		tx.fail(err)
		return
	}
	defer insert.Close()
	args := make([]any, 0, width)
	for row := range b.texts[0] {
		args = args[:0]
		for _, column := range b.numbers {
			args = append(args, column[row])
		}
		for _, column := range b.texts {
			args = append(args, column[row])
		}
		if _, err := insert.Exec(args...); err != nil {
			tx.fail(err)
			return
		}
	}
}
