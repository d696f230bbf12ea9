package channels

import (
	"embed"
	"strings"
	"sync"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/language"

	"github.com/elfbot/elfbot/internal/settings"
)

//go:embed locales/*.yaml
var localeFiles embed.FS

var localizers = sync.OnceValue(func() map[string]*i18n.Localizer {
	bundle := i18n.NewBundle(language.English)
	bundle.RegisterUnmarshalFunc("yaml", yaml.Unmarshal)
	byLanguage := map[string]*i18n.Localizer{}
	for _, name := range settings.Languages {
		if _, err := bundle.LoadMessageFileFS(localeFiles, "locales/"+name+".yaml"); err != nil {
			panic("loading an embedded locale: " + err.Error())
		}
		byLanguage[name] = i18n.NewLocalizer(bundle, name)
	}
	return byLanguage
})

// locale is one of settings.Languages. Any other value speaks English.
type locale string

const english locale = "en"

// say fills a message's {{.A}}, {{.B}} and {{.C}}. The arguments never pass
// through the template, so they keep their styles.
func (l locale) say(id string, args ...Text) Text {
	localizer, ok := localizers()[string(l)]
	if !ok {
		localizer = localizers()[string(english)]
	}
	const slot = "\x00"
	message, _ := localizer.Localize(&i18n.LocalizeConfig{
		MessageID:    id,
		TemplateData: map[string]string{"A": slot + "0" + slot, "B": slot + "1" + slot, "C": slot + "2" + slot},
	})
	var out Text
	for i, piece := range strings.Split(message, slot) {
		if i%2 == 0 && piece != "" {
			out = append(out, Span{Text: piece})
		} else if i%2 == 1 && int(piece[0]-'0') < len(args) {
			out = append(out, args[piece[0]-'0']...)
		}
	}
	return out
}
