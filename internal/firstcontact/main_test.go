package main

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dnsd/internal/awssim"
)

type attempt struct {
	quirks    awssim.Quirks
	answer    string
	subnet    string
	interrupt time.Duration
	fault     func(awssim.Call) awssim.Fault
}

// try runs a trial on the simulator, and checks that it leaves the account as it found it.
func (a attempt) try(t *testing.T) (report string, err error) {
	synctest.Test(t, func(t *testing.T) {
		sim := awssim.New(awssim.Config{Order: 1, Latency: 30 * time.Millisecond, Propagation: 20 * time.Second, PendingTime: 10 * time.Second, Quirks: a.quirks})
		defer sim.Close()
		zone := sim.AddZone("example.com", false)
		for _, name := range []string{"a", "dnsd-trial", "www"} {
			sim.Put(zone, awssim.RecordSet{Name: name + ".example.com", Type: "A", TTL: 60, Values: []string{"203.0.113.1"}})
		}
		sim.AddGroup("theirs", map[string]string{"dnsd:name": "theirs.example.com"})
		sim.Launch("theirs", awssim.LaunchOptions{})
		time.Sleep(time.Minute)
		sim.Intercept(a.fault)
		before := fmt.Sprint(sim.Records(zone), sim.Groups())
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if a.interrupt > 0 {
			defer time.AfterFunc(a.interrupt, cancel).Stop()
		}
		var out strings.Builder
		err = run(ctx, sim.AWSConfig("person"), flags{Zone: zone, Subnet: a.subnet}, strings.NewReader(a.answer), &out)
		if report = out.String(); fmt.Sprint(sim.Records(zone), sim.Groups()) != before || sim.LaunchTemplates() > 0 {
			t.Errorf("it left %v, %v and %d launch templates:\n%s", sim.Records(zone), sim.Groups(), sim.LaunchTemplates(), report)
		}
	})
	return report, err
}

func TestTheReportSaysHowRoute53Behaves(t *testing.T) {
	for want, quirks := range map[string]awssim.Quirks{
		"order of values: accepted": {},
		"order of values: refused":  {DeleteComparesValueOrder: true, ReordersValues: true, UnknownGroupIsError: true, BusyUntilInSync: true, ShortPages: true},
	} {
		report, err := attempt{quirks: quirks, answer: "Yes\r\n", subnet: "subnet-1"}.try(t)
		if t.Log(report); err != nil || !strings.Contains(report, want) || !strings.HasSuffix(report, "All 22 checks held.\n") {
			t.Errorf("want %q: %v", want, err)
		}
	}
}

func TestNothingIsMadeWithoutAYes(t *testing.T) {
	for _, answer := range []string{"", "y\n", "no\n"} {
		_, err := attempt{answer: answer, subnet: "subnet-1", fault: func(call awssim.Call) awssim.Fault {
			if !strings.Contains(call.Action, ":Get") {
				t.Errorf("%q led to %s", answer, call.Action)
			}
			return awssim.Fault{}
		}}.try(t)
		if err == nil {
			t.Errorf("%q is no error", answer)
		}
	}
}

func TestItCleansUpWheneverItIsInterrupted(t *testing.T) {
	for at := 100 * time.Millisecond; at < time.Minute; at += at/4 + 7*time.Millisecond {
		if report, err := (attempt{answer: "yes\n", subnet: "subnet-1", interrupt: at}).try(t); err == nil || !strings.Contains(err.Error(), "interrupted") {
			t.Fatalf("at %s: %v\n%s", at, err, report)
		}
	}
}

func TestAFailureIsReportedAndCleanedUpAfter(t *testing.T) {
	deny := func(call awssim.Call) awssim.Fault {
		if call.Action == "route53:GetChange" {
			return awssim.Fault{Code: "AccessDenied", Status: 403}
		}
		return awssim.Fault{}
	}
	for want, a := range map[string]attempt{
		"FAIL a group launches": {answer: "yes\n", subnet: "typo"},
		"FAIL doctor's probes":  {answer: "yes\n", subnet: "subnet-1", fault: deny},
	} {
		if report, err := a.try(t); err == nil || !strings.Contains(report, want) {
			t.Errorf("want %q: %v\n%s", want, err, report)
		}
	}
}
