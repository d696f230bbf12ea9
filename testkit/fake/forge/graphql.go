package forge

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// A resolver is a field that takes arguments.
type resolver func(arguments object) any

func (f *Forge) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Query     string
		Variables object
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // with no query, the parser finds no operation
	doc, err := parser.ParseQuery(&ast.Source{Input: body.Query})
	if err != nil || len(doc.Operations) != 1 {
		f.t.Errorf("the forge was sent the query %q: %v", body.Query, err)
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	root := f.queries()
	if doc.Operations[0].Operation == ast.Mutation {
		root = f.mutations()
	}
	var pick func(value any, set ast.SelectionSet) any
	pick = func(value any, set ast.SelectionSet) any {
		if list, isList := value.([]object); isList {
			picked := []any{}
			for _, item := range list {
				picked = append(picked, pick(item, set))
			}
			return picked
		}
		from, isObject := value.(object)
		if !isObject {
			return value
		}
		picked := object{}
		for i, set := 0, slices.Clone(set); i < len(set); i++ {
			switch s := set[i].(type) {
			case *ast.FragmentSpread:
				set = append(set, doc.Fragments.ForName(s.Name).SelectionSet...)
			case *ast.InlineFragment:
				if s.TypeCondition == from["__typename"] || s.TypeCondition == "RepositoryNode" && from["__typename"] == "PullRequest" {
					set = append(set, s.SelectionSet...)
				}
			case *ast.Field:
				member, known := from[s.Name]
				if !known {
					f.t.Errorf("the forge does not know the field %s in %s", s.Name, body.Query)
				}
				if resolve, takesArguments := member.(resolver); takesArguments {
					arguments := object{}
					for _, a := range s.Arguments {
						arguments[a.Name], _ = a.Value.Value(body.Variables)
					}
					member = resolve(arguments)
				}
				picked[s.Alias] = pick(member, s.SelectionSet)
			}
		}
		return picked
	}
	_ = json.NewEncoder(w).Encode(object{"data": pick(root, doc.Operations[0].SelectionSet)})
}

func (f *Forge) queries() object {
	return object{
		"viewer": object{"login": "dev"},
		"__type": object{"fields": []object{}},
		"repository": resolver(func(a object) any {
			return f.repository(fmt.Sprint(a["owner"], "/", a["name"]))
		}),
		"nodes": resolver(func(a object) any {
			var nodes []object
			for _, id := range a["ids"].([]any) {
				repo := Own
				if id == "THREAD_other" {
					repo = Other
				}
				nodes = append(nodes, object{"__typename": "PullRequestReviewThread", "repository": object{"nameWithOwner": repo}})
			}
			return nodes
		}),
	}
}

func (f *Forge) repository(repo string) object {
	owner, name, _ := strings.Cut(repo, "/")
	find := func(matches func(*pull) bool) (found []object) {
		for _, p := range f.pull {
			if repo == Own && matches(p) {
				found = append(found, p.object())
			}
		}
		return found
	}
	return object{
		"id": "REPO_" + name, "databaseId": 1, "name": name, "nameWithOwner": repo, "owner": object{"id": "ORG", "login": owner}, "description": "", "sshUrl": f.SSHURL(repo), "parent": nil,
		"hasIssuesEnabled": true, "hasWikiEnabled": false, "viewerPermission": "WRITE", "defaultBranchRef": object{"name": "main"}, "isPrivate": true,
		"mergeCommitAllowed": true, "rebaseMergeAllowed": true, "squashMergeAllowed": true,
		"pullRequests": resolver(func(a object) any {
			return object{"nodes": find(func(p *pull) bool { return a["headRefName"] == p.head })}
		}),
		"pullRequest": resolver(func(a object) any {
			if found := find(func(p *pull) bool { return fmt.Sprint(a["number"]) == fmt.Sprint(p.number) }); found != nil {
				return found[0]
			}
			return nil
		}),
	}
}

func (p *pull) object() object {
	return object{
		"id": fmt.Sprint("PULL_", p.number), "number": p.number, "title": p.title, "body": p.body, "state": "OPEN", "isDraft": false,
		"url": fmt.Sprintf("https://127.0.0.1/%s/pull/%d", Own, p.number), "baseRefName": "main", "headRefName": p.head, "headRefOid": "",
		"isCrossRepository": false, "headRepositoryOwner": object{"id": "ORG", "login": "acme", "name": "Acme"}, "mergeStateStatus": "CLEAN",
		"isInMergeQueue": false, "isMergeQueueEnabled": false, "commits": object{"nodes": []object{}},
		"reviewThreads": object{"nodes": []object{{"id": fmt.Sprint("THREAD_", p.number), "isResolved": p.resolved}}},
	}
}

func (f *Forge) mutations() object {
	// on makes a mutation of the pull request that an id in its input names.
	on := func(key string, change func(p *pull, input object)) resolver {
		return func(a object) any {
			input := a["input"].(object)
			for _, p := range f.pull {
				if strings.HasSuffix(fmt.Sprint(input[key]), fmt.Sprint("_", p.number)) {
					change(p, input)
				}
			}
			return object{"clientMutationId": "", "thread": object{"isResolved": true}, "commentEdge": object{"node": object{"url": "https://127.0.0.1/comment"}}}
		}
	}
	return object{
		"createPullRequest": resolver(func(a object) any {
			input := a["input"].(object)
			p := &pull{number: len(f.pull) + 1, title: fmt.Sprint(input["title"]), body: fmt.Sprint(input["body"]), head: fmt.Sprint(input["headRefName"]), comments: []string{Review}}
			f.Git("rev-parse", "--verify", "refs/heads/"+p.head)
			f.pull = append(f.pull, p)
			return object{"pullRequest": p.object()}
		}),
		"addComment":          on("subjectId", func(p *pull, input object) { p.comments = append(p.comments, fmt.Sprint(input["body"])) }),
		"resolveReviewThread": on("threadId", func(p *pull, _ object) { p.resolved = true }),
		"mergePullRequest":    on("pullRequestId", func(p *pull, _ object) { p.merged = true }),
	}
}
