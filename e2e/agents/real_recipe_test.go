//go:build realagents

package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// underModel runs a program against the scripted model, and prints what that was told.
const underModel = `const [model, calls, ...args] = process.argv.slice(1);
require(model).start(JSON.parse(calls)).then((server) => {
  const env = { ...process.env, OPENAI_BASE_URL: server.url + '/v1', OPENAI_API_KEY: 'dummy', OPENAI_AGENTS_DISABLE_TRACING: '1' };
  require('child_process').spawn('node', args, { env, stdio: ['ignore', 2, 2] }).on('exit', (status) => {
    console.log(JSON.stringify(server.told));
    process.exit(status);
  });
});`

func TestRealRecipeForOpenAIAgents(t *testing.T) {
	r := newRig(t, "", nil)
	blocks := printed(t, "js", "node")
	r.write("elfbot.mjs", blocks[0])
	r.write("support.mjs", blocks[1])
	if err := os.Symlink(filepath.Join(r.env["AGENTS_PREFIX"], "node_modules"), r.path("node_modules")); err != nil {
		t.Fatal(err)
	}
	r.env["ELFBOT_URL"], r.env["ELFBOT_TOKEN"] = r.URL, r.AgentToken
	begin := func(amounts ...int) *job {
		var steps []step
		for _, amount := range amounts {
			steps = append(steps, step{Name: "refund", Input: map[string]any{"order": "7", "amount": amount}})
		}
		return r.start("", "node", "-e", underModel, filepath.Join(testenv.Root(), "scripts", "agent-rig", "model.js"), testenv.JSON(steps),
			"support.mjs", string(r.admin), chat.Address(r.chat.Direct(r.admin)), "ticket-7", "Refund order 7")
	}

	j := begin(40, 900, -1)
	var ids []string
	for _, answer := range []string{"y", "n wrong customer", "y"} {
		prompt := r.prompt()
		if c := prompt.Call; c.Requester != r.admin || c.Session != "ticket-7" || !c.Once || c.Input.Text("order") != "7" {
			t.Fatalf("the prompt is about %+v", c)
		}
		r.chat.Reply(r.admin, r.chat.Prompt(t, prompt.ID), answer)
		r.Await(prompt.ID)
		ids = append(ids, prompt.ID)
	}
	told := r.finish(j)
	if len(told) != 3 || !strings.Contains(told[0], "Refunded 40") || !strings.Contains(told[1], "A person refused") || !strings.Contains(told[1], "Their words: wrong customer") {
		t.Errorf("the model was told %q", told)
	}
	r.expectResults(map[string]string{ids[0]: "ok: Done", ids[2]: "failed: Error: the amount must be positive"})

	r.env["ELFBOT_TOKEN"] = "not-the-token"
	if told := r.finish(begin(40)); !strings.Contains(told[0], "refused this call (error), so it did not run") {
		t.Errorf("with a bad token, the model was told %q", told)
	}
}
