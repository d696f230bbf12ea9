package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// load reads the settings from a file and variables alone; env alternates names and values.
func load(t *testing.T, dir, yaml string, flags Given, env ...string) (*Settings, error) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ELFBOT_") || name == "FLY_APP_NAME" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("ELFBOT_DATA", dir)
	for i := 0; i < len(env); i += 2 {
		t.Setenv(env[i], env[i+1])
	}
	if err := os.WriteFile(filepath.Join(dir, "elfbot.yaml"), []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(flags)
}

func TestFlagsOutrankVariablesWhichOutrankTheFile(t *testing.T) {
	s, err := load(t, t.TempDir(), "mode: plan\nquorum: 2\nmax_pending: 3\n", Given{"mode": "workspace"},
		"ELFBOT_MODE", "riskyOnly", "ELFBOT_QUORUM", "4", "DATABASE_URL", "postgres://another-program")
	if err != nil {
		t.Fatal(err)
	}
	if s.Mode != call.ModeWorkspace || s.Quorum != 4 || s.MaxPending != 3 || s.Timeout.Duration() != 5*time.Minute || s.DatabaseURL.IsSet() {
		t.Errorf("got %+v", s)
	}
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	dir := t.TempDir()
	read := func(yaml string) Settings {
		s, err := load(t, dir, yaml, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.File, s.AgentGiven, s.AgentInFile, s.Unsaved, s.flags = File{}, nil, nil, nil, nil
		return *s
	}
	clean := read("mode: acceptEdits\nadmins: telegram:1,discord:2\ntimeout: 90m\nrequire_requester: true\nlanguage: ja\ndiscord_roles: 7=admin\n")
	typed := read("\ufeff# mine\r\nMode: ACCEPTEDITS \r\nadmins:\r\n  - Telegram:1\r\n  - discord: 2\r\n---\r\ntimeout: 1H 30m\r\n" +
		"require-requester: Yes\r\nlanguage: ja_JP.UTF-8\r\nowner:\r\ndiscord_roles: {7: Admin}\r\n")
	if !reflect.DeepEqual(clean, typed) {
		t.Errorf("got %+v, want %+v", typed, clean)
	}
}

func TestMistakesInTheFileNameTheirLine(t *testing.T) {
	for yaml, want := range map[string]string{
		"mode: plan\nmoed: x\n":    `line 2: unknown key "moed"`,
		"mode: plan\nMODE: plan\n": `line 2: "mode" is given twice`,
		"\n\ntimeout: 300\n":       "line 3: timeout",
		"mode: plan\n\tquorum: 2":  "line 2",
		"just text":                "line 1",
	} {
		if _, err := load(t, t.TempDir(), yaml, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", yaml, err, want)
		}
	}
}

func TestEverySettingRefusesNonsenseAndAcceptsItsOwnExample(t *testing.T) {
	const nonsense = "s3cr3t nonsense"
	for _, def := range table {
		if def.name == "data" || def.name == "guardian_model" {
			continue // any text names a directory or a model
		}
		name := Variable(def.name)
		_, err := load(t, t.TempDir(), "", nil, name, nonsense)
		if err == nil || !strings.Contains(err.Error(), name+"="+def.example) || def.secret && strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := load(t, t.TempDir(), "", nil, name, strings.ReplaceAll(def.example, " ", "")+"\r\n"); err != nil {
			t.Errorf("%s: its example is refused: %v", name, err)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, def := range table {
		if !strings.Contains(string(page), "`"+Variable(def.name)+"`") {
			t.Errorf("docs/settings.md lacks %s", Variable(def.name))
		}
	}
}

func TestServeRefusesSettingsThatSplitOrLoseState(t *testing.T) {
	const postgres, redis = "postgres://db/elfbot", "redis://cache"
	for want, env := range map[string][]string{
		"without ELFBOT_DATABASE_URL": {"ELFBOT_REDIS_URL", redis},
		"without ELFBOT_REDIS_URL":    {"ELFBOT_DATABASE_URL", postgres},
		"volume":                      {"FLY_APP_NAME", "elfbot", "ELFBOT_DATA", "/elfbot-on-the-root-disk"},
		"generated tokens are lost":   {"FLY_APP_NAME", "elfbot", "ELFBOT_DATABASE_URL", postgres, "ELFBOT_REDIS_URL", redis},
		"are the same":                {"ELFBOT_AGENT_TOKEN", "one", "ELFBOT_ADMIN_TOKEN", "one\n"},
		"ELFBOT_GUARDIAN_MODEL":       {"ELFBOT_GUARDIAN", "ask"},
		"ELFBOT_TELEGRAM_TOKEN":       {"ELFBOT_CHATS", "telegram:-1"},
	} {
		s, err := load(t, t.TempDir(), "", nil, env...)
		if err != nil {
			t.Fatal(err)
		}
		if err := s.CheckServe(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %s", env, err, want)
		}
	}
}

func TestAnAgentsSettingsReadAlikeOverHTTPAndAsText(t *testing.T) {
	fromJSON := func(body string) (Agent, error) {
		var fields map[string]jsontext.Value
		if err := json.Unmarshal([]byte(body), &fields); err != nil {
			t.Fatal(err)
		}
		changes, err := ChangesFromJSON(fields)
		if err != nil {
			return Agent{}, err
		}
		return Agent{}.With(changes)
	}
	want, err := Agent{}.With(Changes{"timeout": "10m", "chats": "telegram:-1,discord:2", "require_requester": "yes", "escalate_to": "discord:3"})
	if err != nil || want.Timeout != 600 || want.EscalateAfter != 120 || want.Quorum != 1 || want.Mode != call.ModeDefault {
		t.Fatalf("got %+v, %v", want, err)
	}
	got, err := fromJSON(`{"timeout": 600.0, "chats": ["Telegram:-1", "discord:2"], "require_requester": true, "escalate_to": "discord:3", "quorum": 0, "owner": null}`)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	for body, cause := range map[string]string{
		`{"Mode": "plan"}`: "unknown field", `{"mode": 3}`: "wrong type", `{"timeout": 1.5}`: "wrong type", `{"timeout": -1}`: `"timeout"`,
		`{"quorum": 21}`: "1 to 20", `{"timeout": 60, "escalate_to": "discord:3"}`: "not shorter",
	} {
		if _, err := fromJSON(body); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", body, err, cause)
		}
	}
}
