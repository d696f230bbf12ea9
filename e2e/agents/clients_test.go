package agents_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// printed returns the code blocks in one language from docs/clients.md, for a program that can run them.
func printed(t *testing.T, language, program string) (blocks []string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		testenv.Missing(t, program)
	}
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "clients.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestPrintedClientsOutlastAFullChannelAndARestart(t *testing.T) {
	t.Parallel()
	for language, command := range map[string][]string{"python": {"python3", "-"}, "js": {"node", "--input-type=module"}} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			code := printed(t, language, command[0])[0]
			if language == "js" {
				code += `console.log((await ask({ tool: 'Bash', input: { command: 'npm test' } })).decision + 'ed');`
			}
			m := newMachine(t, testenv.Env{"ELFBOT_MAX_PENDING": "1"})
			m.env["ELFBOT_URL"], m.env["ELFBOT_TOKEN"] = m.URL, "not-the-token"
			m.expect(m.start(code, command[0], command[1:]...), 1, "401")

			m.env["ELFBOT_TOKEN"] = m.AgentToken
			other := m.Open(testenv.Bash("make"))
			j := m.start(code, command[0], command[1:]...)
			testenv.Eventually(t, "the client to be turned away", func() bool { return len(m.Audit("event=rate_limited")) > 0 })
			m.Answer(other, call.AnswerDeny)
			id := m.prompt().ID
			m.Kill()
			m.Restart()
			m.Answer(id, call.AnswerAllow)
			m.expect(j, 0, "allowed")
		})
	}
}

func TestGoClientListsNotifiesAndVerifiesAWebhook(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	delivered := make(chan *http.Request, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		copied := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		copied.Header = r.Header.Clone()
		delivered <- copied
	}))
	defer receiver.Close()
	var agent struct {
		Token  string `json:"token"`
		Secret string `json:"webhook_secret"`
	}
	_ = json.Unmarshal([]byte(m.Admin(http.MethodPost, "/v1/admin/agents", `{"name":"refunds","webhook":"`+receiver.URL+`"}`).Body), &agent)
	c, ctx := client.New(m.URL, agent.Token), t.Context()

	pending, err := c.Submit(ctx, call.Request{Tool: "refund", Input: call.TextInput("order", "7"), Title: "Refund order 7", Once: true})
	open, listErr := c.Requests(ctx)
	if err != nil || listErr != nil || len(open) != 1 || open[0].ID != pending.ID || open[0].Call.Title != "Refund order 7" {
		t.Fatalf("submitted %+v, %v; listed %+v, %v", pending, err, open, listErr)
	}
	m.Answer(pending.ID, call.AnswerAllow)
	webhook := <-delivered
	body, _ := io.ReadAll(webhook.Body)
	forged := strings.Replace(string(body), pending.ID, "another", 1)
	for text, genuine := range map[string]bool{string(body): true, forged: false} {
		webhook.Body = io.NopCloser(strings.NewReader(text))
		if ending, err := client.ReadWebhook(webhook, agent.Secret); (err == nil) != genuine || ending.Allowed() != genuine {
			t.Errorf("%s: got %+v, %v", text, ending, err)
		}
	}
	if noticed, err := c.Notify(ctx, call.Notice{Text: "Refunded."}); err != nil || !noticed.Sent {
		t.Errorf("got %+v, %v", noticed, err)
	}
	answered := make(chan call.Decision)
	go func() {
		d, _ := c.AskQuestion(ctx, call.Question{Question: "Which card?", Options: []string{"Old", "New"}})
		answered <- d
	}()
	m.Admin(http.MethodPost, "/v1/requests/"+m.prompt().ID+"/answer", `{"answer":"allow","reason":"New"}`)
	if d := <-answered; d.Answer != "New" {
		t.Errorf("got %+v", d)
	}

	t.Run("python", func(t *testing.T) {
		headers := map[string]string{}
		for name := range webhook.Header {
			headers[strings.ToLower(name)] = webhook.Header.Get(name)
		}
		code := printed(t, "python", "python3")[1] + "import sys\nprint(read_webhook(sys.argv[1], json.loads(sys.argv[2]), sys.argv[3].encode())['id'])"
		m.expect(m.start(code, "python3", "-", agent.Secret, testenv.JSON(headers), string(body)), 0, pending.ID)
		m.expect(m.start(code, "python3", "-", agent.Secret, testenv.JSON(headers), forged), 1, "not from elfbot")
	})
}
