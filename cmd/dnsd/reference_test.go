package main

import (
	"io/fs"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/doctor"
	"dnsd/internal/metrics"
	"dnsd/internal/model"
	"dnsd/internal/plan"
	"dnsd/internal/view"
)

var repository = os.DirFS("../..")

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// checkTable compares the first table under a heading of the reference with the
// truth: for each key in its first column, so many of the cells that follow.
func checkTable(t *testing.T, heading string, cells int, want map[string]string) {
	t.Helper()
	table := regexp.MustCompile(`(?s)\n#+ ` + heading + `\n.*?\n\|[-|]+\n(.*?)\n(\n|$)`).FindStringSubmatch(readFile(t, "docs/reference.md"))
	if table == nil {
		t.Fatalf("docs/reference.md has no table under %q", heading)
	}
	got := map[string]string{}
	for row := range strings.Lines(table[1]) {
		columns := strings.Split(row, "|")[1:]
		var values []string
		for _, cell := range columns[1 : 1+cells] {
			values = append(values, strings.TrimSpace(strings.ReplaceAll(cell, "`", "")))
		}
		for _, key := range regexp.MustCompile("`(.*?)`").FindAllStringSubmatch(columns[0], -1) {
			got[key[1]] = strings.Join(values, " | ")
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/reference.md, %q (-code +docs):\n%s", heading, diff)
	}
}

func TestReferenceListsCommandsAndFlags(t *testing.T) {
	names, common, single := map[string]string{}, map[string]string{}, map[string]string{}
	for _, command := range newParser(&commands{}).Model.Children {
		names[command.Name] = ""
		if command.Name != "version" && !strings.Contains(command.Detail, "dnsd "+command.Name) {
			t.Errorf("the help of %s has no example", command.Name)
		}
		for _, flag := range command.Flags {
			name, variable := "--"+flag.Name, strings.Join(flag.Envs, "")
			switch _, isCommon := common[name]; {
			case flag.Group != nil || isCommon:
				common[name] = variable + " | " + flag.Default
			case single[name] == "":
				single[name] = variable + " | " + command.Name
			default:
				single[name] += ", " + command.Name
			}
		}
	}
	checkTable(t, "Commands", 0, names)
	checkTable(t, "Flags", 2, common)
	checkTable(t, "Flags of single commands", 2, single)
}

func TestExamplesInTheHelpParse(t *testing.T) {
	app := newParser(&commands{}).Model
	help := app.Help
	for _, command := range app.Children {
		help += "\n" + command.Detail
	}
	help = strings.ReplaceAll(help, `"$QUEUE_URL"`, "http://127.0.0.1/111122223333/dnsd")
	examples := regexp.MustCompile(`(?m)^\t.*?dnsd ([^#)\n]+)`).FindAllStringSubmatch(help, -1)
	if len(examples) < len(app.Children) {
		t.Errorf("only %d examples were found", len(examples))
	}
	for _, example := range examples {
		if _, err := newParser(&commands{}).Parse(strings.Fields(example[1])); err != nil {
			t.Errorf("dnsd %s: %v", example[1], err)
		}
	}
}

// constants returns the values of a string type's constants in a source file.
func constants(t *testing.T, path, typeName string) map[string]string {
	values := map[string]string{}
	for _, match := range regexp.MustCompile(` `+typeName+` += "(.*?)"`).FindAllStringSubmatch(readFile(t, path), -1) {
		values[match[1]] = ""
	}
	return values
}

func TestReferenceListsStatusesStatesAndKinds(t *testing.T) {
	statuses, kinds := map[string]string{}, map[string]string{}
	for _, status := range []exitStatus{exitOK, exitFailed, exitUsage, exitChanges} {
		statuses[strconv.Itoa(int(status))] = ""
	}
	for _, kind := range model.ProblemKinds {
		kinds[string(kind)] = ""
	}
	checkTable(t, "Exit status", 0, statuses)
	checkTable(t, "Problems", 0, kinds)
	checkTable(t, "status", 0, constants(t, "internal/plan/report.go", "NameState"))
	checkTable(t, "doctor", 0, constants(t, "internal/doctor/doctor.go", "Check"))
}

func TestReferenceListsJSONFields(t *testing.T) {
	objects := map[string]string{}
	var describe func(name string, object reflect.Type)
	describe = func(name string, object reflect.Type) {
		var fields []string
		for _, field := range reflect.VisibleFields(object) {
			key, option, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous || !field.IsExported() || key == "-" {
				continue
			}
			if field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct {
				describe(key, field.Type.Elem())
			}
			if option == "omitempty" {
				key += "?"
			}
			fields = append(fields, key)
		}
		objects[name] = strings.Join(fields, ", ")
	}
	describe("plan", reflect.TypeFor[view.Plan]())
	describe("status", reflect.TypeFor[view.Status]())
	describe("whoami", reflect.TypeFor[plan.Self]())
	describe("doctor", reflect.TypeFor[doctor.Report]())
	checkTable(t, "JSON", 1, objects)
}

func TestReferenceListsMetricsAndAlertsUseOnlyThose(t *testing.T) {
	set := metrics.New()
	set.DescribeProcess(version, true)
	set.WatchLog(new(logQueue).droppedLines)
	set.Call("sts", "GetCallerIdentity", nil)
	families, err := set.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{}
	for _, family := range families {
		var labels []string
		for _, label := range family.GetMetric()[0].GetLabel() {
			labels = append(labels, label.GetName())
		}
		want[family.GetName()] = strings.ToLower(family.GetType().String()) + " | " + strings.Join(labels, ", ")
	}
	maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasPrefix(name, "process_") })
	checkTable(t, "Metrics", 2, want)

	alerts, troubleshooting := readFile(t, "deploy/prometheus/alerts.yaml"), readFile(t, "docs/troubleshooting.md")
	for _, name := range regexp.MustCompile(`\bdnsd_\w+`).FindAllString(alerts+troubleshooting, -1) {
		if want[name] == "" {
			t.Errorf("there is no metric %s", name)
		}
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		if !strings.Contains(troubleshooting, "`"+alert[1]+"`") {
			t.Errorf("docs/troubleshooting.md does not mention %s", alert[1])
		}
	}
}

func TestReferenceListsLogLines(t *testing.T) {
	logCall := regexp.MustCompile(`\b[lL]og\.(Debug|Info|Warn|Error)\("(.*?)"`)
	commands, commandsErr := fs.Glob(repository, "cmd/dnsd/*.go")
	packages, packagesErr := fs.Glob(repository, "internal/*/*.go")
	if commandsErr != nil || packagesErr != nil {
		t.Fatal(commandsErr, packagesErr)
	}
	want := map[string]string{}
	for _, path := range slices.Concat(commands, packages) {
		if !strings.HasSuffix(path, "_test.go") {
			for _, call := range logCall.FindAllStringSubmatch(readFile(t, path), -1) {
				want[call[2]] = strings.ToLower(call[1])
			}
		}
	}
	checkTable(t, "Log lines", 1, want)
}
