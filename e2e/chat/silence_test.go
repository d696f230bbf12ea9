package chat_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// overHTTP2 puts the fake platform behind TLS and HTTP/2, and that behind a proxy that can be silenced.
func overHTTP2(s *scene) *testenv.Proxy {
	if runtime.GOOS != "linux" {
		s.Skip("the server would not trust SSL_CERT_FILE")
	}
	setting := "ELFBOT_" + strings.ToUpper(string(s.Name)) + "_URL"
	fake, _ := url.Parse(s.server.Env[setting])
	relay := httputil.NewSingleHostReverseProxy(fake)
	relay.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			s.Errorf("the bot spoke %s", r.Proto)
		}
		relay.ServeHTTP(w, r)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	s.Cleanup(front.Close)
	roots := filepath.Join(s.TempDir(), "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600); err != nil {
		s.Fatal(err)
	}
	proxy := testenv.NewProxy(s.T, front.Listener.Addr().String())
	s.server.Env[setting], s.server.Env["SSL_CERT_FILE"] = "https://"+proxy.Address, roots
	return proxy
}

func TestPromptsAndAnswersGetThroughAfterHTTP2ConnectionsGoSilent(t *testing.T) {
	var proxies [2]*testenv.Proxy
	of := map[call.Platform]int{call.Telegram: 0, call.Discord: 1}
	play(t, setup{before: func(s *scene) { proxies[of[s.Name]] = overHTTP2(s) }}, func(s *scene) {
		s.recorded(s.bash("make before"))
		proxies[of[s.Name]].Silence()
		if s.Discord != nil {
			s.Discord.Silence()
		}
		a := s.bash("make after")
		s.Reply(s.admin, a.Message, "y")
		s.allowed(a)
	})
}

func TestIdentifiesAreFiveSecondsApartWhateverEndedTheSession(t *testing.T) {
	// The fake refuses the first with 4014, and fails the test if another follows too soon.
	play(t, setup{only: call.Discord, limited: true, Options: stage.Options{Deaf: true}}, func(s *scene) {
		s.Discord.Expire(4009)
		s.Until(s.T, "a third identify", func() bool { return s.Discord.Identifies() == 3 && s.Listening() })
	})
}
