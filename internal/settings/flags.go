package settings

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"
)

// Flags gives a kong command one flag for each setting that is no secret.
// Embed it with `embed:""` and fill it with NewFlags before parsing.
type Flags struct {
	kong.Plugins
}

// NewFlags builds the flags from the table, so that the two cannot drift apart.
func NewFlags() Flags {
	config := definition{name: "config", help: "The settings file. Default: elfbot.yaml in the data directory."}
	return flagsFor(append([]definition{config}, table...))
}

// NewAgentFlags builds a flag for each of an agent's settings.
func NewAgentFlags() Flags { return flagsFor(agentDefinitions()) }

func flagsFor(definitions []definition) Flags {
	var fields []reflect.StructField
	for _, def := range definitions {
		if !def.secret {
			fields = append(fields, def.flagField())
		}
	}
	return Flags{kong.Plugins{reflect.New(reflect.StructOf(fields)).Interface()}}
}

func (d definition) flagField() reflect.StructField {
	help := d.help
	if d.fallback != "" {
		help += " Default: " + d.fallback + "."
	}
	tag := fmt.Sprintf("name:%q help:%q", flagName(d.name), help)
	if d.alias != "" {
		tag += fmt.Sprintf(" aliases:%q", d.alias)
	}
	kind := reflect.TypeFor[*string]()
	if d.list {
		kind = reflect.TypeFor[*[]string]()
	}
	if d.fallback == "false" {
		kind = reflect.TypeFor[*bool]()
	} else {
		tag += ` placeholder:"VALUE"`
	}
	return reflect.StructField{Name: strings.ToUpper(d.name), Type: kind, Tag: reflect.StructTag(tag)}
}

// Given returns the flags that were set, even to nothing.
func (f Flags) Given() Given {
	values := Given{}
	for field, value := range reflect.ValueOf(f.Plugins[0]).Elem().Fields() {
		if value.IsNil() {
			continue
		}
		name := strings.ToLower(field.Name)
		values[name] = fmt.Sprint(value.Elem())
		if items, isList := value.Elem().Interface().([]string); isList {
			values[name] = strings.Join(items, ",")
		}
	}
	return values
}

// Where is the two flags that commands other than serve need to find the settings.
type Where struct {
	Data   string `help:"The data directory (ELFBOT_DATA)." placeholder:"DIR"`
	Config string `help:"The settings file (ELFBOT_CONFIG)." placeholder:"FILE"`
}

// Load reads the settings from there.
func (w Where) Load() (*Settings, error) { return Load(Given{"data": w.Data, "config": w.Config}) }
