package agents_test

import (
	"testing"

	"github.com/elfbot/elfbot/agents"
)

func TestCommandLineKeepsArgumentsApart(t *testing.T) {
	got, err := agents.CommandLine([]string{"A=b", "--flag=x", "if", "", "a b", "$(id)", "it's", "~", "*", "a\nb", "a;b"})
	if want := `'A=b' --flag=x if '' 'a b' '$(id)' "it's" '~' '*' $'a\nb' 'a;b'`; got != want || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
