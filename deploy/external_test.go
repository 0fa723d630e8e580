//go:build external

package deploy

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/templatelint/cfn"
)

func throughCDK(t *testing.T, path string) *cfn.Template {
	t.Helper()
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "node", "testdata/cfninclude.js", path, dir).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", path, err, out)
	}
	return load(t, filepath.Join(dir, "Stack.template.json"))
}

func TestExternalCDKKeepsTheTemplates(t *testing.T) {
	for _, path := range templates {
		before, after := load(t, path), throughCDK(t, path)
		for id, resource := range before.Root.Get("Resources").Fields() {
			for _, keys := range [][]string{
				{"Type"}, {"Condition"}, {"Metadata"}, {"UpdatePolicy"}, {"CreationPolicy"},
				{"Properties", "LifecycleHookSpecificationList"},
			} {
				if diff := cmp.Diff(written(resource.Get(keys...)), written(after.Root.Get("Resources", id).Get(keys...))); diff != "" {
					t.Errorf("%s: %s %v:\n%s", path, id, keys, diff)
				}
			}
		}
	}
}

func TestExternalTheManualsCDKLinesTagOnlyTheGroupAndMakeItWait(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "node", "testdata/manual.js", "../docs/replace-your-lambda.md", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	template := load(t, filepath.Join(dir, "Stack.template.json"))
	group := template.OfType("AWS::AutoScaling::AutoScalingGroup")[0]
	for id, resource := range template.Root.Get("Resources").Fields() {
		if tagged := strings.Contains(written(resource), "{id}.web.example.com"); tagged != (id == group.ID) {
			t.Errorf("%s has the tag: %t", id, tagged)
		}
	}
	s, dnsd := template.With(nil), template.Resource("Dnsd")
	if !s.WaitsFor(group, dnsd) || !s.WaitsFor(dnsd, template.OfType("AWS::Route53::HostedZone")[0]) || len(template.OfType("AWS::IAM::Role")) == 0 {
		t.Error("want a group with a role, that waits for dnsd, that waits for the zone")
	}
	for name := range dnsd.Property("Parameters").Fields() {
		if load(t, function).Root.Get("Parameters", name) == nil {
			t.Errorf("function.yaml has no parameter %s", name)
		}
	}
}

func TestExternalCDKGarblesExactlyWhatLintNotes(t *testing.T) {
	const path = "../internal/templatelint/testdata/policy-shape.yaml"
	var noted, garbled []string
	for _, f := range lint(t, path) {
		if f.Check == "cdk-update-policy" {
			noted = append(noted, f.Resource)
		}
	}
	after := throughCDK(t, path)
	for id, group := range load(t, path).Root.Get("Resources").Fields() {
		if written(group.Get("UpdatePolicy")) != written(after.Resource(id).Get("UpdatePolicy")) {
			garbled = append(garbled, id)
		}
	}
	if !slices.Equal(noted, garbled) || len(noted) == 0 {
		t.Errorf("lint notes %v, and CDK garbles %v", noted, garbled)
	}
}

func TestExternalUserDataPassesShellcheck(t *testing.T) {
	for _, path := range []string{server, fleet} {
		template := load(t, path)
		for s := range template.Scenarios() {
			userData := s.Get(template.Resource("LaunchTemplate").Property("LaunchTemplateData").Get("UserData", "Fn::Base64"))
			script := cfn.ReplaceUnknown(userData.String(), "value")
			shellcheck := exec.CommandContext(t.Context(), "shellcheck", "-")
			shellcheck.Stdin = strings.NewReader(script)
			if out, err := shellcheck.CombinedOutput(); err != nil || !strings.HasPrefix(script, "#!/bin/bash\n") {
				t.Errorf("%s %v: %v\n%s\n%s", path, s.Settings(), err, out, script)
			}
		}
	}
}

func TestExternalAFleetsInstanceSignalsWhetherItServes(t *testing.T) {
	template, dir := load(t, fleet), t.TempDir()
	for name, program := range map[string]string{"cfn-signal": `echo "signal $2"`, "hostname": "echo 127.0.0.1"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+program+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	_, port, _ := net.SplitHostPort(freeAddress(t))
	serve := `node -e "require('net').createServer(() => process.exit()).listen(` + port + `, '127.0.0.1')"`
	for _, c := range []struct{ bootScript, want string }{
		{"", "signal 0\n"},
		{"no-such-service start", "signal 1\n"},
		{"sleep 1\n" + serve, "signal 0\n"},
		{"echo started nothing >/dev/null", ""},
	} {
		s := template.With(map[string]string{"BootScript": c.bootScript, "Port": port, "AWS::StackName": "web", "AWS::Region": "eu-west-1"})
		userData := s.Get(template.Resource("LaunchTemplate").Property("LaunchTemplateData").Get("UserData", "Fn::Base64")).String()
		// Only a script that must not signal is given up on soon.
		boot := exec.CommandContext(t.Context(), "timeout", map[bool]string{true: "3", false: "60"}[c.want == ""], "bash", "-c", userData)
		boot.Env = append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"), "TMPDIR="+dir)
		if out, _ := boot.Output(); string(out) != c.want {
			t.Errorf("%q gives %q, want %q", c.bootScript, out, c.want)
		}
	}
}
