package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/model"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// With ELFBOT_SCREENSHOTS set to a directory, this also saves each view there.
func TestEveryPageFitsADesktopAndAPhoneInLightAndDark(t *testing.T) {
	t.Parallel()
	m := model.New(t)
	m.Script(func(r model.Request) model.Reply {
		if strings.Contains(r.User, "--force") {
			return model.Rating("high", "Overwrites the history of a shared branch.")
		}
		return model.Rating("low", "Changes one file in the project.")
	})
	s := testenv.Start(t, testenv.Env{"ELFBOT_ADMINS": "telegram:42"}.And(m.Env("ask")...))
	s.SetRole("discord:1234567890", "member")
	s.MustRun("agents", "add", "ci", "--mode", "workspace", "--owner", "discord:1234567890")
	for range 12 {
		s.Ask(testenv.Call("Read", "file_path", "internal/orders/list.go"))
	}
	s.Ask(testenv.Bash("cat .env"))
	s.Admin(http.MethodPost, "/v1/requests/"+s.Open(testenv.Bash("npm install left-pad"))+"/answer", `{"answer":"deny","reason":"use padStart"}`)
	story := s.Open(testenv.Bash("npm test"))
	s.Answer(story, call.AnswerAlways)
	use := s.Ask(testenv.Bash("npm test")).ID
	edit, push := testenv.Call("Edit", "file_path", "internal/orders/list.go",
		"old_string", "\trows, err := db.Query(ctx, listOrders)\n\tif err != nil {\n",
		"new_string", "\trows, err := db.Query(ctx, listOrders, page.Size, page.After)\n\tif err != nil {\n"), testenv.Bash("git push --force origin main")
	edit.Session, push.Reason = "orders-paging", "Publish the rebased branch"
	push.Sandbox, edit.Origin = call.SandboxLeaving, call.Origin{Program: "Claude Code", Branch: "paging", Task: "Page the list of orders"}
	lapsed := testenv.Bash("# tidy up\nmake clean")
	lapsed.Timeout = 1
	late := s.Await(s.Open(lapsed)).ID
	s.Do(http.MethodPost, "/v1/notices", s.AgentToken, `{"text":"The migration ran, and 3 of 4 checks pass."}`)
	s.Open(edit)
	s.Open(push)
	last := s.Open(call.Question{Question: "How many orders should a page hold?", Options: []string{"25", "50", "Let the caller choose"}}.Request())

	b := signedIn(t, s)
	for scheme, background := range map[string]string{"light": "rgb(245, 246, 244)", "dark": "rgb(16, 20, 18)"} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			t.Fatal(err)
		}
		for _, width := range []int64{960, 375} {
			for name, path := range map[string]string{
				"requests": "/", "log": "/log", "story": "/log/" + story, "use": "/log/" + use, "late": "/log/" + late, "suggest": "/suggest",
				"access": "/access", "agent": "/agents/ci", "away": "/away", "signin": "/signin",
			} {
				b.do(chromedp.EmulateViewport(width, 760), chromedp.Navigate(s.URL+path))
				if !b.is(fmt.Sprintf(`document.documentElement.scrollWidth <= innerWidth && getComputedStyle(document.body).backgroundColor === %q`, background)) {
					t.Errorf("%s overflows at %d pixels, or is not %s", name, width, scheme)
				}
				if dir := os.Getenv("ELFBOT_SCREENSHOTS"); dir != "" {
					if name == "requests" {
						b.until(`getComputedStyle(` + find(b.settled(last)+" button") + `).opacity === "1"`)
					}
					b.save(filepath.Join(dir, fmt.Sprintf("%s-%s-%d.png", name, scheme, width)))
				}
			}
		}
	}
}

func (b browser) save(path string) {
	image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(path, image, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
