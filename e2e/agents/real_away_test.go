//go:build realagents

package agents_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// This file sets a machine up as a newcomer would, and has its user leave with only a phone.

// newLaptop has a home with one agent on its PATH, and nothing of elfbot's yet.
func newLaptop(t *testing.T, agent string) *rig {
	r := &rig{agent: agent, chat: chat.New(t, call.Telegram, stage.Options{})}
	home, prefix := t.TempDir(), os.Getenv("AGENTS_PREFIX")
	server := testenv.New(t, testenv.Env{"HOME": home, "ELFBOT_DATA": home + "/.config/elfbot", "ELFBOT_AGENT_TOKEN": "", "ELFBOT_ADMIN_TOKEN": ""})
	r.admin, r.machine = r.chat.NewPerson(), &machine{Server: server, t: t, project: home + "/code/app"}
	r.env = testenv.Env{"HOME": home, "AGENTS_PREFIX": prefix, "PATH": home + "/bin:" + os.Getenv("PATH")}
	r.write("~/.bash_profile", "PATH='"+r.env["PATH"]+"'\n")
	r.write(".env", "NOTE="+madeUpSecret+"\n")
	r.outside(fmt.Sprintf("mkdir ~/bin ~/.%s && ln -s '%s/node_modules/.bin/%[1]s' ~/bin", agent, prefix))
	t.Cleanup(func() { t.Log("the chat at the end:" + r.transcript()) })
	return r
}

// setUp runs `elfbot setup`, presses Enter at each question, and pairs the phone. It then starts the server in the service's place.
func (r *rig) setUp() {
	r.t.Helper()
	setup := r.command(testenv.Binary(r.t), "setup", "--no-service")
	setup.Env, setup.Dir = r.env.And(r.chat.Env()...).And("ELFBOT_LISTEN="+r.Env["ELFBOT_LISTEN"]).List(), r.env["HOME"]
	j := r.launch(setup, strings.Repeat("\n", 10))
	defer func() { r.t.Log(j.stdout.String(), j.stderr.String()) }()
	var code []string
	testenv.Eventually(r.t, "a pairing code", func() bool {
		code = regexp.MustCompile(`/pair (\w+)\s`).FindStringSubmatch(j.stdout.String())
		return code != nil
	})
	r.chat.Ready(r.t)
	r.chat.Command(r.admin, r.chat.Direct(r.admin), "start", code[1])
	hello := r.chat.Message(r.t, "setup's prompt", func(m stage.Message) bool { return chat.RequestOf(m) != "" })
	r.chat.Tap(r.admin, hello, "Allow")
	r.expect(j, 0, "in a sandbox", "elfbot is set up")
	r.Restart()
	r.chat.Closed(r.t, hello)
}

// tell sends the bot a command from the admin's phone, and returns its response.
func (r *rig) tell(command string, args ...string) string {
	r.t.Helper()
	return r.chat.Response(r.t, r.chat.Command(r.admin, r.chat.Direct(r.admin), command, args...)).Text
}

// hears waits for a message that holds the text.
func (r *rig) hears(text string) stage.Message {
	r.t.Helper()
	return r.chat.Message(r.t, text, func(m stage.Message) bool { return strings.Contains(m.Text, text) })
}

// heard counts the messages that hold the text.
func (r *rig) heard(text string) (n int) {
	for _, m := range r.chat.Messages() {
		if strings.Contains(m.Text, text) {
			n++
		}
	}
	return n
}

func (r *rig) transcript() string {
	var all strings.Builder
	for _, m := range r.chat.Messages() {
		if !m.Private { // a toast
			fmt.Fprintf(&all, "\n--- %s %q\n%s", m.At.Format("15:04:05"), chat.Labels(m), m.Text)
		}
	}
	return all.String()
}
