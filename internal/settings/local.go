package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Local is a data directory. Through its files, commands find the server that
// runs on the same machine.
type Local string

// The files that lie there.
const (
	AgentTokenFile    = "agent.token"
	AdminTokenFile    = "admin.token"
	WebhookSecretFile = "webhook.secret"
	URLFile           = "server.url"
	FileName          = "elfbot.yaml"
	DatabaseFile      = "elfbot.db"
	// PostgresFile names the Postgres database that holds the records, once one does.
	PostgresFile = "postgres.id"
)

// DefaultURL is where a server with no settings listens.
const DefaultURL = "http://127.0.0.1:8420"

// Path names one of the directory's files.
func (l Local) Path(name string) string { return filepath.Join(string(l), name) }

// Read returns a file's text, trimmed; empty if the file does not exist.
func (l Local) Read(name string) (string, error) {
	data, err := os.ReadFile(l.Path(name))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	return strings.TrimSpace(string(data)), nil
}

// Make creates the directory, private to the user.
func (l Local) Make() error {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return fmt.Errorf("making the data directory: %w; set ELFBOT_DATA to a writable one, such as ELFBOT_DATA=/var/lib/elfbot", err)
	}
	return nil
}

// Write replaces a file in one step, private to the user.
func (l Local) Write(name, text string) error {
	if err := l.Make(); err != nil {
		return err
	}
	return ReplaceFile(l.Path(name), text+"\n", private)
}

// private is the mode with which os.CreateTemp makes a file.
const private os.FileMode = 0o600

// ReplaceFile writes a file in one step, so that no reader sees a part of it.
func ReplaceFile(path, text string, mode os.FileMode) error {
	tmp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(tmp.Name())
	if _, err = tmp.WriteString(text); err == nil && mode != private {
		err = tmp.Chmod(mode)
	}
	if err = errors.Join(err, tmp.Sync(), tmp.Close()); err != nil {
		return err
	}
	return os.Rename(tmp.Name(), path)
}

// SameServer reports whether two URLs name one server. A stored token is sent only where this holds for its own URL.
func SameServer(a, b string) bool {
	spell := func(url string) string {
		return strings.Replace(strings.ToLower(strings.TrimRight(url, "/")), "://localhost:", "://127.0.0.1:", 1)
	}
	return a != "" && spell(a) == spell(b)
}
