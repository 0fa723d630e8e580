//go:build external

package deploy

import (
	"archive/zip"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"dnsd/internal/lambdasim"
)

// shell runs a program against moto, from the checkout's root, and returns its result.
func (m *moto) shell(program string, args ...string) string {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = "..", append(os.Environ(), m.env()...), m.t.Output()
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func freeAddress(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = listener.Close() }() // nobody has connected
	return listener.Addr().String()
}

// unzip unpacks the function as Lambda would, and returns the folder.
func unzip(t *testing.T, path string) string {
	dir, archive := t.TempDir(), must(zip.OpenReader(path))(t)
	defer func() { _ = archive.Close() }() // it was only read
	for _, file := range archive.File {
		if err := os.WriteFile(filepath.Join(dir, file.Name), must(io.ReadAll(must(file.Open())(t)))(t), file.Mode()); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// emulate runs the zip under AWS's Runtime Interface Emulator, and returns what invokes it.
func (m *moto) emulate() (invoke func(payload string) string) {
	t := m.t
	m.shell("make", "--silent", "zip", "ARCH="+runtime.GOARCH)
	address, dir := freeAddress(t), unzip(t, "../dist/function.zip")
	emulator := exec.Command("aws-lambda-rie", "--runtime-interface-emulator-address", address, "--runtime-api-address", freeAddress(t), filepath.Join(dir, "bootstrap"))
	emulator.Env, emulator.Dir, emulator.Stderr = append(m.env(), "DNSD_ZONE="+m.zone), dir, t.Output()
	if err := emulator.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = emulator.Process.Signal(syscall.SIGTERM) // it then ends the function too
		_ = emulator.Wait()
	})
	return func(payload string) string {
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
			response, err := http.Post("http://"+address+"/2015-03-31/functions/function/invocations", "application/json", strings.NewReader(payload))
			if err == nil {
				defer func() { _ = response.Body.Close() }() // it has been read
				return string(must(io.ReadAll(response.Body))(t))
			} else if time.Now().After(deadline) {
				t.Fatal(err)
			}
		}
	}
}

func TestLambdaZipUnderTheEmulator(t *testing.T) {
	m := startMoto(t)
	m.createFleet()
	invoke := m.emulate()
	for _, step := range []struct {
		members int32
		payload string
	}{
		{2, lambdasim.Scheduled},
		{4, `{"source":"aws.autoscaling","detail-type":"EC2 Instance Launch Successful","detail":{"AutoScalingGroupName":"web"}}`},
		{1, "{}"},
	} {
		m.scale(step.members)
		if answer, diff := invoke(step.payload), m.difference(int(step.members)); answer != "null" || diff != "" {
			t.Fatalf("%s gives %s (-fleet +zone):\n%s", step.payload, answer, diff)
		}
	}
}

func TestLambdaMakeDeployCreatesAndUpgrades(t *testing.T) {
	m := startMoto(t)
	m.createFleet()
	for _, version := range []string{"v1.0.0", "v1.0.1", "v1.0.1"} {
		m.shell("make", "--silent", "deploy", "ZONE="+m.zone, "ARCH="+runtime.GOARCH, "VERSION="+version)
		key := m.shell("aws", "cloudformation", "describe-stacks", "--stack-name", "dnsd", "--output", "text",
			"--query", "Stacks[0].Parameters[?ParameterKey=='ArtifactKey'].ParameterValue")
		uploaded := m.shell("sh", "-c", "aws s3 cp s3://dnsd-123456789012-"+motoRegion+"/"+key+" - | sha256sum")
		if sum := fmt.Sprintf("%x", sha256.Sum256(readFile(t, "../dist/function.zip"))); key != "dnsd/"+sum+".zip" || !strings.HasPrefix(uploaded, sum) {
			t.Fatalf("%s: the stack has the key %s, which holds %s; the zip is %s", version, key, uploaded, sum)
		}
	}
}
