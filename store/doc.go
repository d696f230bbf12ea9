// Package store holds all of elfbot's SQL, for SQLite and Postgres, and the
// coordinators through which replicas cooperate. SQL is the record; a
// coordinator holds only what can be lost.
package store
