package reconcile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/route53"
)

func TestConvergesWithoutAnyEvent(t *testing.T) {
	scenario(t, func(w *world) {
		w.loseEvents()
		first := w.group("web", poolAndOwn, 1)[0]
		w.start()
		w.want("web", first.PrivateIP)
		w.want(first.ID, first.PrivateIP)

		time.Sleep(time.Minute)
		second := w.Launch("web", launch{})
		w.after(10*time.Second, "web", private(first, second)...)
		w.Terminate(first.ID)
		w.after(10*time.Second+promptly, "web", second.PrivateIP)
		w.want(first.ID)

		w.DeleteGroup("web")
		time.Sleep(interval + 2*time.Second)
		w.wantEmpty(w.zone)
	})
}

func TestAnEventIsOneRoundOfReadsAndOneWrite(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "{id}.example.com", 2000)
		time.Sleep(time.Hour)
		w.start()
		time.Sleep(43 * time.Second)
		w.ResetCounts()
		in := w.Launch("web", launch{})
		w.after(2*latency+time.Millisecond, in.ID, in.PrivateIP)
		if n := w.Calls("ec2"); n > 2 {
			t.Errorf("%d calls to EC2 for one launch into 2,000 members", n)
		}
		w.Terminate(in.ID)
		w.after(2*latency+time.Millisecond, in.ID)
		if time.Sleep(6 * time.Second); w.QueueDepth(w.queue) != 0 {
			t.Errorf("%d messages are left", w.QueueDepth(w.queue))
		}
	})
}

func TestLateRepeatedAndReorderedEventsChangeNothing(t *testing.T) {
	scenario(t, func(w *world) {
		delay := 5 * time.Minute
		w.SetEventPolicy(func(awssim.Event) []time.Duration {
			delay -= time.Second
			return []time.Duration{delay, delay + time.Second, delay + time.Minute}
		})
		w.start()
		members := w.group("web", poolAndOwn+" *.web.example.com example.com", 3)
		w.Terminate(members[0].ID)
		w.after(interval, "*.web", private(members[1:]...)...)
		w.want("example.com.", private(members[1:]...)...)
		w.silent(7 * time.Minute)
		w.want(members[0].ID)
		if w.QueueDepth(w.queue) != 0 {
			t.Error("the late messages were not deleted")
		}
	})
}

func TestASecondPassWritesNothing(t *testing.T) {
	for name, quirks := range map[string]awssim.Quirks{
		"usual": {},
		"odd":   {SortsEscapedNames: true, ReordersValues: true, DeleteComparesValueOrder: true, RefusesIdenticalSwap: true, ShortPages: true, EmptyPages: true},
	} {
		t.Run(name, func(t *testing.T) {
			scenarioWith(t, awssim.Config{Quirks: quirks}, func(w *world) {
				members := w.group("web", "*.example.com, *.{id}.example.com, {ip}.example.com, n{n}.example.com, Bücher.example.com.", 160)
				w.wantProblems(w.sync(options{}, 0).Problems)
				w.want("xn--bcher-kva", private(members...)...)
				w.want("*."+members[7].ID, members[7].PrivateIP)
				before := w.writes.Load()
				w.sync(options{}, 0)
				w.start()
				if time.Sleep(audit); w.writes.Load() != before {
					t.Fatal("a second pass wrote")
				}
				w.Terminate(members[0].ID)
				w.after(5*time.Second, "*", private(members[1:]...)...)
			})
		})
	}
}

func TestReadsThatLagTheEventAreRepeated(t *testing.T) {
	scenario(t, func(w *world) {
		w.start()
		w.SetLag(500*time.Millisecond, 2*time.Second)
		in := w.group("web", poolAndOwn, 1)[0]
		w.after(5*time.Second, "web", in.PrivateIP)
	})
}

func TestAnEC2EventAloneFindsTheGroup(t *testing.T) {
	scenario(t, func(w *world) {
		w.SetEventPolicy(func(e awssim.Event) []time.Duration {
			if strings.Contains(e.Type, "State-change") {
				return []time.Duration{0}
			}
			return nil
		})
		w.group("web", poolAndOwn, 0)
		w.start()
		in := w.Launch("web", launch{})
		w.after(promptly, in.ID, in.PrivateIP)
		w.Kill(in.ID)
		w.after(promptly, in.ID)
	})
}

func TestOddMessagesDoNotBlockTheQueue(t *testing.T) {
	scenario(t, func(w *world) {
		deadLetters := w.AddQueue("dead")
		w.SetRedrive(w.queue, deadLetters, 2)
		w.group("web", poolAndOwn, 0)
		w.AddGroup("not-ours", nil)
		w.start()
		unreadable := []string{"hello", "[]", `{"a":1}`, `{"AutoScalingGroupName":"web","EC2InstanceId":"*"}`, strings.Repeat("[", 1<<20)}
		for _, body := range unreadable {
			w.Send(w.queue, body)
		}
		w.Send(w.queue, `{"source":"aws.s3","detail-type":"Object Created","detail":7}`)
		w.Send(w.queue, `{"AutoScalingGroupName":"never-existed","EC2InstanceId":"i-0123"}`)
		w.Launch("not-ours", launch{})
		in := w.Launch("web", launch{})
		w.after(promptly, in.ID, in.PrivateIP)
		if time.Sleep(2 * time.Minute); w.QueueDepth(w.queue) != 0 || w.QueueDepth(deadLetters) != len(unreadable) {
			t.Errorf("%d messages left and %d dead, want 0 and %d", w.QueueDepth(w.queue), w.QueueDepth(deadLetters), len(unreadable))
		}
	})
}

func TestAnOutageAtTheStartIsWaitedOut(t *testing.T) {
	for name, fault := range map[string]awssim.Fault{"errors": {Code: "ServiceUnavailable", Status: 503}, "hangs": {Hang: true}, "throttles": {Throttle: true}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				in := w.group("web", poolAndOwn, 1)[0]
				w.Intercept(func(awssim.Call) awssim.Fault { return fault })
				d := w.start()
				time.Sleep(5 * time.Minute)
				if h := d.Health(); !h.Alive(time.Now()) || h.Ready(time.Now()) || len(d.problems()) == 0 {
					t.Errorf("in the outage: %+v, %v; want alive, not ready, and problems", h, d.problems())
				}
				w.Intercept(nil)
				w.after(20*time.Second, "web", in.PrivateIP)
				time.Sleep(30 * time.Second)
				if w.wantProblems(d.problems()); !d.Health().Ready(time.Now()) {
					t.Error("not ready after the outage")
				}
			})
		})
	}
}

func TestAnIdleDaemonStaysUnderATenthOfTheRequestRate(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 9000 {
			w.put(fmt.Sprint("other", i), "A", "10.9.9.9")
		}
		w.group("web", poolAndOwn, 3)
		w.start(options{AuditInterval: time.Second})
		time.Sleep(time.Minute)
		w.ResetCounts()
		time.Sleep(time.Minute)
		w.wantRequestsUnder(60)
		in := w.Launch("web", launch{})
		w.after(promptly, in.ID, in.PrivateIP)
	})
}

func TestABacklogDelaysNoOtherGroup(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("big", "{id}.big.example.com", 0)
		w.group("small", "{id}.small.example.com", 0)
		w.start()
		many := w.LaunchMany("big", 2000, launch{})
		time.Sleep(10 * time.Second)
		in := w.Launch("small", launch{})
		w.after(promptly, in.ID+".small", in.PrivateIP)
		time.Sleep(16 * time.Second)
		for _, in := range many {
			w.want(in.ID+".big", in.PrivateIP)
		}
		if w.Throttles("route53") > 0 {
			t.Errorf("throttled %d times with the account to itself", w.Throttles("route53"))
		}
	})
}

func TestOneBadZoneDelaysNoOther(t *testing.T) {
	scenario(t, func(w *world) {
		bad := w.addZone("example.org", true)
		w.Intercept(func(call awssim.Call) awssim.Fault {
			return awssim.Fault{Hang: call.ZoneID == bad && call.Action != "route53:GetHostedZone"}
		})
		in := w.group("web", "web.example.org web.example.com", 1)[0]
		w.start()
		w.want("web", in.PrivateIP)
		w.Intercept(nil)
		time.Sleep(interval)
		w.wantIn(bad, "web.example.org.", "A", in.PrivateIP)
	})
}

func TestZonesInAnotherAccount(t *testing.T) {
	scenario(t, func(w *world) {
		role := route53.Role{ARN: "arn:aws:iam::444455556666:role/dns", ExternalID: "secret"}
		w.AddRole(role.ARN, role.ExternalID)
		w.RequireRole(w.zone, role.ARN)
		in := w.group("web", poolAndOwn, 1)[0]
		if _, err := w.engine("sync", options{Role: route53.Role{ARN: role.ARN}}).Sync(w.t.Context(), 0); err == nil || !strings.Contains(err.Error(), "sts:AssumeRole") {
			t.Errorf("without the external id: %v", err)
		}
		w.start(options{Role: role})
		w.want("web", in.PrivateIP)
	})
}

func TestAHintChecksWhatAnotherReplicaMayHaveWritten(t *testing.T) {
	scenario(t, func(w *world) {
		stays := w.group("web", poolAndOwn, 1)[0]
		w.start(options{Interval: time.Hour, AuditInterval: time.Hour})
		time.Sleep(time.Minute)
		w.loseEvents()
		brief := w.Launch("web", launch{})
		w.sync(options{}, 0)
		w.AttachRule(w.queue)
		w.Terminate(brief.ID)
		w.after(4*time.Second, "web", stays.PrivateIP)
		w.want(brief.ID)
	})
}

func TestSyncWaitsForTransitionsAndPropagation(t *testing.T) {
	scenarioWith(t, awssim.Config{PendingTime: 30 * time.Second}, func(w *world) {
		in := w.group("web", poolAndOwn, 1)[0]
		w.wantProblems(w.sync(options{}, time.Millisecond).Problems, "still in transition", "not in sync")
		w.want("web", parked)
		w.wantProblems(w.sync(options{}, 5*time.Second).Problems, "still in transition")
		began := time.Now()
		w.wantProblems(w.sync(options{}, 5*time.Minute).Problems)
		w.want("web", in.PrivateIP)
		if versions := w.MayAnswer(w.zone, "web.example.com", "A"); len(versions) != 1 || time.Since(began) > time.Minute {
			t.Errorf("after %s, servers may answer %v", time.Since(began), versions)
		}
	})
}

func TestSyncDoesWhatItCanAndEnds(t *testing.T) {
	for _, action := range []string{"route53:ListResourceRecordSets", "route53:ChangeResourceRecordSets"} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(w *world) {
				bad := w.addZone("example.org", true)
				w.fail(func(call awssim.Call) bool { return call.ZoneID == bad && call.Action == action })
				in := w.group("web", "web.example.org web.example.com", 1)[0]
				w.wantProblems(w.sync(options{}, 0).Problems, action)
				w.want("web", in.PrivateIP)
			})
		})
	}
}

func TestSlowCallsDoNotKeepACommandRunning(t *testing.T) {
	scenario(t, func(w *world) {
		in := w.group("web", poolAndOwn, 1)[0]
		w.Intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{DelayBefore: 1100 * time.Millisecond} })
		began := time.Now()
		w.sync(options{Interval: time.Second}, 0)
		if w.want("web", in.PrivateIP); time.Since(began) > 20*time.Second {
			t.Errorf("sync took %s", time.Since(began))
		}
	})
}

func TestSyncSaysWhatItLeftUndone(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com {tag:Rolle}.example.com", 1)
		w.Launch("web", launch{Hidden: true})
		problems := w.sync(options{Adopt: []string{"wbe.example.com"}, TakeOver: true}, 0).Problems
		w.wantProblems(problems, "not yet visible", "given as --adopt", `instance tag "Rolle"`)
	})
}

func TestSyncWaitsForAWriteWhoseReplyWasLost(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 1)
		w.Intercept(func(c awssim.Call) awssim.Fault {
			return awssim.Fault{LoseReply: c.Action == "route53:ChangeResourceRecordSets"}
		})
		w.wantProblems(w.sync(options{}, 5*time.Minute).Problems)
		if versions := w.MayAnswer(w.zone, full("web"), "A"); len(versions) != 1 || len(versions[0].Values) != 1 {
			t.Errorf("servers may answer %v", versions)
		}
	})
}
