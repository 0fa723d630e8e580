package templatelint

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"dnsd/internal/templatelint/cfn"
)

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	return paths
}

func mustLint(t testing.TB, text string) []Finding {
	t.Helper()
	findings, err := Lint(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return findings
}

func places(findings []Finding) []string {
	var places []string
	for _, f := range findings {
		if f.Severity == Note {
			f.Check += "(note)"
		}
		places = append(places, fmt.Sprintf("%d %s", f.Line, f.Check))
	}
	return places
}

// In each sample, a comment "# want CHECK..." marks the lines with findings.
func TestSamples(t *testing.T) {
	for _, path := range glob(t, "testdata/*.yaml") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text := readFile(t, path)
			var want []string
			for i, line := range strings.Split(text, "\n") {
				_, checks, _ := strings.Cut(line, "# want ")
				for check := range strings.FieldsSeq(checks) {
					want = append(want, fmt.Sprintf("%d %s", i+1, check))
				}
			}
			if diff := cmp.Diff(want, places(mustLint(t, text))); diff != "" {
				t.Errorf("findings (-want +got):\n%s", diff)
			}
		})
	}
}

func TestJSON(t *testing.T) {
	got := places(mustLint(t, readFile(t, "testdata/late-rule.json")))
	if diff := cmp.Diff([]string{"4 rule-order", "9 min-in-service"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTrailingCommasInJSONChangeNothing(t *testing.T) {
	text := readFile(t, "testdata/late-rule.json")
	loose := regexp.MustCompile(`(["\]}])(\s*\n\s*[\]}])`).ReplaceAllString(text, "$1,$2")
	if diff := cmp.Diff(mustLint(t, text), mustLint(t, loose)); diff != "" || loose == text {
		t.Errorf("of\n%s\n%s", loose, diff)
	}
	const quoted = `{"Resources": {"G": {"Type": "AWS::AutoScaling::AutoScalingGroup", "Properties": {"Tags": [{"Key": "dnsd:\",]", "Value": ""},]}}}}`
	if findings := mustLint(t, quoted); len(findings) != 1 || !strings.Contains(findings[0].Problem, `dnsd:",]`) {
		t.Errorf("a comma in a string was lost: %+v", findings)
	}
}

func TestYAMLInFlowStyleOrWithAFinalSeparatorIsRead(t *testing.T) {
	const flow = "{Resources: {G: {Type: 'AWS::AutoScaling::AutoScalingGroup', Properties: {Tags: [{Key: 'dnsd:nme', Value: a}]}}}}\n"
	for _, text := range []string{flow, flow + "---\n"} {
		if diff := cmp.Diff([]string{"1 tag"}, places(mustLint(t, text))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestTheManualListsEveryCheck(t *testing.T) {
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| (?:error|note)").FindAllStringSubmatch(readFile(t, "../../docs/lint.md"), -1) {
		listed = append(listed, row[1])
	}
	if diff := cmp.Diff(Checks, listed); diff != "" {
		t.Error(diff)
	}
}

// Following each fix in turn ends at a clean template, and the step that stops
// at the rule is still a fault.
func TestFixesWork(t *testing.T) {
	text := readFile(t, "testdata/late-rule.yaml")
	text = strings.NewReplacer("[!Ref Group]", "[web]", "{MinSize: 1,", "{AutoScalingGroupName: web, MinSize: 1,").Replace(text)
	const group = "    Type: AWS::AutoScaling::AutoScalingGroup\n"
	metadata := "    Metadata:\n"
	for _, check := range []string{"rule-order", "permission-order"} {
		findings := mustLint(t, strings.Replace(text, group, group+metadata, 1))
		if len(findings) == 0 || findings[0].Check != check {
			t.Fatalf("want %s first, got %+v", check, findings)
		}
		metadata += "      " + strings.Split(findings[0].Fix, `"`)[1] + "\n"
	}
	if findings := mustLint(t, strings.Replace(text, group, group+metadata, 1)); len(findings) > 0 {
		t.Errorf("still found %+v", findings)
	}
}

func TestWhenNamesOnlyWhatDiffersFromTheDefaults(t *testing.T) {
	got := map[string]string{}
	for _, f := range mustLint(t, readFile(t, "testdata/min-in-service.yaml")) {
		got[f.Resource] = f.When
	}
	want := map[string]string{
		"Literal": "", "ByFallback": "", "FromList": "",
		"Default": "Market is changed", "ByStage": "Stage=test", "ByRegion": "AWS::Region=us-east-1", "ByAllowedValue": "Choice=1",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSavedOnWindows(t *testing.T) {
	for _, path := range glob(t, "testdata/*.*") {
		text := readFile(t, path)
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		if err != nil {
			t.Fatal(err)
		}
		forms := map[string]string{
			"CRLF": crlf, "BOM": "\ufeff" + crlf, "UTF-16": utf16,
			"Windows-1252": strings.NewReplacer("# want", "# caf\xe9", "lacks", "caf\xe9").Replace(crlf),
		}
		for name, form := range forms {
			if diff := cmp.Diff(mustLint(t, text), mustLint(t, form)); diff != "" {
				t.Errorf("%s as %s:\n%s", path, name, diff)
			}
		}
	}
}

// tenfold makes YAML in which each anchor repeats the one before ten times.
func tenfold(levels int) string {
	text := "Resources: {}\na0: &a0 text\n"
	for i := 1; i <= levels; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return text
}

func groupWith(properties string) string {
	return "Resources:\n  G:\n    Type: AWS::AutoScaling::AutoScalingGroup\n    Properties: {" + properties + "}\n"
}

func TestRefusals(t *testing.T) {
	doubling := strings.Repeat(`!Sub ["${a}${a}", {a: `, 60) + "x" + strings.Repeat("}]", 60)
	for name, c := range map[string]struct{ text, want string }{
		"empty":           {"", "no Resources section"},
		"other YAML":      {"kind: Pod\n", "no Resources section"},
		"broken YAML":     {"Resources:\n\tA: 1\n", "not valid YAML: line 2"},
		"broken JSON":     {"{\n\"Resources\": {\n\"A\": 1\n\"B\": 2}}", "not valid JSON: line 4"},
		"a Helm chart":    {"extraResources:\n{{- range . }}\n", "no Resources section"},
		"two documents":   {"Resources: {}\n---\nResources: {}\n", "line 3: a second YAML document"},
		"too large":       {"Resources: {}\n#" + strings.Repeat("x", cfn.MaxBytes), "larger than 2 MB"},
		"runaway aliases": {tenfold(12), "line 8: YAML aliases expand"},
		"alias of itself": {"Resources: &r\n  A: *r\n", "line 2: YAML aliases expand"},
		"deep JSON":       {strings.Repeat(`{"Resources":`, 100_000), "exceeded max depth"},
		"runaway Fn::Sub": {groupWith("AutoScalingGroupName: " + doubling), "too intricate"},
	} {
		if _, err := Lint(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got error %v, want one with %q", name, err, c.want)
		}
	}
}

func TestMalformedPartsAreNoFinding(t *testing.T) {
	for _, text := range []string{
		"Conditions: {A: !Not [!Condition B], B: !Not [!Condition A]}\n" + groupWith("Tags: !If [A, [], []]"),
		"Mappings: {M: {a: {b: !FindInMap [M, a, b]}}}\n" + groupWith("Tags: !FindInMap [M, a, b]"),
		groupWith("Tags: [!If [Missing], !Sub [], !Select [9, []], !Join x, !Ref [], !GetAtt {}, ~]"),
		"Resources: {A: ~, B: [], 'Fn::ForEach::C': [x, [a], {}]}",
	} {
		if findings := mustLint(t, text); len(findings) > 0 {
			t.Errorf("%s\nhas findings %+v", text, findings)
		}
	}
}

// largeTemplate repeats a group with its own rule and permission up to size.
func largeTemplate(t testing.TB, size int) (text []byte, copies int) {
	head, resources, _ := strings.Cut(readFile(t, "testdata/late-rule.yaml"), "Resources:\n")
	text = []byte(head + "Resources:\n")
	for ; len(text) < size; copies++ {
		n := fmt.Sprint(copies)
		text = append(text, strings.NewReplacer(" Group", " Group"+n, "Handler", "Handler"+n,
			" Rule", " Rule"+n, "[Rule", "[Rule"+n, " Permission", " Permission"+n).Replace(resources)...)
	}
	return text, copies
}

func TestTemplateNearTheLimit(t *testing.T) {
	text, copies := largeTemplate(t, cfn.MaxBytes-1000)
	if got := len(mustLint(t, string(text))); got != 2*copies {
		t.Errorf("got %d findings, want two for each of %d groups", got, copies)
	}
}

func BenchmarkLint(b *testing.B) {
	large, _ := largeTemplate(b, cfn.MaxBytes-1000)
	for name, text := range map[string]string{"server": readFile(b, "../../deploy/cloudformation/server.yaml"), "2MB": string(large)} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				mustLint(b, text)
			}
		})
	}
}

func FuzzLint(f *testing.F) {
	for _, path := range glob(f, "testdata/*.*") {
		f.Add([]byte(readFile(f, path)))
	}
	f.Add([]byte(tenfold(3)))
	f.Fuzz(func(t *testing.T, data []byte) {
		findings, err := Lint(bytes.NewReader(data))
		again, errAgain := Lint(bytes.NewReader(data))
		if (err == nil) != (errAgain == nil) || !cmp.Equal(findings, again) {
			t.Errorf("two runs differ: %+v, %v and %+v, %v", findings, err, again, errAgain)
		}
		for _, f := range findings {
			if f.Line < 1 || f.Line > len(data) || f.Problem == "" || f.Fix == "" {
				t.Errorf("incomplete finding %+v", f)
			}
		}
	})
}
