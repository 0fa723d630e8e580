package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"
)

// misleadingEnv points all that could lead to AWS at a server that must see no
// request, and gives every setting a value that would do harm if it were read.
func misleadingEnv(t *testing.T) []string {
	trap := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the demo followed its environment: %s %s", r.Method, r.URL)
	}))
	t.Cleanup(trap.Close)
	env := []string{
		"AWS_REGION=us-east-1", "AWS_PROFILE=production", "AWS_ACCESS_KEY_ID=production", "AWS_SECRET_ACCESS_KEY=production",
		"AWS_CA_BUNDLE=missing.pem", "AWS_MAX_ATTEMPTS=none", "AWS_USE_FIPS_ENDPOINT=true", "AWS_EC2_METADATA_DISABLED=false",
		"DNSD_ZONE=production.example.net", "DNSD_OWNER=production", "DNSD_INTERVAL=never", "DNSD_KEEP=true",
		"DNSD_ROUTE53_ROLE=arn:aws:iam::444455556666:role/zones", "DNSD_QUEUE=" + trap.URL + "/1/production",
	}
	for _, name := range []string{
		"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_ROUTE_53", "AWS_ENDPOINT_URL_AUTO_SCALING", "AWS_ENDPOINT_URL_EC2", "AWS_ENDPOINT_URL_SQS",
		"AWS_ENDPOINT_URL_STS", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "HTTP_PROXY", "HTTPS_PROXY",
	} {
		env = append(env, name+"="+trap.URL)
	}
	return env
}

func TestDemo(t *testing.T) {
	// Both mostly sleep, so they start at once and are looked at after the other tests have had their turn.
	env := misleadingEnv(t)
	plain, kept := startProcess(t, env, "demo"), startProcess(t, env, "demo", "--keep")
	t.Parallel()

	wantText(t, plain.wantExit(exitOK), "ok  web.example.com -> 10.0.0.1", "\nEvery step held.")

	page := kept.await(`(?s)Status page: (\S+).*dig @127.0.0.1 -p \d+ .*dnsd doctor`)
	_, body := fetch(t, page)
	wantText(t, body, "kafka-1.example.com")
	_, body = fetch(t, page+"metrics")
	for _, name := range regexp.MustCompile(`\bdnsd_\w+`).FindAllString(readFile(t, "docs/reference.md"), -1) {
		if !strings.Contains(body, "# TYPE "+name+" ") {
			t.Errorf("/metrics lacks %s", name)
		}
	}
	if strings.Contains(kept.output.String(), "dnsd demo --keep") {
		t.Error("demo --keep advises to run demo --keep")
	}

	// The printed variables are enough to lead the other commands to the simulator.
	var printed []string
	for _, match := range regexp.MustCompile(`export (\S+)`).FindAllStringSubmatch(kept.output.String(), -1) {
		printed = append(printed, match[1])
	}
	wantText(t, startProcess(t, printed, "status", "kafka").wantExit(exitOK), "3 names (3 ok) in 1 group")
	wantText(t, startProcess(t, printed, "health").wantExit(exitOK), "ok")
	// The conflict of the story is the only thing that doctor should find.
	wantText(t, startProcess(t, printed, "doctor").wantExit(exitFailed), "1 failure, 0 warnings.")
	kept.signal(os.Interrupt)
	kept.wantExit(exitOK)
}
