package forge

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

const maxTokens = 5000

// The fields that may have fields of their own. Any other could lead from the project's repository to another.
const (
	connections = "nodes edges node pageInfo"
	people      = "author actor user owner viewer editor committer resolvedBy mergedBy requestedReviewer assignees participants"
	ownFields   = `pullRequest pullRequests issue issues issueOrPullRequest reviewThreads reviews latestReviews reviewRequests comments
		commits commit originalCommit mergeCommit files labels label milestone replyTo pullRequestReview reactions reactionGroups
		statusCheckRollup contexts checkSuites checkSuite checkRuns workflowRun workflow annotations defaultBranchRef baseRef ref target
		thread comment commentEdge`
)

// mutations are those that propose, with the fields that each one's input may have.
var mutations = map[string]string{
	"resolveReviewThread":             "threadId",
	"unresolveReviewThread":           "threadId",
	"addComment":                      "subjectId body",
	"updateIssueComment":              "id body",
	"addPullRequestReviewThreadReply": "pullRequestReviewThreadId pullRequestReviewId body",
	"addPullRequestReviewThread":      "pullRequestId pullRequestReviewId body path line side startLine startSide subjectType",
	"addPullRequestReviewComment":     "pullRequestId pullRequestReviewId inReplyTo body path position",
	"updatePullRequestReviewComment":  "pullRequestReviewCommentId body",
	"addPullRequestReview":            "pullRequestId body event",
	"createPullRequest":               "repositoryId title body baseRefName headRefName draft maintainerCanModify",
	"updatePullRequest":               "pullRequestId title body baseRefName",
	"markPullRequestReadyForReview":   "pullRequestId",
	"convertPullRequestToDraft":       "pullRequestId",
}

// readGraphQL judges a call by its fields, and never by what its operation or its aliases are called.
func (g *GH) readGraphQL(fields []field, whole bool) error {
	query, found := only(fields, "query")
	if !found {
		return errors.New("gh api graphql needs one field named query")
	}
	if strings.Contains(query, "tempCloneToken") {
		return errors.New("tempCloneToken is a token")
	}
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
	if err != nil {
		return fmt.Errorf("reading the GraphQL query: %w", err)
	}
	variables := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.key == "query" || f.key == "operationName" })
	if whole {
		variables = below(fields, "variables")
	}
	for _, fragment := range doc.Fragments {
		if !staysInRepo(fragment.SelectionSet, false) {
			g.kind = Release
		}
	}
	for _, operation := range doc.Operations {
		for _, selection := range operation.SelectionSet {
			g.kind = max(g.kind, g.readRoot(operation, selection, variables))
		}
	}
	if g.kind == Release {
		g.nodes = nil
	}
	return nil
}

// readRoot gives the kind of one field at the top of an operation.
func (g *GH) readRoot(operation *ast.OperationDefinition, selection ast.Selection, variables []field) Kind {
	root, isField := selection.(*ast.Field)
	if !isField || !staysInRepo(root.SelectionSet, root.Name == "viewer") {
		return Release
	}
	var arguments []field
	for _, argument := range root.Arguments {
		values, known := valuesOf(argument.Name, argument.Value, operation, variables)
		if !known {
			return Release
		}
		arguments = append(arguments, values...)
	}
	owner, hasOwner := only(arguments, "owner")
	name, hasName := only(arguments, "name")
	input := slices.DeleteFunc(below(arguments, "input"), func(f field) bool { return f.key == "clientMutationId" })
	switch {
	case root.Name == "__typename", operation.Operation == ast.Query && inList("viewer rateLimit", root.Name):
		return Look
	case operation.Operation == ast.Query && root.Name == "repository" && hasOwner && hasName && !strings.Contains(owner+name, "/"):
		g.nameRepo(owner + "/" + name)
		return Look
	}
	kind, ids := Release, input
	switch id, hasID := only(arguments, "id"); {
	case operation.Operation == ast.Query && root.Name == "node" && hasID:
		kind, ids = Look, []field{{"id", id}}
	case operation.Operation == ast.Mutation && onlyProposes(mutations[root.Name], input):
		kind = Propose
	}
	before := len(g.nodes)
	for _, f := range ids {
		if strings.HasSuffix(f.key, "Id") || f.key == "id" || f.key == "inReplyTo" {
			g.nodes = append(g.nodes, f.value)
		}
	}
	if len(g.nodes) == before || slices.ContainsFunc(g.nodes[before:], func(id string) bool { return !nodeID().MatchString(id) }) {
		return Release
	}
	return kind
}

var nodeID = pattern(`^[\w=+/-]{1,200}$`)

// valuesOf flattens an argument, with its variables filled in. It reports false for one that a default value could decide.
func valuesOf(key string, value *ast.Value, operation *ast.OperationDefinition, variables []field) (fields []field, known bool) {
	switch value.Kind {
	case ast.Variable:
		for _, v := range variables {
			if rest, found := strings.CutPrefix(v.key, value.Raw); found && (rest == "" || rest[0] == '[') {
				fields = append(fields, field{key + rest, v.value})
			}
		}
		return fields, !slices.ContainsFunc(operation.VariableDefinitions, func(d *ast.VariableDefinition) bool {
			return d.Variable == value.Raw && d.DefaultValue != nil
		})
	case ast.ListValue, ast.ObjectValue:
		if len(value.Children) == 0 {
			break
		}
		for _, child := range value.Children {
			values, known := valuesOf(key+"["+child.Name+"]", child.Value, operation, variables)
			if fields = append(fields, values...); !known || len(fields) > maxTokens {
				return nil, false
			}
		}
		return fields, true
	default:
	}
	return []field{{key, value.Raw}}, true
}

// staysInRepo reports whether a selection cannot leave the repository. Of a person it may take only plain values.
func staysInRepo(set ast.SelectionSet, ofPerson bool) bool {
	return !slices.ContainsFunc(set, func(selection ast.Selection) bool {
		switch s := selection.(type) {
		case *ast.Field:
			person := inList(people, s.Name)
			listed := inList(connections, s.Name) || !ofPerson && (person || inList(ownFields, s.Name))
			return len(s.SelectionSet) > 0 && (!listed || !staysInRepo(s.SelectionSet, ofPerson || person))
		case *ast.InlineFragment:
			return !staysInRepo(s.SelectionSet, ofPerson)
		}
		return ofPerson // a named fragment was checked by itself, but not as a person's
	})
}

// only returns a field's value, if exactly one field has that key.
func only(fields []field, key string) (value string, found bool) {
	count := 0
	for _, f := range fields {
		if f.key == key {
			value, count = f.value, count+1
		}
	}
	return value, count == 1
}

// below lists the fields inside an object, so that input[body] becomes body.
func below(fields []field, object string) (inner []field) {
	for _, f := range fields {
		if rest, found := strings.CutPrefix(f.key, object+"["); found {
			inner = append(inner, field{strings.Replace(rest, "]", "", 1), f.value})
		}
	}
	return inner
}
