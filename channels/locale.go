package channels

import (
	"cmp"
	"embed"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

//go:embed locales/*.yaml
var localeFiles embed.FS

// messages holds each language's texts by id.
var messages = sync.OnceValue(func() map[locale]map[string]string {
	all := map[locale]map[string]string{}
	for _, name := range settings.Languages {
		var texts map[string]string
		data, _ := localeFiles.ReadFile("locales/" + name + ".yaml")
		_ = yaml.Unmarshal(data, &texts) // a test checks every file
		all[locale(name)] = texts
	}
	return all
})

// locale is one of settings.Languages. Any other value speaks English.
type locale string

const english locale = "en"

// say fills a message's {1}, {2} and {3}. The arguments keep their styles.
func (l locale) say(id string, args ...Text) Text {
	var out Text
	for rest := cmp.Or(messages()[l][id], messages()[english][id]); rest != ""; {
		words, slot, found := strings.Cut(rest, "{")
		if words != "" {
			out = append(out, Span{Text: words})
		}
		if found && int(slot[0]-'1') < len(args) {
			out = append(out, args[slot[0]-'1']...)
		}
		_, rest, _ = strings.Cut(slot, "}")
	}
	return out
}

// word is what to type in this language, such as the word that allows, followed by any further words.
func (l locale) word(id string, further ...string) Text {
	return code(strings.Join(append([]string{l.say("word_" + id).String()}, further...), " "), uncut)
}

// The kinds of thing that have a name in each language.
const (
	roleNames   = "role"
	modeNames   = "mode"
	answerNames = "answer"
	causeNames  = "cause"
	eventNames  = "event"
)

// nameOf is a value's name in a language. One that has none, such as an event of a later release, stays as it is.
func nameOf[T ~string](l locale, kind string, value T) Text {
	return plain(cmp.Or(messages()[l]["name_"+kind+"_"+string(value)], string(value)))
}

// byName finds the value that the words name in any language. Other words are returned as they are.
func byName(kind, words string) string {
	for _, texts := range messages() {
		for id, name := range texts {
			if value, ok := strings.CutPrefix(id, "name_"+kind+"_"); ok && strings.EqualFold(name, words) {
				return value
			}
		}
	}
	return words
}

// flagPhrases holds the translations of the firewall's English phrases.
var flagPhrases = sync.OnceValue(func() (all map[string]map[locale]string) {
	data, _ := localeFiles.ReadFile("locales/flags.yaml")
	_ = yaml.Unmarshal(data, &all) // a test checks it
	return all
})

// flag words a request's flag. It is the English sentence if the request was stored without the parts, or one of them is unknown.
func (l locale) flag(terms store.Terms) string {
	flag := terms.FlagParts
	for _, phrase := range []*string{&flag.Form, &flag.Action, &flag.Kind} {
		translated := flagPhrases()[*phrase][l]
		if translated == "" && *phrase != "" {
			return terms.Flag
		}
		*phrase = translated
	}
	return cmp.Or(flag.Filled(), terms.Flag)
}
