package forge

import (
	"slices"
	"strings"
	"sync"
)

// A row is some of gh's commands, with every flag that the courier lets them have.
//
// A flag is "long" or "s,long". After "=" comes what its value is: nothing for a word, or one of the value classes.
// A flag that ends in "!" makes the command a Release. What is not here is refused, and so
// are all flags that open a browser or an editor, print a token, or read or write a file by themselves.
type row struct {
	names string
	kind  Kind
	flags string
}

// The classes of value.
const (
	wordValue   = ""       // may become part of a URL
	textValue   = "text"   // sent or used as it is
	searchValue = "search" // becomes part of a search
	bodyValue   = "body"   // a comment, which a bot may take for an order
	fileValue   = "file"   // names a file that holds the body
	jqValue     = "jq"
)

const (
	repoFlag   = "R,repo= "
	formatted  = "q,jq=jq json=text t,template=text "
	bodyFlags  = "b,body=body F,body-file=file "
	listFlags  = "app=search a,assignee=search A,author=search l,label=search L,limit= S,search=search s,state= "
	draftFlags = "t,title=text a,assignee=text l,label=text! m,milestone=text! p,project=text! "
	editFlags  = "t,title=text add-assignee=text remove-assignee=text add-label=text! remove-label=text! " +
		"add-project=text! remove-project=text! m,milestone=text! remove-milestone! "
)

var table = []row{
	{"pr view, issue view", Look, repoFlag + formatted + "c,comments"},
	{"pr list", Look, repoFlag + formatted + listFlags + "B,base=search H,head=search d,draft"},
	{"pr diff", Look, repoFlag + "color= e,exclude=text name-only patch"},
	{"pr checks", Look, repoFlag + formatted + "fail-fast i,interval= required watch"},
	{"pr status", Look, repoFlag + formatted + "c,conflict-status"},
	{"issue list", Look, repoFlag + formatted + listFlags + "mention=search m,milestone=search type=search"},
	{"issue status", Look, repoFlag + formatted},
	{"run view", Look, repoFlag + formatted + "a,attempt= exit-status j,job= log log-failed v,verbose"},
	{"run list", Look, repoFlag + formatted + "a,all b,branch=text c,commit= created=text e,event= L,limit= s,status= u,user= w,workflow="},
	{"run watch", Look, repoFlag + "compact exit-status i,interval="},
	{"workflow list", Look, repoFlag + formatted + "a,all L,limit="},
	{"workflow view", Look, repoFlag + "r,ref= y,yaml"},
	{"release list", Look, repoFlag + formatted + "exclude-drafts exclude-pre-releases L,limit= O,order="},
	{"release view", Look, repoFlag + formatted},
	{"label list", Look, repoFlag + formatted + "L,limit= order= S,search=text sort="},
	{"repo view", Look, formatted + "b,branch="},
	{"auth status", Look, ""},

	{"pr create", Propose, repoFlag + bodyFlags + draftFlags + "B,base= H,head= d,draft dry-run no-maintainer-edit r,reviewer=text"},
	{"pr edit", Propose, repoFlag + bodyFlags + editFlags + "B,base= add-reviewer=text remove-reviewer=text!"},
	{"pr comment, issue comment", Propose, repoFlag + bodyFlags + "edit-last create-if-none delete-last! yes"},
	{"pr ready", Propose, repoFlag + "undo"},
	{"pr review", Propose, repoFlag + bodyFlags + "c,comment a,approve! r,request-changes!"},

	{"pr merge", Release, repoFlag + bodyFlags + "admin A,author-email=text auto d,delete-branch disable-auto match-head-commit= m,merge r,rebase s,squash t,subject=text"},
	{"pr close", Release, repoFlag + "c,comment=body d,delete-branch"},
	{"pr reopen, issue reopen", Release, repoFlag + "c,comment=body"},
	{"pr update-branch", Release, repoFlag + "rebase"},
	{"issue create", Release, repoFlag + bodyFlags + draftFlags + "type=text"},
	{"issue edit", Release, repoFlag + bodyFlags + editFlags + "type=text"},
	{"issue close", Release, repoFlag + "c,comment=body r,reason=text"},
	{"run rerun", Release, repoFlag + "d,debug failed j,job="},
	{"run cancel", Release, repoFlag + "force"},
	{"workflow run", Release, repoFlag + "f,raw-field=text F,field=text r,ref="},
	{"label create, label edit", Release, repoFlag + "c,color= d,description=text f,force n,name=text"},

	// Its kind follows from the request that it makes.
	{"api", Look, "q,jq=jq t,template=text f,raw-field=text F,field=text input=text H,header=text X,method= hostname= i,include paginate p,preview= silent slurp"},
}

// A flag is one entry of a row.
type flag struct {
	long, short string
	takesValue  bool
	class       string
	releases    bool
}

type command struct {
	kind  Kind
	flags []flag
}

var commands = sync.OnceValue(func() map[string]command {
	byName := map[string]command{}
	for _, row := range table {
		c := command{kind: row.kind}
		for text := range strings.FieldsSeq(row.flags) {
			var f flag
			text, f.releases = strings.CutSuffix(text, "!")
			f.long, f.class, f.takesValue = strings.Cut(text, "=")
			if short, long, both := strings.Cut(f.long, ","); both {
				f.short, f.long = short, long
			}
			c.flags = append(c.flags, f)
		}
		for name := range strings.SplitSeq(row.names, ", ") {
			byName["gh "+name] = c
		}
	}
	return byName
})

// findCommand finds the command that gh's arguments name, and the arguments that are left. The name is empty if the table has none.
func findCommand(args []string) (name string, c command, rest []string) {
	name = "gh"
	for i := 0; i < len(args) && strings.Count(name, " ") < 2; i++ {
		switch arg := args[i]; {
		case (arg == "-R" || arg == "--repo") && i+1 < len(args):
			rest = append(rest, arg, args[i+1])
			i++
			continue
		case strings.HasPrefix(arg, "--repo="):
			rest = append(rest, arg)
			continue
		case strings.Contains(arg, " "):
			return "", c, nil
		case arg == "ls":
			name += " list"
		default:
			name += " " + arg
		}
		if c, known := commands()[name]; known {
			return name, c, slices.Concat(rest, args[i+1:])
		}
	}
	return "", c, nil
}
