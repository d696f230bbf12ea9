package channels

import (
	"regexp"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/internal/settings"
)

func TestEveryLanguageHasEveryMessageWithTheSameSlots(t *testing.T) {
	read := func(language string) (messages map[string]string) {
		data, err := localeFiles.ReadFile("locales/" + language + ".yaml")
		if err != nil || yaml.Unmarshal(data, &messages) != nil {
			t.Fatalf("%s cannot be read", language)
		}
		return messages
	}
	slots := func(s string) []string {
		return slices.Sorted(slices.Values(regexp.MustCompile(`{.?.?`).FindAllString(s, -1)))
	}
	reference := read("en")
	for _, language := range settings.Languages {
		messages := read(language)
		if len(messages) != len(reference) {
			t.Errorf("%s has %d messages, and English %d", language, len(messages), len(reference))
		}
		for id, text := range reference {
			if language != "en" && messages[id] == text && regexp.MustCompile(`[a-z]{3}`).MatchString(text) {
				t.Errorf("%s: %s is still in English", language, id)
			}
			if messages[id] == "" || !slices.Equal(slots(messages[id]), slots(text)) || len(locale(language).say(id)) == 0 {
				t.Errorf("%s: %s is %q", language, id, messages[id])
			}
		}
		for _, c := range Commands() {
			if n := Length(c.About(language)); n == 0 || n > 100 {
				t.Errorf("%s: the description of /%s has %d characters", language, c.Name, n)
			}
			for _, arg := range c.Args {
				if n := Length(arg.About(language)); n == 0 || n > 100 || arg.Choices == nil && messages["arg_"+arg.Name] == "" {
					t.Errorf("%s: the argument %s lacks a placeholder, or its description has %d characters", language, arg.Name, n)
				}
			}
		}
	}
}

func TestArgumentsAreNeverReadAsTemplates(t *testing.T) {
	const sly = "{2} {"
	if got := english.say("role_set", plain(sly), plain("x")).String(); got != sly+" now has the role x." {
		t.Errorf("got %q", got)
	}
}
