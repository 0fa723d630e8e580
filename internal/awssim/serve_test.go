package awssim_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53 "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"dnsd/internal/awssim"
)

// failOnce gives the next call a fault.
func (w *world) failOnce(fault awssim.Fault) {
	w.Intercept(func(awssim.Call) awssim.Fault {
		w.Intercept(nil)
		return fault
	})
}

func TestFaultsBeforeAndAfterTheEffect(t *testing.T) {
	for name, c := range map[string]struct {
		fault awssim.Fault
		text  string
		lands bool
	}{
		"code":         {awssim.Fault{Code: "InternalFailure", Status: 500}, "StatusCode: 500", false},
		"throttle":     {awssim.Fault{Throttle: true}, "Throttling", false},
		"disconnect":   {awssim.Fault{Disconnect: true}, "connection reset", false},
		"hang":         {awssim.Fault{Hang: true}, "deadline exceeded", false},
		"late request": {awssim.Fault{DelayBefore: time.Hour}, "deadline exceeded", false},
		"late reply":   {awssim.Fault{DelayAfter: time.Hour}, "deadline exceeded", true},
		"lost reply":   {awssim.Fault{LoseReply: true}, "connection reset", true},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
				w.failOnce(c.fault)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, err := w.route53.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
					HostedZoneId: &w.zone, ChangeBatch: &r53.ChangeBatch{Changes: []r53.Change{create(www, "A", "10.0.0.1")}},
				})
				if err == nil || !strings.Contains(err.Error(), c.text) {
					t.Fatalf("got %v, want %s", err, c.text)
				}
				equal(t, w.Values(w.zone, www, "A") != nil, c.lands)
			})
		})
	}
}

// Route 53 has no idempotency token.
func TestRetryAfterALostReplyIsRefused(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.route53 = route53.NewFromConfig(w.AWSConfig("retrier"))
		w.failOnce(awssim.Fault{LoseReply: true})
		fails(t, w.write(create(www, "A", "10.0.0.1")), invalidBatch, "already exists")
	})
}

func TestInterceptDescribesCalls(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	var calls []awssim.Call
	w.Intercept(func(c awssim.Call) awssim.Fault {
		calls = append(calls, c)
		return awssim.Fault{Throttle: c.Service != "route53"}
	})
	w.list(route53.ListResourceRecordSetsInput{MaxItems: aws.Int32(1)})
	_, err := w.ec2.DescribeInstances(t.Context(), nil)
	fails(t, err, "RequestLimitExceeded")
	_, err = w.deleteMessages("handle")
	fails(t, err, "RequestThrottled")
	fails(t, w.complete("up", nil, nil), "Throttling")
	equal(t, calls, []awssim.Call{
		{Caller: "tester", Service: "route53", Action: "route53:ListResourceRecordSets", ZoneID: w.zone, PageSize: 1},
		{Caller: "tester", Service: "route53", Action: "route53:ListResourceRecordSets", ZoneID: w.zone, LaterPage: true, PageSize: 1},
		{Caller: "tester", Service: "ec2", Action: "ec2:DescribeInstances"},
		{Caller: "tester", Service: "sqs", Action: "sqs:DeleteMessage"},
		{Caller: "tester", Service: "autoscaling", Action: "autoscaling:CompleteLifecycleAction", Group: "web"},
	})
}

func TestCloseEndsCallsAndTimers(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.addHooks()
		id, start := w.launch(), time.Now()
		polled := make(chan error)
		go func() {
			_, err := w.sqs.ReceiveMessage(t.Context(), &sqs.ReceiveMessageInput{QueueUrl: &w.queue, WaitTimeSeconds: 20})
			polled <- err
		}()
		synctest.Wait()
		w.Close()
		equal(t, <-polled != nil && time.Since(start) == 0, true)
		time.Sleep(2 * time.Hour)
		equal(t, w.Actions(id)[0].EndedBy, "")
	})
}

func TestRolesAccountsAndRegions(t *testing.T) {
	const role = "arn:aws:iam::444455556666:role/dns"
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.AddRole(role, "secret")
		w.RequireRole(w.zone, role)
		assuming := func(externalID string) aws.Config {
			cfg := w.AWSConfig("tester")
			cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role,
				func(o *stscreds.AssumeRoleOptions) { o.ExternalID = &externalID }))
			return cfg
		}
		add := create(www, "A", "10.0.0.1")
		fails(t, w.write(add), "AccessDenied")
		fails(t, w.with(assuming("guess")).write(add), "AccessDenied", "sts:AssumeRole")
		succeeds(t, w.with(assuming("secret")).write(add))

		w.SetAccount("stranger", "777788889999")
		for account, cfg := range map[string]aws.Config{
			w.Account(): w.AWSConfig("tester"), "444455556666": assuming("secret"), "777788889999": w.AWSConfig("stranger"),
		} {
			out, err := sts.NewFromConfig(cfg).GetCallerIdentity(t.Context(), nil)
			succeeds(t, err)
			equal(t, *out.Account, account)
		}
		elsewhere := w.AWSConfig("tester")
		elsewhere.Region = "us-east-2"
		equal(t, []int{len(w.allGroups()), len(w.with(w.AWSConfig("stranger")).allGroups()), len(w.with(elsewhere).allGroups())}, []int{1, 0, 0})
	})
}

func TestEnvLeadsToLoopback(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	server := httptest.NewServer(w)
	defer server.Close()
	t.Setenv("AWS_PROFILE", "inherited")
	for _, variable := range w.Env(server.URL) {
		key, value, _ := strings.Cut(variable, "=")
		t.Setenv(key, value)
	}
	cfg, err := config.LoadDefaultConfig(t.Context())
	succeeds(t, err)
	equal(t, aws.ToString(cfg.BaseEndpoint), server.URL)
	w = w.with(cfg)

	w.AttachRule(w.queue)
	equal(t, w.state(w.launch()), "InService/running")
	equal(t, len(w.receive(1)), 3)
	w.failOnce(awssim.Fault{LoseReply: true})
	if err := w.write(create(www, "A", "10.0.0.1")); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v, want a broken connection", err)
	}
	equal(t, w.Values(w.zone, www, "A"), []string{"10.0.0.1"})
}

func TestMetadata(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	id := w.launch()
	handler := w.Metadata(id)
	server := httptest.NewServer(handler)
	defer server.Close()
	client := imds.New(imds.Options{Endpoint: server.URL, ClientEnableState: imds.ClientEnabled, EnableFallback: aws.FalseTernary})
	document, err := client.GetInstanceIdentityDocument(t.Context(), nil)
	succeeds(t, err)
	out, err := client.GetMetadata(t.Context(), &imds.GetMetadataInput{Path: "instance-id"})
	succeeds(t, err)
	body, err := io.ReadAll(out.Content)
	succeeds(t, err)
	equal(t, []string{document.InstanceID, document.Region, string(body)}, []string{id, w.Region(), id})

	withoutToken := httptest.NewRecorder()
	handler.ServeHTTP(withoutToken, httptest.NewRequest(http.MethodGet, "/latest/meta-data/instance-id", nil))
	equal(t, withoutToken.Code, http.StatusUnauthorized)
}
