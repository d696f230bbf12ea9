package shell

import (
	"regexp"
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
)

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
