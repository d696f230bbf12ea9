// Package web_test drives the approvals page in headless Chromium, and over plain HTTP.
package web_test

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// browser is one tab. Any error in its console, such as a breach of the content policy, fails the test.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	testenv.Slow(t)
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, "chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1000, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(testenv.Patience))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := browser{t, ctx}
	b.do(chromedp.Navigate("about:blank"))
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			// Tests cause refusals and restarts on purpose, which Chromium reports as failed loads.
			if !strings.Contains(m.Text, "Failed to load resource") {
				t.Errorf("in the console: %s", m.Text)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-done })
	return b
}

// signedIn starts a browser on the page, through `elfbot open`.
func signedIn(t *testing.T, s *testenv.Server) browser {
	t.Helper()
	b := newBrowser(t)
	b.signIn(s.MustRun("open"))
	b.sees("#link", "live")
	return b
}

func (b browser) signIn(link string) {
	b.t.Helper()
	b.visit(link)
	b.click("#signin button")
	b.until(find(".who"))
}

func (b browser) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
}

// fill sets a field, whatever it held.
func (b browser) fill(selector, value string) {
	b.t.Helper()
	b.until(find(selector))
	b.do(chromedp.Evaluate[chromedp.Void](find(selector) + ".value = " + testenv.JSON(value) + ", undefined"))
}

// confirm waits for the page to ask, and agrees.
func (b browser) confirm(text string) {
	b.t.Helper()
	b.sees("#confirm", text)
	b.click("#confirm button")
}

// newTab opens another tab of the same browser.
func (b browser) newTab(url string) browser {
	b.t.Helper()
	var closeTab context.CancelFunc
	b.ctx, closeTab = chromedp.NewContext(b.ctx)
	b.t.Cleanup(closeTab)
	b.visit(url)
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// is evaluates a condition, which is false while a page loads.
func (b browser) is(condition string) bool {
	holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")"))
	return holds
}

func (b browser) until(condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, condition, func() bool { return b.is(condition) })
}

func find(selector string) string { return "document.querySelector(" + strconv.Quote(selector) + ")" }

func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(find(selector) + "?.textContent.includes(" + testenv.JSON(text) + ")")
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.until(find(selector) + `&& document.readyState === "complete"`)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// settled waits until a request's card takes a consent, and returns its selector.
func (b browser) settled(id string) string {
	b.t.Helper()
	b.until(`document.readyState === "complete" && ` + find("#r-"+id+".open:not(.settling)") + "&& !" + find(".ended"))
	return "#r-" + id
}
