package function_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/lambdasim"
	"dnsd/internal/pace"
)

const everyKind = "web.example.com {id}.web.example.com n{n}.example.com"

func TestNamesFollowEvents(t *testing.T) {
	eachWay(t, func(w *world) {
		first := w.group("web", everyKind, 1)[0]
		w.after(promptly, "web", first.PrivateIP)
		w.want("n0", first.PrivateIP)
		time.Sleep(10 * time.Second)
		second := w.Launch("web", launch{Spot: true})
		w.after(promptly, "web", first.PrivateIP, second.PrivateIP)
		w.want(second.ID+".web", second.PrivateIP)
		w.want("n1", second.PrivateIP)
		time.Sleep(10 * time.Second)
		w.MarkSpot(second.ID)
		w.after(promptly, "web", first.PrivateIP)
		time.Sleep(10 * time.Second)
		w.TerminateForReplacement(second.ID)
		w.after(4*time.Second, second.ID+".web")
		w.want("n1", parked)
	})
}

func TestAPassHealsWhatNoEventTold(t *testing.T) {
	eachWay(t, func(w *world) {
		w.DetachRule(w.queue)
		w.fill(1000)
		members := w.group("web", everyKind, 2)
		w.after(62*time.Second, "web", members[0].PrivateIP, members[1].PrivateIP)
		w.Terminate(members[0].ID)
		w.Remove(w.zone, members[1].ID+".web.example.com", "A")
		w.after(63*time.Second, "web", members[1].PrivateIP)
		w.want(members[1].ID+".web", members[1].PrivateIP)
		w.DeleteGroup("web")
		time.Sleep(63 * time.Second)
		if records := w.Records(w.zone); len(records) != 1002 {
			w.t.Errorf("%d records are left", len(records)-1002)
		}
	})
}

func TestReadsThatLagAnEventAreMadeAgain(t *testing.T) {
	eachWay(t, func(w *world) {
		w.SetLag(2500*time.Millisecond, 1500*time.Millisecond)
		member := w.group("web", "web.example.com", 1)[0]
		w.after(7*time.Second, "web", member.PrivateIP)
		time.Sleep(10 * time.Second)
		w.TerminateForReplacement(member.ID)
		w.after(7*time.Second, "web", parked)
	})
}

func TestAnEventTakesFewRoundsOfCallsInALargeZone(t *testing.T) {
	scenario(t, func(w *world) {
		w.fill(9000)
		w.group("web", "{id}.example.com", 3)
		var written time.Time
		w.OnWrite(func(awssim.Write) { written = pace.Sooner(written, time.Now()) })
		for _, step := range []struct {
			name   string
			rounds time.Duration
		}{{"cold", 3}, {"warm", 2}, {"after a pass", 2}} {
			if step.name == "after a pass" {
				w.invoke(lambdasim.Scheduled)
			}
			time.Sleep(time.Hour)
			w.ResetCounts()
			written = time.Time{}
			member, began := w.Launch("web", launch{}), time.Now()
			w.invoke(launchEvent("web", member.ID))
			w.want(member.ID, member.PrivateIP)
			if rounds := written.Sub(began) / latency; rounds > step.rounds || w.Calls("route53") > 5 {
				w.t.Errorf("%s: %d rounds and %d Route 53 requests, want %d rounds", step.name, rounds, w.Calls("route53"), step.rounds)
			}
		}
	})
}

func TestABurstThroughTheQueueTakesFewRequests(t *testing.T) {
	scenario(t, func(w *world) {
		w.fill(9000)
		w.wire(true)
		members := w.group("web", "{id}.example.com", 200)
		time.Sleep(2 * time.Second)
		for _, m := range members {
			w.want(m.ID, m.PrivateIP)
		}
		if time.Sleep(10 * time.Second); w.QueueDepth(w.queue) > 0 || w.Calls("route53") > 30 {
			w.t.Errorf("%d messages are left after %d Route 53 requests", w.QueueDepth(w.queue), w.Calls("route53"))
		}
	})
}

func TestAnIdlePassMakesSixCallsAtMost(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0)
		w.Launch("web", launch{Spot: true})
		w.invoke(lambdasim.Scheduled)
		w.lambda.Recycle()
		for pass := range 3 {
			time.Sleep(time.Minute)
			w.ResetCounts()
			began := time.Now()
			if w.invoke(lambdasim.Scheduled); w.Calls("") > 6 || time.Since(began) > 200*time.Millisecond {
				w.t.Errorf("pass %d: %d calls in %s", pass, w.Calls(""), time.Since(began))
			}
		}
	})
}

func TestNothingIsWrittenOnFactsFromBeforeAFreeze(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", "{id}.example.com", 1)[0]
		w.group("db", "db.example.com", 0)
		w.DenyName(w.zone, member.ID+".example.com", true)
		w.invoke(lambdasim.Scheduled)
		w.Terminate(member.ID)
		w.DenyName(w.zone, member.ID+".example.com", false)
		time.Sleep(time.Hour)
		w.OnWrite(func(write awssim.Write) {
			if strings.Contains(fmt.Sprint(write.Changes), member.ID) {
				w.t.Errorf("wrote %v", write.Changes)
			}
		})
		other := w.Launch("db", launch{})
		w.invoke(launchEvent("db", other.ID))
		w.want("db", other.PrivateIP)
	})
}

func TestAGroupThatWasTaggedDuringAFreezeIsServed(t *testing.T) {
	scenario(t, func(w *world) {
		w.AddGroup("web", nil)
		w.invoke(lambdasim.Scheduled)
		w.SetTag("web", "dnsd:name", "web.example.com")
		member := w.Launch("web", launch{})
		w.invoke(launchEvent("web", member.ID))
		w.want("web", member.PrivateIP)
	})
}

func TestItAnswersBeforeItsDeadlineWhileAWSHangs(t *testing.T) {
	for _, service := range []string{"", "route53:Change", "route53:List", "ec2", "autoscaling"} {
		t.Run(service, func(t *testing.T) {
			scenario(t, func(w *world) {
				member := w.group("web", "web.example.com", 1)[0]
				w.afflict(service, awssim.Fault{Hang: true})
				for _, limit := range []time.Duration{3 * time.Second, timeout} {
					w.deploy(limit)
					for _, payload := range []string{lambdasim.Scheduled, launchEvent("web", member.ID)} {
						if _, err := w.lambda.Invoke(w.ctx, payload); err == nil {
							w.t.Errorf("%s succeeded in %s", payload, limit)
						}
					}
				}
				w.Intercept(nil)
				w.invoke(launchEvent("web", member.ID))
				w.want("web", member.PrivateIP)
			})
		})
	}
}

func TestMessagesOutlastAnOutage(t *testing.T) {
	scenario(t, func(w *world) {
		w.wire(true)
		w.afflict("route53", awssim.Fault{Code: "InternalFailure", Status: 500})
		member := w.group("web", "web.example.com", 1)[0]
		time.Sleep(20 * time.Second)
		w.Intercept(nil)
		w.after(15*time.Second, "web", member.PrivateIP)
		if time.Sleep(15 * time.Second); w.QueueDepth(w.queue) > 0 {
			w.t.Errorf("%d messages are left", w.QueueDepth(w.queue))
		}
	})
}

func TestEachFormOfPayloadIsRead(t *testing.T) {
	quoted := func(text string) string { b, _ := json.Marshal(text); return string(b) }
	notification := `{"Event":"autoscaling:EC2_INSTANCE_LAUNCH","AutoScalingGroupName":"web"}`
	for name, payload := range map[string]string{
		"SNS":               `{"Records":[{"EventSource":"aws:sns","Sns":{"Type":"Notification","Message":` + quoted(notification) + `}}]}`,
		"SQS":               `{"Records":[{"eventSource":"aws:sqs","messageId":"1","body":` + quoted(notification) + `}]}`,
		"a schedule in SQS": `{"Records":[{"eventSource":"aws:sqs","messageId":"1","body":` + quoted(lambdasim.Scheduled) + `}]}`,
		"Scheduler":         `{"source":"aws.scheduler","detail-type":"Scheduled Event","detail":"{}"}`,
		"an empty object":   "{ }\n",
		"nothing":           "",
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				member := w.group("web", "web.example.com", 1)[0]
				w.invoke(payload)
				w.want("web", member.PrivateIP)
			})
		})
	}
}

func TestAnUnreadablePayloadIsAnErrorAndHoldsUpNoOther(t *testing.T) {
	scenario(t, func(w *world) {
		for _, payload := range []string{`{"key1":"value1"}`, `[1]`, `{"Records":[{"eventSource":"aws:s3"}]}`, `{"Records":7}`} {
			if _, err := w.lambda.Invoke(w.ctx, payload); err == nil || !strings.Contains(err.Error(), "send dnsd's events") {
				w.t.Errorf("%s: %v", payload, err)
			}
		}
		w.Send(w.queue, "junk")
		w.wire(true)
		member := w.group("web", "web.example.com", 1)[0]
		if w.after(promptly, "web", member.PrivateIP); w.QueueDepth(w.queue) != 1 {
			w.t.Errorf("%d messages are left, want the junk", w.QueueDepth(w.queue))
		}
	})
}

func TestEveryPassLogsTheProblemsThatRemain(t *testing.T) {
	eachWay(t, func(w *world) {
		w.group("web", "{typo}.example.com", 1)
		time.Sleep(3*time.Minute + time.Second)
		if n := w.logs.FilterMessage("problems remain").Len(); n != 3 {
			w.t.Errorf("%d lines in three passes", n)
		}
	})
}
