package awsapi_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"dnsd/internal/awsapi"
	"dnsd/internal/awssim"
	"dnsd/internal/fleet"
	"dnsd/internal/route53"
)

// An SDK that stops correcting the time without retries would fail this test.
func TestOneAttemptIsNotRetriedAndCorrectsTheNextCall(t *testing.T) {
	for name, client := range map[string]func(cfg aws.Config, zone string) func(context.Context) error{
		"Route 53": func(cfg aws.Config, zone string) func(context.Context) error {
			dns := route53.New(cfg, route53.Role{})
			return func(ctx context.Context) error {
				_, _, err := dns.Room(ctx, zone)
				return err
			}
		},
		"completing a hook": func(cfg aws.Config, _ string) func(context.Context) error {
			groups := fleet.New(cfg)
			return func(ctx context.Context) error {
				_, err := groups.Complete(ctx, "web", "dnsd-drain", "i-0aaa")
				return err
			}
		},
		"a whole configuration": func(cfg aws.Config, _ string) func(context.Context) error {
			cfg.Retryer = awsapi.OneAttempt
			groups := fleet.New(cfg)
			return func(ctx context.Context) error {
				_, err := groups.Instances([]string{"i-0aaa"}).All(ctx)
				return err
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim := awssim.New(awssim.Config{})
				defer sim.Close()
				cfg := awsapi.Prepare(sim.AWSConfig("dnsd"), func(string, string, error) {})
				cfg.RetryMaxAttempts = 5
				call := client(cfg, sim.AddZone("example.com", true))

				for _, skew := range []time.Duration{time.Hour, 0, -time.Hour} {
					sim.SetClockSkew(skew)
					err := call(t.Context())
					if err == nil || awsapi.BadCredentials(err) || !strings.Contains(awsapi.Problem(err).Remedy, "clock") {
						t.Fatalf("the first call at a skew of %s ended with %v", skew, err)
					}
					if err := call(t.Context()); err != nil {
						t.Fatalf("the second call at a skew of %s ended with %v", skew, err)
					}
				}

				sim.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Code: "SignatureDoesNotMatch", Status: 403} })
				if err := call(t.Context()); !awsapi.BadCredentials(err) {
					t.Errorf("wrong keys are taken for a wrong clock: %v", err)
				}
			})
		})
	}
}
