// Package setup_test runs `elfbot setup` and `elfbot service` as a newcomer would.
package setup_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// laptop is a home with Gemini CLI's settings folder in it, and no other agent within reach.
type laptop struct {
	t    *testing.T
	home string
	env  testenv.Env
}

func newLaptop(t *testing.T) laptop {
	t.Parallel()
	home := filepath.Join(t.TempDir(), "my 100% home")
	l := laptop{t, home, testenv.Env{"HOME": home, "PATH": filepath.Join(home, "bin"), "ELFBOT_LISTEN": testenv.FreeAddress()}}
	l.write(".gemini/settings.json", `{"theme": "dark"}`)
	return l
}

func (l laptop) write(name, text string) {
	path := filepath.Join(l.home, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		l.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		l.t.Fatal(err)
	}
}

func (l laptop) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(l.home, name))
	return string(data)
}

const config = ".config/elfbot/elfbot.yaml"

// session is a command in a terminal.
type session struct {
	t        *testing.T
	cmd      *exec.Cmd
	keyboard io.Writer
	screen   testenv.Buffer
	read     int // how much of the screen has been matched
}

func (l laptop) start(env testenv.Env, args ...string) *session {
	s := &session{t: l.t, cmd: exec.CommandContext(l.t.Context(), testenv.Binary(l.t), args...)}
	s.cmd.Env = env.List()
	terminal, err := pty.Start(s.cmd)
	if err != nil {
		l.t.Fatal(err)
	}
	s.keyboard = terminal
	go func() { _, _ = io.Copy(&s.screen, terminal) }()
	l.t.Cleanup(func() {
		_ = terminal.Close()
		if l.t.Failed() || testing.Verbose() {
			l.t.Log(s.screen.String())
		}
	})
	return s
}

// see waits for the screen to go on to the pattern, and returns its last group.
func (s *session) see(pattern string) (group string) {
	s.t.Helper()
	testenv.Eventually(s.t, pattern+" on the screen", func() bool {
		rest := s.screen.String()[s.read:]
		at := regexp.MustCompile(pattern).FindStringSubmatchIndex(rest)
		if at != nil {
			s.read, group = s.read+at[1], rest[at[len(at)-2]:at[len(at)-1]]
		}
		return at != nil
	})
	return group
}

func (s *session) answer(pattern, typed string) {
	s.t.Helper()
	s.see(pattern)
	_, _ = io.WriteString(s.keyboard, typed+"\n")
}

func (s *session) finish(pattern string) {
	s.t.Helper()
	s.see(pattern)
	if err := s.cmd.Wait(); err != nil {
		s.t.Fatal(err)
	}
}

func TestFromNothingToAPhoneThatApproves(t *testing.T) {
	for _, platform := range call.ChatPlatforms() {
		t.Run(string(platform), func(t *testing.T) {
			l, d := newLaptop(t), chat.New(t, platform, stage.Options{Unlimited: true})
			me, phone := d.NewPerson(), d.NewChannel(stage.Plain)
			env := l.env.And(d.Env()...)
			token := env[platform.TokenVariable()]
			delete(env, platform.TokenVariable())
			tapped := ""
			allow := func() {
				prompt := d.Message(t, "the closing prompt", func(m stage.Message) bool { return chat.RequestOf(m) != "" && m.ID != tapped })
				if tapped = prompt.ID; strings.Contains(prompt.Text, "ask rule") {
					t.Errorf("the first prompt blames a rule that nobody has: %s", prompt.Text)
				}
				d.Ready(t)
				d.Tap(me, prompt, "Allow")
			}

			s := l.start(env, "setup", "--no-service")
			s.answer(`Choose`, strings.ToUpper(string(platform)))
			s.answer(`Paste`, "123:wrong")
			s.see(`FAIL`)
			s.answer(`Paste`, " "+token+" ")
			s.answer(`Found Gemini`, "")
			s.answer(`at the keyboard\?`, "maybe")
			s.answer(`Answer y or n`, "Y")
			s.answer(`Add starter rules`, "yes")
			summary := s.see(`(?s)What will change:(.*Setup will write:.*settings.json)`)
			for _, want := range []string{"Gemini CLI will ask", "builds and tests ask", "waits in " + platform.Title(), "2.0 GB", "~/" + config} {
				if !strings.Contains(summary, want) {
					t.Errorf("the summary lacks %q", want)
				}
			}
			if screen := s.screen.String(); strings.Count(summary, "\n") > 10 || strings.Contains(summary, "sandbox") || strings.Contains(screen, "Bash(") || strings.Contains(summary, token) {
				t.Error("the summary is long, or shows a sandbox that Gemini CLI lacks, rules or the token")
			}
			if l.read(config) != "" {
				t.Error("something was written before the person agreed")
			}
			s.answer(`Go ahead`, "")
			code := s.see(`/pair (\w+)\s`)
			d.Ready(t)
			d.Command(me, phone, map[call.Platform]string{call.Telegram: "start", call.Discord: "pair"}[platform], code)
			allow()
			s.see(`You answered: allow`)
			s.finish(`elfbot is set up`)

			saved, hooks := l.read(config), l.read(".gemini/settings.json")
			for _, want := range []string{token, "mode: workspace", "keyboard: true", "Bash(gh pr view *)", "listen: "} {
				if !strings.Contains(saved, want) {
					t.Errorf("elfbot.yaml lacks %q:\n%s", want, saved)
				}
			}
			if info, _ := os.Stat(filepath.Join(l.home, config)); info.Mode().Perm() != 0o600 || !strings.Contains(hooks, "hook gemini") || !strings.Contains(hooks, "dark") {
				t.Errorf("elfbot.yaml has mode %v, and Gemini's settings are %s", info.Mode(), hooks)
			}

			// After a reboot, the shell has none of the variables.
			again := l.start(testenv.Env{"HOME": l.home, "PATH": l.env["PATH"]}, "setup", "--no-service")
			again.answer(`Found Gemini`, "")
			again.see(`No file needs changing`)
			again.see(`paired already`)
			allow()
			again.finish(`elfbot is set up`)
			if l.read(config) != saved || l.read(".gemini/settings.json") != hooks {
				t.Error("a second run changed a file")
			}
		})
	}
}

func TestYesTakesItsAnswersFromTheSettingsAndKeepsWhatIsThere(t *testing.T) {
	l, d := newLaptop(t), chat.New(t, call.Telegram, stage.Options{})
	const mine = "# mine\nmode: default\nrules:\n  deny: [Bash(git fetch)]\n"
	l.write(config, mine)
	env := l.env.And(d.Env()...)
	if r := testenv.Run(t, env.And("ELFBOT_TELEGRAM_TOKEN=1:wrong"), "", "setup", "--yes"); r.Status == 0 || l.read(config) != mine {
		t.Fatalf("with a wrong token: %+v", r)
	}
	if r := testenv.Run(t, env, "", "setup"); !strings.Contains(r.Stderr, "--yes") || l.read(config) != mine {
		t.Fatalf("with no input: %+v", r)
	}
	r := testenv.Run(t, env, "", "setup", "--yes")
	if saved := l.read(config); r.Status != 0 || !strings.HasPrefix(saved, mine) || strings.Contains(saved, "workspace") ||
		!strings.Contains(r.Stdout, "Your mode, default,") || !strings.Contains(saved, env["ELFBOT_TELEGRAM_TOKEN"]) || strings.Contains(r.Stdout, env["ELFBOT_TELEGRAM_TOKEN"]) {
		t.Errorf("got %+v, and elfbot.yaml is\n%s", r, saved)
	}
}

// systemctl stands in for the user's service manager, and starts the unit's own command line.
const systemctl = `#!/bin/sh
PATH=/usr/bin:/bin
unit="$HOME/.config/systemd/user/elfbot.service" pid="$HOME/pid"
case " $* " in *" --user "*) ;; *) exit 1 ;; esac
case "$1" in
start) eval "env -i HOME=\"\$HOME\" $(sed -n 's/%%/%/g; s/^ExecStart=//p' "$unit")" >/dev/null 2>&1 </dev/null & echo $! >"$pid" ;;
stop) kill "$(cat "$pid")"; rm "$pid" ;;
is-active) if [ -f "$pid" ]; then echo active; else echo inactive; exit 3; fi ;;
enable) grep -q '^WantedBy=default.target' "$unit" ;;
esac
`

func TestTheServiceIsInstalledReportedAndRemoved(t *testing.T) {
	l := newLaptop(t)
	run := func(want int, says string, args ...string) {
		t.Helper()
		if r := testenv.Run(t, l.env, "", args...); r.Status != want || !strings.Contains(r.Stdout+r.Stderr, says) {
			t.Errorf("elfbot %v: got %+v, want status %d and %q", args, r, want, says)
		}
	}
	run(1, "no systemd user manager", "service", "install")
	l.write("bin/systemctl", systemctl)
	defer testenv.Run(t, l.env, "", "service", "uninstall")
	run(1, "not installed", "service", "status")
	run(0, "The service is running", "setup", "--yes")
	run(0, "ready", "service", "status")
	l.write("bin/loginctl", "#!/bin/sh\necho Linger=no\n")
	run(0, "loginctl enable-linger", "service", "install")
	run(0, "loginctl enable-linger", "doctor")
	l.write("bin/loginctl", "#!/bin/sh\necho Linger=yes\n")
	if got := testenv.Run(t, l.env, "", "doctor"); strings.Contains(got.Stdout, "linger") || !strings.Contains(got.Stdout, "The service is running") {
		t.Errorf("with lingering on: %+v", got)
	}
	run(0, "The server on this machine is ready", "doctor")
	run(0, "Removed", "service", "uninstall")
	if l.read(".config/systemd/user/elfbot.service") != "" || l.read(config) == "" {
		t.Error("the unit is still there, or the settings are gone")
	}
}

func TestDoctorAsksTheRunningServerWhatItHas(t *testing.T) {
	t.Parallel()
	d := chat.New(t, call.Telegram, stage.Options{})
	env := testenv.Env{"ELFBOT_ADMINS": string(d.NewPerson()), "ELFBOT_CHATS": chat.Address(d.NewChannel(stage.Plain)), "ELFBOT_ADMIN_TOKEN": ""}
	s := testenv.Start(t, env.And(d.Env()...))
	d.Ready(t)
	r := testenv.Run(t, testenv.Env{"HOME": s.Env["HOME"], "ELFBOT_DATA": s.Data}, "", "doctor")
	if r.Status != 0 || !strings.Contains(r.Stdout, "Telegram accepts the token") || strings.Contains(r.Stdout, "no bot") {
		t.Errorf("in a second terminal: %+v", r)
	}
}
