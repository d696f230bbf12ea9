package store

import (
	"fmt"
	"strings"
)

// columns holds rows to insert, column by column: the numbers, then the texts.
type columns struct {
	numbers [][]int64
	texts   [][]string
}

func newColumns(numbers, texts int) columns {
	return columns{numbers: make([][]int64, numbers), texts: make([][]string, texts)}
}

func (c columns) add(numbers []int64, texts ...string) {
	for i, n := range numbers {
		c.numbers[i] = append(c.numbers[i], n)
	}
	for i, s := range texts {
		c.texts[i] = append(c.texts[i], s)
	}
}

// insertAll costs one round trip on Postgres, and one compiled statement on SQLite.
func (tx *Tx) insertAll(into string, c columns, onConflict string) {
	if tx.err != nil {
		return
	}
	width := len(c.numbers) + len(c.texts)
	args := make([]any, 0, width)
	if tx.db.postgres {
		var arrays []string
		for _, column := range c.numbers {
			args = append(args, column)
			arrays = append(arrays, fmt.Sprintf("$%d::bigint[]", len(args)))
		}
		for _, column := range c.texts {
			args = append(args, column)
			arrays = append(arrays, fmt.Sprintf("$%d::text[]", len(args)))
		}
		tx.exec("INSERT INTO "+into+" SELECT * FROM unnest("+strings.Join(arrays, ", ")+") "+onConflict, args...)
		return
	}
	insert, err := tx.sql.Prepare("INSERT INTO " + into + " VALUES (?" + strings.Repeat(", ?", width-1) + ") " + onConflict)
	if err != nil {
		tx.fail(err)
		return
	}
	defer insert.Close()
	for row := range c.texts[0] {
		args = args[:0]
		for _, column := range c.numbers {
			args = append(args, column[row])
		}
		for _, column := range c.texts {
			args = append(args, column[row])
		}
		if _, err := insert.Exec(args...); err != nil {
			tx.fail(err)
			return
		}
	}
}
