package settings

import (
	"fmt"
	"reflect"
	"strconv"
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
	fields := []reflect.StructField{flagField("config", "The settings file. Default: elfbot.yaml in the data directory.", false)}
	for _, def := range table {
		if def.secret {
			continue
		}
		help := def.help
		if def.fallback != "" {
			help += " Default: " + def.fallback + "."
		}
		fields = append(fields, flagField(def.name, help, def.fallback == "false"))
	}
	return Flags{kong.Plugins{reflect.New(reflect.StructOf(fields)).Interface()}}
}

func flagField(name, help string, isSwitch bool) reflect.StructField {
	field := reflect.StructField{Name: strings.ToUpper(name), Type: reflect.TypeFor[*bool]()}
	field.Tag = reflect.StructTag(fmt.Sprintf("name:%q help:%q", flagName(name), help))
	if !isSwitch {
		field.Type = reflect.TypeFor[string]()
		field.Tag += ` placeholder:"VALUE"`
	}
	return field
}

// Given returns the flags that were set.
func (f Flags) Given() Given {
	values := Given{}
	for field, value := range reflect.ValueOf(f.Plugins[0]).Elem().Fields() {
		switch name := strings.ToLower(field.Name); {
		case value.Kind() == reflect.String:
			values[name] = value.String()
		case !value.IsNil():
			values[name] = strconv.FormatBool(value.Elem().Bool())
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
