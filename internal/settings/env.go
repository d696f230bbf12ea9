package settings

import (
	"os"
	"strings"
)

// Env returns an environment variable's value, trimmed.
func Env(name string) string { return strings.TrimSpace(os.Getenv(name)) }
