package channels

import (
	"cmp"
	"embed"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/internal/settings"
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
