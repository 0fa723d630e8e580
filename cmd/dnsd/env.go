package main

import (
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// nameVariables gives each flag of each command its variable, unless it is
// tagged env:"-". kong's own naming would spell ROUTE_53, and its reading would
// take a blank variable for a value.
func nameVariables(k *kong.Kong) {
	for _, command := range k.Model.Children {
		for _, flag := range command.Flags {
			optedOut := slices.Contains(flag.Envs, "-")
			if flag.Envs, flag.Tag.Envs = nil, nil; !optedOut {
				flag.Envs = []string{"DNSD_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
			}
		}
	}
}

// variableOf returns a flag's variable and its value, if that is not blank.
// Templates and environment files leave unused settings blank.
func variableOf(flag *kong.Flag) (name, value string) {
	for _, name := range flag.Envs {
		if value := strings.TrimSpace(os.Getenv(name)); value != "" {
			return name, value
		}
	}
	return "", ""
}

// fromEnvironment is asked for each flag that the command line leaves out.
func fromEnvironment(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if _, value := variableOf(flag); value != "" {
		return value, nil
	}
	return nil, nil
}

// blamedVariable returns the variable behind the flag that a complaint begins
// with, since its user sees no such flag in the command line.
func blamedVariable(parsed *kong.Context, complaint string) string {
	for _, flag := range parsed.Flags() {
		spelled := "--" + flag.Name
		typed := slices.ContainsFunc(parsed.Args, func(arg string) bool { return arg == spelled || strings.HasPrefix(arg, spelled+"=") })
		if !typed && (strings.HasPrefix(complaint, spelled+":") || strings.HasPrefix(complaint, spelled+" ")) {
			name, _ := variableOf(flag)
			return name
		}
	}
	return ""
}
