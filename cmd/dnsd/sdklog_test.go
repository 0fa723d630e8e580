package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go/logging"
)

func TestTheCauseOfAFailedCredentialRefreshIsLogged(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"sync", "plan", "doctor", "purge"} {
		t.Run(command, func(t *testing.T) {
			var asked atomic.Bool
			source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				if asked.Swap(true) {
					http.Error(w, "the agent is upset", http.StatusBadRequest)
					return
				}
				fmt.Fprint(w, `{"AccessKeyId":"dnsd","SecretAccessKey":"simulated","Expiration":"2001-01-01T00:00:00Z"}`)
			}))
			defer source.Close()
			sim := simulate(t.Cleanup)
			sim.env = append(sim.env, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_CONTAINER_CREDENTIALS_FULL_URI="+source.URL)
			said := startProcess(t, sim.env, command).wantExit(exitOK)
			wantText(t, said, `"msg":"AWS SDK warning","detail":"Credential refresh failed`, "the agent is upset")
		})
	}
}

func TestAWarningAboutEveryCallIsLoggedOnce(t *testing.T) {
	t.Parallel()
	sim := simulate(t.Cleanup)
	badDates := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		sim.ServeHTTP(reply, r)
		w.Header().Set("Date", "yesterday")
		w.WriteHeader(reply.Code)
		fmt.Fprint(w, reply.Body)
	}))
	defer badDates.Close()
	said := startProcess(t, append(sim.env, sim.Env(badDates.URL)...), "plan").wantExit(exitOK)
	if got := strings.Count(said, "AWS SDK warning"); got != 1 {
		t.Errorf("%d warnings, want 1", got)
	}
}

func TestAWarningDoesNotQuoteTheOutputOfACredentialProcess(t *testing.T) {
	t.Parallel()
	_, err := processcreds.NewProvider(`echo '{"SecretAccessKey":"hush"'`).Retrieve(t.Context())
	var log output
	flags := logFlags{LogLevel: "info"}
	newSDKLog(flags.logger(&log)).Logf(logging.Warn, "Credential refresh failed: %v", err)
	wantText(t, log.String(), "parse failed")
	if strings.Contains(log.String(), "hush") {
		t.Errorf("the log holds the key: %s", &log)
	}
}
