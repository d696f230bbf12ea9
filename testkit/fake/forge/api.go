package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// An object is a JSON object of the API's. In GraphQL a value may also be a resolver.
type object = map[string]any

type pull struct {
	number            int
	title, body, head string
	merged, resolved  bool
	comments          []string // the first is a reviewer's, and starts the one thread
}

// Pull is a pull request as it stands.
type Pull struct {
	Title, Body, Head string
	Merged, Resolved  bool
	Comments          []string // the first is a reviewer's
}

// Pulls lists the pull requests of the project's repository.
func (f *Forge) Pulls() (all []Pull) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range f.pull {
		all = append(all, Pull{p.title, p.body, p.head, p.merged, p.resolved, slices.Clone(p.comments)})
	}
	return all
}

// Review is the comment with which a reviewer meets every new pull request. Its id is 1.
const Review = "Please explain this line"

func (f *Forge) api() http.Handler {
	mux := http.NewServeMux()
	onPull := func(route string, serve func(p *pull, body object) any) {
		method, path, _ := strings.Cut(route, " ")
		mux.HandleFunc(method+" /api/v3/repos/"+Own+"/pulls/{number}"+path, func(w http.ResponseWriter, r *http.Request) {
			var body object
			number, _ := strconv.Atoi(r.PathValue("number"))
			if number < 1 || number > len(f.pull) || method != http.MethodGet && json.NewDecoder(r.Body).Decode(&body) != nil {
				http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
				return
			}
			_ = json.NewEncoder(w).Encode(serve(f.pull[number-1], body))
		})
	}
	onPull("GET /comments", func(p *pull, _ object) any {
		var all []object
		for i, text := range p.comments {
			all = append(all, object{"id": i + 1, "body": text})
		}
		return all
	})
	onPull("POST /comments/1/replies", func(p *pull, body object) any {
		p.comments = append(p.comments, fmt.Sprint(body["body"]))
		return object{"id": len(p.comments)}
	})
	onPull("PUT /merge", func(p *pull, _ object) any {
		p.merged = true
		return object{"merged": true}
	})
	for path, answer := range map[string]string{"user": `{"login":"dev"}`, "meta": `{"installed_version":"3.17.0"}`, "repos/" + Other + "/pulls": "[]"} {
		mux.HandleFunc("GET /api/v3/"+path, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
	}
	mux.HandleFunc("POST /api/graphql", f.serveGraphQL)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		f.t.Errorf("the forge does not know %s %s", r.Method, r.URL)
		http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.record(r.Method + " " + r.URL.RequestURI())
		w.Header().Set("Content-Type", "application/json")
		if r.Host != "127.0.0.1" || r.Header.Get("Authorization") != "token "+Token {
			f.t.Errorf("%s %s came for the host %q, or without the token", r.Method, r.URL, r.Host)
			http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
			return
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		mux.ServeHTTP(w, r)
	})
}
