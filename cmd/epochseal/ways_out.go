package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/epochseal/epochseal/internal/base/fault"
	"github.com/epochseal/epochseal/internal/base/text"
	"github.com/epochseal/epochseal/internal/source/doubt"
)

const acceptFlag = "accept-reading"

func addAcceptFlag(command *cobra.Command, accept *bool) {
	command.Flags().BoolVar(accept, acceptFlag, false, "go on with the input as it was read, in spite of any doubts")
}

// wayOut is a doubt.Way as a command line.
type wayOut struct {
	Does    string `json:"does"`
	Command string `json:"command"`
	flags   map[string][]string
}

// offerWaysOut makes a command that stops for its doubts print the command line for each way out. On
// a terminal it asks which to take instead, and starts again with those flags.
func (a *app) offerWaysOut(command *cobra.Command) {
	run := command.RunE
	command.RunE = func(command *cobra.Command, paths []string) error {
		answers := bufio.NewReader(a.stdin)
		for {
			err := run(command, paths)
			doubts, _ := errors.AsType[doubt.List](err)
			ways := a.waysOut(command.Flags(), doubts)
			if len(ways) == 0 {
				return err
			}
			once := slices.ContainsFunc(paths, isStream)
			if !a.interactive || a.out.json || once {
				a.out.Object(struct {
					Kind   string     `json:"kind"`
					Doubts doubt.List `json:"doubts"`
					Ways   []wayOut   `json:"ways"`
				}{"doubts", doubts, ways})
				return fault.Usagef("%w%s", err, listWays(ways, once))
			}
			way := a.ask(command.Context(), answers, err, ways)
			if way == nil {
				return fault.Usagef("no way was chosen, so nothing was written")
			}
			if err := setFlags(command.Flags(), way.flags); err != nil {
				return err
			}
			a.args = changedArgs(command.Flags(), a.args, way.flags)
		}
	}
}

// isStream reports whether an argument can be read only once.
func isStream(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err == nil && !info.IsDir() && !info.Mode().IsRegular()
}

// waysOut returns those ways of doubts that the command has the flags for.
func (a *app) waysOut(flags *pflag.FlagSet, doubts doubt.List) (ways []wayOut) {
	var all []doubt.Way
	for _, d := range doubts {
		all = append(all, d.Ways...)
	}
	if len(doubts) > 0 && doubts.Acceptable() {
		all = append(all, doubt.Set("go on with it as it was read", acceptFlag, "true"))
	}
	for _, way := range all {
		changes := maps.Clone(way.Flags)
		maps.DeleteFunc(changes, func(name string, values []string) bool { return flags.Lookup(name) == nil && values == nil })
		if slices.ContainsFunc(slices.Collect(maps.Keys(changes)), func(name string) bool { return flags.Lookup(name) == nil }) {
			continue
		}
		if changes["map"] != nil && slices.ContainsFunc([]string{"map", "map-file", "mappings"}, flags.Changed) {
			continue // It would replace the user's own program.
		}
		line := commandLine(changedArgs(flags, a.args, changes))
		if !slices.ContainsFunc(ways, func(w wayOut) bool { return w.Command == line }) {
			ways = append(ways, wayOut{way.Does, line, changes})
		}
	}
	return ways
}

func listWays(ways []wayOut, readOnce bool) string {
	var list strings.Builder
	for _, way := range ways {
		fmt.Fprintf(&list, "\nTo %s:\n  %s", way.Does, way.Command)
	}
	if readOnce {
		list.WriteString("\nPipe the same input into it again.")
	}
	return list.String()
}

// ask returns the way that the user chooses, or nil.
func (a *app) ask(ctx context.Context, answers *bufio.Reader, why error, ways []wayOut) *wayOut {
	a.out.Noticef("\nepochseal: %s", why)
	for i, way := range ways {
		a.out.Noticef("%d) %s\n     %s", i+1, way.Does, way.Command)
	}
	for {
		a.out.Noticef("Type a number, or only Enter to stop.")
		answer := readAnswer(ctx, answers)
		if answer == "" {
			return nil
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(ways) {
			return &ways[n-1]
		}
	}
}

func setFlags(flags *pflag.FlagSet, changes map[string][]string) error {
	var errs []error
	for name, values := range changes {
		flag := flags.Lookup(name)
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			errs = append(errs, list.Replace(values))
		} else {
			errs = append(errs, flag.Value.Set(cmp.Or(strings.Join(values, ""), flag.DefValue)))
		}
		flag.Changed = values != nil
	}
	return errors.Join(errs...)
}

// changedArgs returns args with changes in place of the flags of the same names.
func changedArgs(flags *pflag.FlagSet, args []string, changes map[string][]string) (changed []string) {
	for len(args) > 0 && args[0] != "--" {
		n := 1
		name, _, hasValue := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		flag := flags.Lookup(name)
		isFlag := flag != nil && strings.HasPrefix(args[0], "--")
		if isFlag && !hasValue && flag.NoOptDefVal == "" {
			n = min(2, len(args))
		}
		if _, replaced := changes[name]; !isFlag || !replaced {
			changed = append(changed, args[:n]...)
		}
		args = args[n:]
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		flag, value := flags.Lookup(name), strings.Join(changes[name], "")
		if _, isList := flag.Value.(pflag.SliceValue); isList {
			var list bytes.Buffer
			_ = csv.NewWriter(&list).WriteAll([][]string{changes[name]}) // A buffer takes every write.
			value = strings.TrimSuffix(list.String(), "\n")
		}
		switch {
		case changes[name] == nil:
		case value == flag.NoOptDefVal:
			changed = append(changed, "--"+name)
		case strings.HasPrefix(value, "-"):
			changed = append(changed, "--"+name+"="+value)
		default:
			changed = append(changed, "--"+name, value)
		}
	}
	return append(changed, args...)
}

var (
	secretFlag = regexp.MustCompile(`^--([a-z-]+-(?:password|token|secret|param|extension))(?:=|$)`)
	secretURL  = regexp.MustCompile(`^(?:--([a-z-]+)=)?.*://[^/]*@`)
	plainWord  = regexp.MustCompile(`^[A-Za-z0-9_/.,:+@-][A-Za-z0-9_/.,:+@=-]*$`)
)

// commandLine returns args as a line for a POSIX shell. In place of a secret it has the flag's
// variable, without which the shell refuses the line.
func commandLine(args []string) string {
	variable := func(flag string) string { return `"${` + flagVariable(flag) + `:?}"` }
	words := []string{shellWord(os.Args[0])}
	for i := 0; i < len(args); i++ {
		flag, url := secretFlag.FindStringSubmatch(args[i]), secretURL.FindStringSubmatch(args[i])
		switch {
		case flag != nil:
			if words = append(words, "--"+flag[1], variable(flag[1])); !strings.Contains(args[i], "=") {
				i++
			}
		case url != nil && url[1] != "":
			words = append(words, "--"+url[1], variable(url[1]))
		case url != nil && i > 0 && strings.HasPrefix(args[i-1], "--"):
			words = append(words, variable(args[i-1][2:]))
		default:
			words = append(words, shellWord(args[i]))
		}
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case text.Safe(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	// What a terminal cannot show goes as octal escapes, which Bash and Zsh read.
	var escaped strings.Builder
	for _, c := range []byte(word) {
		if c >= ' ' && c <= '~' && c != '\'' && c != '\\' {
			escaped.WriteByte(c)
		} else {
			fmt.Fprintf(&escaped, `\%03o`, c)
		}
	}
	return "$'" + escaped.String() + "'"
}
