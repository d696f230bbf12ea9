package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/security/firewall/effect"
)

var (
	sqlNoise = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|--[^\n]*|/\*[^!](?s:.*?)\*/|/\*\*/`) })
	sqlDrops = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\bdrop\s+(table|database|schema|column|keyspace|owned|user|role|view|materialized|index|partition)\b|` +
			`^\s*truncate\s|\btruncate\s+table\b|\balter\s+table\b.*\bdrop\b|^\s*flush(all|db)\b|` +
			`\.(drop|dropdatabase)\s*\(|\.(deletemany|remove)\s*\(\s*(\{\s*\})?\s*\)`)
	})
	sqlChangesRows = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bdelete\s+from\b|^\s*update\s+\S+\s+set\b`) })
	sqlPicksRows   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bwhere\b`) })
	sqlPicksAll    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(where|or)\s+(true|1|1\s*=\s*1)\s*$`) })
	sqlLooks       = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*($|\\[dlx]|(select|show|explain|describe|desc|with|query|ls|ping|info|get|keys|scan|ttl|type|exists|hgetall|llen|dbsize)\b|db\.\w+\.(find|count))`)
	})
	sqlWrites = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(insert|update|delete|merge|into|pg_terminate_backend)\b`)
	})

	// emptiesTable knows the calls with which the common ORMs remove every row.
	emptiesTable = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.all\(\)\.delete\(|query\(\w*\)(\.|->)delete\(|\.(delete|destroy)_all\b|\.drop_all\(|(::|->)truncate\(|` +
			`\.(deleteMany|delete_many)\(\s*(\{\s*\})?\s*\)|\.(dropDatabase|drop_database|flushall|flushdb)\(`)
	})
)

// changesData reports whether statements for a database may do more than look.
func changesData(text string) bool {
	for statement := range strings.SplitSeq(sqlNoise().ReplaceAllString(strings.ToLower(text), " "), ";") {
		if !sqlLooks().MatchString(statement) || sqlWrites().MatchString(statement) {
			return true
		}
	}
	return false
}

// readDataCode flags a line of code or SQL, given to a program as one argument, that empties a table.
func readDataCode(e *effect.Effects, code string) {
	first, _, _ := strings.Cut(strings.TrimSpace(code), " ")
	if inList("DROP TRUNCATE DELETE UPDATE ALTER drop truncate delete", first) {
		ReadSQL(e, code)
	}
	mayEmpty := slices.ContainsFunc([]string{"delete", "destroy", "drop", "truncate", "flush"}, func(word string) bool { return strings.Contains(code, word) })
	if mayEmpty && emptiesTable().MatchString(code) {
		e.Flag("destroy-data", "drops or empties part of a database")
	}
}

// ReadSQL flags the statements of a database's language that destroy data wholesale.
func ReadSQL(e *effect.Effects, text string) {
	for statement := range strings.SplitSeq(sqlNoise().ReplaceAllString(strings.ToLower(text), " "), ";") {
		everyRow := sqlChangesRows().MatchString(statement) && (!sqlPicksRows().MatchString(statement) || sqlPicksAll().MatchString(statement))
		if everyRow || sqlDrops().MatchString(statement) {
			e.Flag("destroy-data", "drops or empties part of a database")
			return
		}
	}
}

func database(r *reader, c *invocation) string {
	statements := c.stdin
	if strings.HasSuffix(c.name, "-cli") {
		statements += ";" + strings.Join(c.operands, " ")
		r.query(strings.Join(c.operands, " "))
	}
	for _, o := range c.given {
		switch o.role {
		case query:
			statements += ";" + o.value
		case read:
			statements += ";" + unknown
		default:
		}
	}
	if c.operandRole(0) == query {
		statements += ";" + strings.Join(c.operands, " ")
	}
	if at := r.otherMachine(c, r.Commands[c.index].Words, true); (at >= 0 || inList("bq snowsql", c.name)) && changesData(statements) {
		r.act(c, effect.ActsRemotely, 0)
	}
	if file, ok := c.value("-f", "--file"); ok {
		r.query(r.contents(file))
	}
	r.query(c.stdin)
	if strings.HasSuffix(c.name, "-cli") {
		r.query(strings.ReplaceAll(c.stdin, "\n", ";"))
	}
	return unknown
}

// query also reads the client's own commands, which reach the shell and files.
func (r *reader) query(text string) {
	if text == "" {
		return
	}
	r.Spend(len(text))
	if strings.Contains(text, hidden) {
		r.remoteCode()
	}
	ReadSQL(r.Effects, text)
	for line := range strings.Lines(text) {
		switch word, rest, _ := strings.Cut(strings.TrimSpace(line), " "); word {
		case `\!`, ".shell", ".system", "system":
			r.subshell(rest, nil, "")
		case `\i`, `\o`, `\copy`, ".read", ".import", ".output", ".once", ".open", "source":
			words, _ := Split(rest)
			for _, word := range words {
				r.mention(word)
			}
		}
	}
	r.code(text, false)
}
