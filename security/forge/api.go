package forge

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// A field is one value of a request's body. Its key is spelt as gh's are, as in comments[][body].
type field struct{ key, value string }

var (
	fieldKey   = pattern(`^[\w.-]+(\[[\w.-]*\])*$`)
	safeHeader = pattern(`(?i)^(accept|content-type|x-github-api-version|graphql-features):[\w ./+,=*-]*$`)
	givesToken = pattern(`(?i)^(repos/[^/]+/[^/]+|repositories/[^/]+)$|(^|/)(graphql|authorizations|applications|app-manifests|generate-jitconfig|[^/]*tokens?)(/|$)`)
	ownPath    = pattern(`^repos/([^/]+/[^/]+)/(.+)$`)
	lookedAt   = pattern(`^(pulls|issues|commits|compare|branches|tags|git|contents|readme|labels|milestones|releases|check-runs|check-suites|` +
		`statuses|comments|assignees|contributors|languages|actions/(runs|jobs|workflows))(/|$)`)
	// A file or a branch may have any name, and what is below these paths is only that.
	namedFreely = pattern(`^repos/[^/]+/[^/]+/(contents|branches|commits|compare|git|labels)/`)
)

const reviewComment = "body commit_id path line side start_line start_side position in_reply_to subject_type"

// proposals are the requests that propose, with the fields that each may have. N stands for a number.
var proposals = map[string]string{
	"POST pulls":                      "title body head base draft maintainer_can_modify",
	"PATCH pulls/N":                   "title body base",
	"POST issues/N/comments":          "body",
	"PATCH issues/comments/N":         "body",
	"POST pulls/N/comments":           reviewComment,
	"POST pulls/N/comments/N/replies": "body",
	"PATCH pulls/comments/N":          "body",
	"PUT pulls/N/reviews/N":           "body",
	"POST pulls/N/reviews": "body commit_id event comments[][body] comments[][path] comments[][line] comments[][side] " +
		"comments[][start_line] comments[][start_side] comments[][position]",
	// Agents often guess these for a reply or an edit. The forge either takes them for that, or finds nothing there.
	"POST pulls/comments/N/replies": "body",
	"POST pulls/comments/N":         "body",
	"POST pulls/N/comments/N":       "body",
	"PATCH pulls/N/comments/N":      "body",
}

// readRequest works out the HTTP request that gh api would make, and from that its kind.
func (g *GH) readRequest(branch string) error {
	if len(g.operands) != 1 {
		return errors.New("gh api takes one path")
	}
	withBranch := strings.NewReplacer("{branch}", branch, ":branch", branch)
	method, fields, whole, err := g.readBody(withBranch)
	if err != nil {
		return err
	}
	g.operands[0] = strings.TrimPrefix(g.operands[0], "https://api.github.com/")
	endpoint := withBranch.Replace(g.operands[0])
	if endpoint == "graphql" {
		return g.readGraphQL(fields, whole)
	}
	written, _, hasQuery := strings.Cut(strings.TrimPrefix(endpoint, "/"), "?")
	path, err := url.PathUnescape(written)
	path = strings.TrimSuffix(path, "/")
	switch {
	case strings.Contains(endpoint, "://") && strings.Contains(written, ":/"):
		return fmt.Errorf("%w `gh api` with a whole URL; give the path alone", ErrNotCarried)
	case err != nil || strings.Contains(endpoint, "://") || strings.Contains(path, "//") || strings.HasPrefix(path, "/") ||
		strings.Contains(written, "#") || climbs().MatchString(path):
		return fmt.Errorf("%.80q is no plain path of the API", endpoint)
	case givesToken().MatchString(path) && !namedFreely().MatchString(path) && (method == "GET" || !strings.HasPrefix(path, "repos/") || strings.Count(path, "/") > 2):
		return fmt.Errorf("the answer to %.80q can hold a token; for a repository's own facts, use `gh repo view --json`", path)
	}

	g.kind = Release
	m := ownPath().FindStringSubmatch(path)
	switch {
	case m == nil && method == "GET" && inList("user rate_limit", path):
		g.kind = Look
	case m == nil:
	case method == "GET" && lookedAt().MatchString(m[2]):
		g.kind = Look
	case !hasQuery && onlyProposes(proposals[method+" "+numbered().ReplaceAllString(m[2], "/N")], fields):
		g.kind = Propose
	}
	if m != nil {
		g.nameRepo(m[1])
	}
	return nil
}

var numbered = pattern(`/\d+\b`)

// nameRepo notes a repository of a request, which gh's placeholders may stand for.
func (g *GH) nameRepo(repo string) {
	if repo == "{owner}/{repo}" || repo == ":owner/:repo" {
		g.current = true
		return
	}
	g.repos = append(g.repos, repo)
	for _, host := range g.hosts {
		g.repos = append(g.repos, host+"/"+repo)
	}
}

// readBody returns the method and the fields of the request. Whole says that they are those of --input.
func (g *GH) readBody(withBranch *strings.Replacer) (method string, fields []field, whole bool, err error) {
	for _, o := range g.given {
		switch o.long {
		case "method":
			method = strings.ToUpper(o.value)
		case "input":
			whole = true
		case "header":
			if !safeHeader().MatchString(o.value) {
				return "", nil, false, fmt.Errorf("%w `gh api` with the header %.40q", ErrNotCarried, o.value)
			}
		case "field", "raw-field":
			key, value, _ := strings.Cut(o.value, "=")
			if !fieldKey().MatchString(key) {
				return "", nil, false, fmt.Errorf("%.40q is no name of a field", key)
			}
			if o.long == "field" {
				value = withBranch.Replace(value)
			}
			fields = append(fields, field{key, value})
		}
	}
	if method == "" {
		method = "GET"
		if whole || len(fields) > 0 {
			method = "POST"
		}
	}
	if whole && len(fields) > 0 {
		return "", nil, false, fmt.Errorf("%w `gh api` with both --input and fields", ErrNotCarried)
	}
	if whole {
		fields, err = flatten(g.Stdin)
	}
	return method, fields, whole, err
}

// flatten lists the values of a JSON object. It refuses repeated names, which another reader might take otherwise.
func flatten(text string) (fields []field, err error) {
	var in call.Input
	if err := call.Decode([]byte(text), &in); err != nil {
		return nil, fmt.Errorf("--input must be a JSON object: %w", err)
	}
	var walk func(dec *jsontext.Decoder, key string)
	walk = func(dec *jsontext.Decoder, key string) {
		token, _ := dec.ReadToken() // Decode has read it all once
		kind := token.Kind()
		if kind != '{' && kind != '[' {
			fields = append(fields, field{key, token.String()})
			return
		}
		if next := dec.PeekKind(); next == '}' || next == ']' {
			fields = append(fields, field{key: key})
		}
		for next := dec.PeekKind(); next != '}' && next != ']' && next != 0; next = dec.PeekKind() {
			name := ""
			if kind == '{' {
				token, _ = dec.ReadToken()
				name = url.QueryEscape(token.String())
			}
			if len(key)+len(name) > maxKey {
				err = errors.New("a name in --input is too long")
				return
			}
			walk(dec, key+"["+name+"]")
		}
		_, _ = dec.ReadToken()
	}
	for _, key := range in.Keys() {
		walk(jsontext.NewDecoder(strings.NewReader(string(in[key]))), url.QueryEscape(key))
	}
	return fields, err
}

const maxKey = 512

// onlyProposes reports whether every field is in the list, and none approves or gives an order.
func onlyProposes(list string, fields []field) bool {
	return list != "" && !slices.ContainsFunc(fields, func(f field) bool {
		return !inList(list, f.key) || f.key == "event" && f.value != "COMMENT" || strings.Contains(f.key, "body") && givesOrder(f.value)
	})
}
