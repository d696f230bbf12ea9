// Package model is a strict, scriptable OpenAI-compatible endpoint for tests.
package model

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The only key and model that the server accepts.
const (
	Key  = "model-key-0123456789"
	Name = "test-model"
)

// Request is one chat completion that was asked for.
type Request struct {
	System, User string
	Schema       bool     // it had a response_format
	Temperature  *float64 // nil if none was sent
}

// Reply is what the server does about a Request.
type Reply struct {
	Content      string
	Refusal      string
	Finish       string // "stop" if empty
	PromptTokens int    // counted from the request if zero
	Status       int    // 200 if zero
	Body         string // if set, sent in place of a completion
	RetryAfter   string // the header, if set
	Hang         bool   // answer nothing until the client gives up
}

// Rating is a well-formed verdict.
func Rating(risk, reason string) Reply {
	content, _ := json.Marshal(map[string]string{"risk": risk, "reason": reason})
	return Reply{Content: string(content)}
}

// Server rates everything low until it is given a script.
type Server struct {
	URL string // ends in /v1

	mu       sync.Mutex
	models   []string
	script   func(Request) Reply
	requests []Request
}

// New starts a server that ends with the test. It knows Name and any further models given.
func New(t testing.TB, models ...string) *Server {
	s := &Server{models: append(models, Name)}
	s.Always(Rating("low", "routine"))
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", s.complete)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Env is the settings that point elfbot's guardian at the server, in that mode.
func (s *Server) Env(mode string) []string {
	return []string{"ELFBOT_GUARDIAN=" + mode, "ELFBOT_GUARDIAN_URL=" + s.URL, "ELFBOT_GUARDIAN_KEY=" + Key, "ELFBOT_GUARDIAN_MODEL=" + Name}
}

// Script sets the function that answers each later request. It may be called concurrently.
func (s *Server) Script(script func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Always gives every later request the same reply.
func (s *Server) Always(reply Reply) { s.Script(func(Request) Reply { return reply }) }

// Requests lists the valid requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

type completionRequest struct {
	Model    string `json:"model"`
	Messages []struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"messages"`
	Temperature *float64 `json:"temperature"`
	Stream      bool     `json:"stream"`
	Format      *struct {
		Type   string `json:"type"`
		Schema struct {
			Name   string `json:"name"`
			Strict bool   `json:"strict"`
			Schema struct {
				Type       string                    `json:"type"`
				Properties map[string]jsontext.Value `json:"properties"`
				Required   []string                  `json:"required"`
				Additional *bool                     `json:"additionalProperties"`
			} `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
}

func (c completionRequest) valid() bool {
	if c.Stream || len(c.Messages) != 2 || c.Messages[0].Role != "system" || c.Messages[1].Role != "user" {
		return false
	}
	if c.Format == nil {
		return true
	}
	schema := c.Format.Schema.Schema
	return c.Format.Type == "json_schema" && c.Format.Schema.Name != "" && schema.Type == "object" &&
		len(schema.Required) == len(schema.Properties) && schema.Additional != nil && !*schema.Additional
}

func (s *Server) complete(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	var body completionRequest
	switch err := json.UnmarshalRead(r.Body, &body, json.RejectUnknownMembers(true)); {
	case r.Header.Get("Authorization") != "Bearer "+Key:
		// Real endpoints repeat the key, too.
		refuse(w, http.StatusUnauthorized, "Incorrect API key provided: "+r.Header.Get("Authorization"))
	case err != nil || !body.valid():
		refuse(w, http.StatusBadRequest, "Invalid request")
	case !slices.Contains(s.models, body.Model):
		refuse(w, http.StatusNotFound, "The model does not exist")
	default:
		s.answer(w, r, Request{System: body.Messages[0].Content, User: body.Messages[1].Content, Schema: body.Format != nil, Temperature: body.Temperature})
	}
}

func (s *Server) answer(w http.ResponseWriter, r *http.Request, request Request) {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	script := s.script
	s.mu.Unlock()
	reply := script(request)
	if reply.RetryAfter != "" {
		w.Header().Set("Retry-After", reply.RetryAfter)
	}
	switch {
	case reply.Hang:
		<-r.Context().Done()
	case reply.Body != "":
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Body)
	case reply.Status != 0:
		refuse(w, reply.Status, "Scripted failure")
	default:
		_ = json.MarshalWrite(w, map[string]any{
			"id": "chatcmpl-1", "object": "chat.completion",
			"choices": []map[string]any{{
				"finish_reason": cmp.Or(reply.Finish, "stop"),
				"message":       map[string]string{"role": "assistant", "content": reply.Content, "refusal": reply.Refusal},
			}},
			"usage": map[string]int{"prompt_tokens": cmp.Or(reply.PromptTokens, len(request.System+request.User)/2)},
		})
	}
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, map[string]map[string]string{"error": {"message": message, "type": "invalid_request_error"}})
}
