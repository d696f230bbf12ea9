package rules

import (
	"errors"
	"fmt"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"

	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
)

// A version is one valid text of elfbot.yaml, loaded.
type version struct {
	settings *settings.Settings
	policy   *policy.Policy
	words    *reply.Words
	shown    string // what bears on decisions, with no comment or secret
	hash     string // of the same, with its secrets
}

// Check refuses a file whose sections a server could not use.
func Check(s *settings.Settings) error {
	_, err := loadWhole(s)
	return err
}

// loadWhole is load that also holds the default agent's settings to the file's groups.
func loadWhole(s *settings.Settings) (*version, error) {
	v, err := load(s)
	if err != nil {
		return nil, err
	}
	if err := v.policy.CheckApprovers(s.Approvers); err != nil {
		return nil, fmt.Errorf("approvers (%s): %w", settings.Variable("approvers"), s.File.Mask(err))
	}
	return v, nil
}

func load(s *settings.Settings) (v *version, err error) {
	v = &version{settings: s, shown: s.File.Shown(), hash: gate.HashToken(s.File.Essence())}
	var wordsErr error
	if v.words, wordsErr = reply.Load(s.File.Sections["words"]); wordsErr != nil {
		wordsErr = s.File.Mask(fmt.Errorf("%s: %w", s.File.Path, wordsErr))
	}
	v.policy, err = policy.Load(s)
	if err = errors.Join(err, wordsErr); err != nil {
		return nil, err
	}
	return v, nil
}

// record is the version as the database keeps it.
func (v *version) record() string { return v.hash + "\n" + v.shown }

// recall loads a version from its record.
func recall(s *settings.Settings, record string) (*version, error) {
	hash, shown, found := strings.Cut(record, "\n")
	if !found {
		return nil, errors.New("no rules are on record")
	}
	if own, err := load(s); err == nil && own.hash == hash {
		return own, nil // which still has its secrets
	}
	file, err := settings.ParseFile(s.File.Path, []byte(shown))
	if err != nil {
		return nil, err
	}
	v, err := load(s.WithPolicyOf(file))
	if err == nil {
		v.hash, v.shown = hash, shown
	}
	return v, err
}

func (v *version) path() string { return v.settings.File.Path }

// drops reports whether the version is of a missing or empty file, where the old one had rules.
func (v *version) drops(old *version) bool { return v.settings.File.Empty() && old.shown != "" }

// loosens reports whether the version's sections, or its guardian, could let through anything that the old one's would not.
func (v *version) loosens(old *version) bool {
	return v.policy.Loosens(old.policy) || v.words.Loosens(old.words) || v.settings.File.LacksGuardianOf(old.settings.File)
}

// difference lists the lines that changed since the old version, below the keys that lead to them.
func (v *version) difference(old *version) string {
	var lines []string
	add := func(sign, text string) {
		for line := range strings.Lines(text) {
			lines = append(lines, sign+line)
		}
	}
	done := 0
	for _, edit := range udiff.Lines(old.shown, v.shown) {
		add(" ", old.shown[done:edit.Start])
		add("-", old.shown[edit.Start:edit.End])
		add("+", edit.New)
		done = edit.End
	}
	// Going up from each change, a line is kept if it is indented less than the last one kept.
	within := 0
	for i := len(lines) - 1; i >= 0; i-- {
		switch indent := len(lines[i][1:]) - len(strings.TrimLeft(lines[i][1:], " ")); {
		case lines[i][0] != ' ':
			within = max(within, indent)
		case indent < within:
			within = indent
		default:
			lines[i] = ""
		}
	}
	if text := strings.Join(lines, ""); text != "" {
		return strings.TrimSuffix(text, "\n")
	}
	return " # Only a secret differs."
}
