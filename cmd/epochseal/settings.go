package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/epochseal/epochseal/internal/base/fault"
)

// fillFlags sets the flags that the command line left alone: from the environment, and
// then from the file that config names by then. Errors leave out values, which may be secrets.
func fillFlags(command *cobra.Command, config *string) error {
	flags := command.Flags()
	var errs []error
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "EPOCHSEAL_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && unset(flag) && !builtIn(flag) {
			errs = append(errs, setFlag(flag, variable, value))
		}
	})
	if err := errors.Join(errs...); err != nil || *config == "" {
		return err
	}
	settings, err := readConfig(*config)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !anyCommandHas(command.Root(), key) {
			return fault.Usagef("%s: %q is not a setting; use the name of a flag without its dashes, such as signing-key", *config, key)
		}
		if flag := flags.Lookup(key); flag != nil && unset(flag) {
			if err := setFromConfig(flag, *config+": "+key, settings[key]); err != nil {
				return err
			}
		}
	}
	return nil
}

// typedOnly annotates a flag that takes no value from the environment or from a config file, because
// it chooses what its command does, or its name means something else on other commands.
const typedOnly = "epochseal_typed_only"

// unset reports whether the flag may still take a value from the environment or a config file.
func unset(flag *pflag.Flag) bool { return !flag.Changed && flag.Annotations[typedOnly] == nil }

func builtIn(flag *pflag.Flag) bool { return len(flag.Annotations[cobra.FlagSetByCobraAnnotation]) > 0 }

func setFlag(flag *pflag.Flag, where, value string) error {
	if flag.Value.Set(value) != nil {
		return fault.Usagef("%s is not a valid %s for --%s", where, flag.Value.Type(), flag.Name)
	}
	flag.Changed = true
	return nil
}

// readConfig keeps values as nodes, so that 00433 and +01:00 stay as they were typed.
func readConfig(path string) (settings map[string]yaml.Node, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Usagef("--config: %w", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil {
		return nil, fault.Usagef("%s: %w", path, err)
	}
	if len(document.Content) > 0 && document.Decode(&settings) != nil {
		return nil, fault.Usagef("%s: write each setting once, as `name: value` in YAML or as a member of a JSON object", path)
	}
	return settings, nil
}

func setFromConfig(flag *pflag.Flag, where string, node yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		if node.Tag == "!!null" {
			return nil
		}
		return setFlag(flag, where, node.Value)
	}
	if mappings, takesYAML := flag.Value.(*topicMappings); takesYAML {
		// Unlike other settings, these hold no secret, so the cause can be shown.
		document, err := yaml.Marshal(&node)
		if err = cmp.Or(err, mappings.Set(string(document))); err != nil {
			return fault.Usagef("%s (line %d): %w", where, node.Line, err)
		}
		flag.Changed = true
		return nil
	}
	list, isList := flag.Value.(pflag.SliceValue)
	values := []string{}
	if !isList || node.Decode(&values) != nil || list.Replace(values) != nil {
		return fault.Usagef("%s is not a valid %s for --%s", fmt.Sprintf("%s (line %d)", where, node.Line), flag.Value.Type(), flag.Name)
	}
	flag.Changed = true
	return nil
}

func anyCommandHas(command *cobra.Command, name string) bool {
	if flag := command.LocalFlags().Lookup(name); flag != nil && !builtIn(flag) {
		return true
	}
	return slices.ContainsFunc(command.Commands(), func(c *cobra.Command) bool { return anyCommandHas(c, name) })
}
