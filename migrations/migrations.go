// Package migrations embeds the schema. A released file never changes: a new
// shape is a new file. One named *.sqlite.sql or *.postgres.sql runs only there.
package migrations

import "embed"

// Files holds the migrations in goose's format.
//
//go:embed *.sql
var Files embed.FS
