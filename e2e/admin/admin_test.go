// Package admin_test runs the built binary as an admin would: by command, over HTTP, and by editing elfbot.yaml.
package admin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestAnAgentIsChangedByCommandAndOverHTTP(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		s := testenv.Start(t, stores.With(testenv.Env{"ELFBOT_TIMEOUT": "10m"}))
		s.MustRun("agents", "set", "Default", "--mode", "acceptEdits", "--keyboard")
		if r := s.Run("agents", "set", "default", "--timeout", "1h"); r.Status == 0 || !strings.Contains(r.Stderr, "ELFBOT_TIMEOUT") {
			t.Errorf("changing what a variable gives: %+v", r)
		}
		s.Kill()
		s.MustRun("agents", "set", "default", "--keyboard=false", "--approvers", "admins")
		s.Restart()
		if r := s.Ask(testenv.Call("Write", "path", "a.go")); !r.Is(call.Allow, call.ByMode) {
			t.Errorf("after a restart: %s", r)
		}
		const path = "/v1/admin/agents/default"
		r := s.Admin(http.MethodPatch, path, `{"mode": null, "paused": true, "webhook": "http://`+testenv.FreeAddress()+`"}`)
		for _, want := range []string{`"mode":"default"`, `"approvers":"admins"`, `"paused":true`, `"webhook_secret":"whsec_`} {
			if !strings.Contains(r.Body, want) || strings.Contains(r.Body, "keyboard") {
				t.Errorf("want %s and no keyboard in %s", want, r)
			}
		}
		if r := s.Admin(http.MethodGet, "/v1/admin/agents", ""); strings.Contains(r.Body, "whsec_") {
			t.Errorf("the secret is shown again: %s", r)
		}
		for _, body := range []string{`{}`, `{"paused": "no"}`, `{"name": "other"}`, `{"mode": "fast"}`, `{"quorum": true}`} {
			if r := s.Do(http.MethodPatch, path, s.AdminToken, body); r.Status != http.StatusBadRequest {
				t.Errorf("%s: %s", body, r)
			}
		}
		if r := s.Do(http.MethodPatch, path, s.AgentToken, `{"paused": false}`); r.Status != http.StatusForbidden {
			t.Errorf("with the agent's own token: %s", r)
		}
	})
}

func TestTheLogSaysWhoApprovedAPushAndWhatASessionDid(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	push := testenv.Bash("# " + strings.Repeat("tidy ", 60) + "\ngit push")
	push.Session = "night"
	s.Answer(s.Open(push), call.AnswerAllow)
	s.Ask(testenv.Call("Read", "path", "a.go"))
	code := s.Audit("session=night")[0].Code
	for args, lines := range map[string]int{
		"GIT push": 2, "-q push --day today": 2, "--session night": 2, "--session night -n 1": 1, code: 2, "--person admin-token push": 1,
	} {
		out := s.MustRun(strings.Fields("audit " + args)...)
		if strings.Count(out, "\n")+1 != lines || !strings.Contains(out, `\ngit push"`) || !strings.Contains(out, "approver=admin-token") {
			t.Errorf("audit %s printed %s", args, out)
		}
	}
	if r := s.Run("audit", "push", "--day", "2001-01-01"); r.Stdout != "" || !strings.Contains(r.Stderr, "No event") {
		t.Errorf("on another day: %+v", r)
	}
	for _, query := range []string{"person=ada", "day=31.12.", "q=%00", "q=" + strings.Repeat("x", 2000)} {
		if r := s.Do(http.MethodGet, "/v1/audit?"+query, s.AdminToken, ""); r.Status != http.StatusBadRequest {
			t.Errorf("%.20s: %s", query, r)
		}
	}
}

func TestASavedFileTakesEffectAndDoctorNoticesReplicasThatDiffer(t *testing.T) {
	t.Parallel()
	const rules = "rules:\n  deny:\n    - Bash(make deploy)\n"
	stores := testenv.Shared(t)
	s, other := testenv.Start(t, stores), testenv.Start(t, stores)
	doctorSays := func(text string) {
		t.Helper()
		testenv.Eventually(t, "doctor to say "+text, func() bool { return strings.Contains(s.Run("doctor").Stdout, text) })
	}
	s.WriteConfig(rules)
	doctorSays("rules differ")
	if r := s.Ask(testenv.Bash("make deploy")); !r.Is(call.Deny, call.ByRule) {
		t.Errorf("after the save: %s", r)
	}
	other.WriteConfig("# The same, with a comment.\n" + rules)
	doctorSays("the same rules")
}
