package telegram

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	fake "github.com/elfbot/elfbot/testkit/fake/telegram"
)

func adapterFor(s *fake.Server, token string) *Adapter {
	return New(Config{Token: secret.New(token), URL: s.URL, Services: channels.NewServices(channels.Config{Log: slog.New(slog.DiscardHandler)})})
}

func TestDoctorNamesEachFaultWithoutPolling(t *testing.T) {
	s := fake.New(t, stage.Options{Deaf: true})
	s.SetWebhook("https://example.com/hook")
	upgraded := s.NewChannel(stage.Plain)
	moved := s.Upgrade(upgraded, false)
	chats := []call.Chat{s.NewChannel(stage.Threaded), s.NewChannel(stage.Plain), chatOf(-5), upgraded, {Platform: call.Discord, ID: "1"}}
	var report strings.Builder
	healthy := doctor.Print(&report, adapterFor(s, fake.Token).Doctor(t.Context(), chats))
	for text, count := range map[string]int{"webhook, so": 1, "may write": 2, "privacy mode is on": 1, "chat not found": 1, moved.String(): 1, "FAIL": 2, "Fix:": 4} {
		if strings.Count(report.String(), text) != count {
			t.Errorf("%q should appear %d times in:\n%s", text, count, &report)
		}
	}
	if healthy || s.Listening() {
		t.Errorf("healthy is %v, and polled is %v", healthy, s.Listening())
	}
}

func TestWrongTokenIsNamedAndNeverPrinted(t *testing.T) {
	const wrong = "1:not-the-token"
	a := adapterFor(fake.New(t, stage.Options{}), wrong)
	var report strings.Builder
	doctor.Print(&report, a.Doctor(t.Context(), nil))
	for _, text := range []string{report.String(), a.Listen(t.Context()).Error(), a.connection.Trouble()} {
		if !strings.Contains(text, "ELFBOT_TELEGRAM_TOKEN") || strings.Contains(text, wrong) {
			t.Errorf("got %q", text)
		}
	}
}
