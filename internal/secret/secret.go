// Package secret keeps tokens and keys out of logs and messages.
package secret

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

const mask = "[secret]"

// Value prints as a mask through fmt, slog and JSON. The zero Value is unset.
type Value struct {
	// A pointer, because fmt prints unexported fields of an outer struct without calling Format.
	text *string
}

// New trims the space and line ends that pasting and files add.
func New(text string) Value {
	if text = strings.TrimSpace(text); text == "" {
		return Value{}
	}
	return Value{&text}
}

// Reveal returns the text, for the one place that must send it.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return *v.text
}

// IsSet reports whether there is a secret.
func (v Value) IsSet() bool { return v.text != nil }

// Format prints the mask for every verb.
func (Value) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, mask) }

// MarshalText gives JSON and slog the mask.
func (Value) MarshalText() ([]byte, error) { return []byte(mask), nil }

// Scrub returns err, or, if its text holds the secret, a plain error without it.
func (v Value) Scrub(err error) error {
	if err == nil || !v.IsSet() || !strings.Contains(err.Error(), v.Reveal()) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), v.Reveal(), mask))
}
