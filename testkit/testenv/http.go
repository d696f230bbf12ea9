package testenv

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// Reply is an HTTP response. Its Decision is zero if the body is something else.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	call.Decision
}

// Is reports whether the reply has that outcome and cause.
func (r Reply) Is(outcome call.Outcome, by call.Cause) bool {
	return r.Decision.Decision == outcome && r.By == by
}

// Pending reports whether the request waits for a person.
func (r Reply) Pending() bool { return r.Decision.Decision == call.Pending }

func (r Reply) String() string {
	return http.StatusText(r.Status) + " " + r.Body[:min(len(r.Body), 2000)]
}

// Fresh connections, since tests kill the servers at the other end.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * Patience}

// Try sends a request; headers alternate names and values. It may be used from any goroutine.
func (s *Server) Try(ctx context.Context, method, path, token, body string, headers ...string) (Reply, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{}, err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	r := Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(data)}
	_ = json.Unmarshal(data, &r.Decision)
	return r, err
}

// Do is Try for a request that must get a response.
func (s *Server) Do(method, path, token, body string, headers ...string) Reply {
	s.t.Helper()
	r, err := s.Try(s.t.Context(), method, path, token, body, headers...)
	if err != nil {
		s.t.Fatalf("%s %s: %v", method, path, err)
	}
	return r
}

// JSON encodes a test's value.
func JSON[T any](v T) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

// Bash is a shell call in /home/dev/project.
func Bash(command string) call.Request { return Call("Bash", "command", command) }

// Call is any call in /home/dev/project; input alternates names and values.
func Call(tool string, input ...string) call.Request {
	return call.Request{Tool: tool, Input: call.TextInput(input...), Workspace: "/home/dev/project", Home: "/home/dev"}
}

// Ask posts a request as the default agent, and does not wait for a person.
func (s *Server) Ask(req call.Request) Reply {
	s.t.Helper()
	return s.Do(http.MethodPost, "/v1/requests?wait=0", s.AgentToken, JSON(req))
}

// Open is Ask for a request that must be put to a person. It returns the id.
func (s *Server) Open(req call.Request) string {
	s.t.Helper()
	r := s.Ask(req)
	if r.Status != http.StatusAccepted || !r.Pending() {
		s.t.Fatalf("%s %.100s was not put to a person: %s", req.Tool, req.Subject(), r)
	}
	return r.ID
}

// Peek reads where a request stands now.
func (s *Server) Peek(id string) Reply {
	s.t.Helper()
	return s.Do(http.MethodGet, "/v1/requests/"+id+"?wait=0", s.AgentToken, "")
}

// Await waits for a request to be decided.
func (s *Server) Await(id string) Reply {
	s.t.Helper()
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); {
		if r := s.Do(http.MethodGet, "/v1/requests/"+id+"?wait=20", s.AgentToken, ""); !r.Pending() {
			return r
		}
	}
	s.t.Fatalf("request %s was never decided", id)
	return Reply{}
}

// Answer answers with the admin token.
func (s *Server) Answer(id string, answer call.Answer) Reply {
	s.t.Helper()
	return s.Do(http.MethodPost, "/v1/requests/"+id+"/answer", s.AdminToken, JSON(map[string]call.Answer{"answer": answer}))
}

// Admin calls an admin route that must succeed.
func (s *Server) Admin(method, path, body string) Reply {
	s.t.Helper()
	r := s.Do(method, path, s.AdminToken, body)
	if r.Status >= http.StatusMultipleChoices {
		s.t.Fatalf("%s %s: %s", method, path, r)
	}
	return r
}

// SetRole gives someone a role through the admin token.
func (s *Server) SetRole(who call.Person, role string) {
	s.t.Helper()
	s.Admin(http.MethodPut, "/v1/admin/people/"+string(who), `{"role":"`+role+`"}`)
}

// Audit reads every event that matches a query such as "event=role_changed", oldest first.
func (s *Server) Audit(query string) (events []audit.Event) {
	s.t.Helper()
	for cursor := "0"; cursor != ""; {
		var page struct {
			Events []audit.Event `json:"events"`
			Next   string        `json:"next"`
		}
		r := s.Admin(http.MethodGet, "/v1/audit?order=oldest&limit=1000&cursor="+cursor+"&"+query, "")
		if err := json.Unmarshal([]byte(r.Body), &page); err != nil {
			s.t.Fatal(err)
		}
		events, cursor = append(events, page.Events...), page.Next
	}
	return events
}
