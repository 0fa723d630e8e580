package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/model"
)

func TestReplacementsArePublishedDuringAZoneOutage(t *testing.T) {
	const down, up = "eu-west-1a", "eu-west-1b"
	for name, upset := range map[string]func(*world){
		"with events":     func(*world) {},
		"without":         (*world).loseEvents,
		"after a restart": func(w *world) { w.restart() },
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", poolAndOwn, 0)
				lost, cutOff, kept := w.Launch("web", launch{Zone: down}), w.Launch("web", launch{Zone: down}), w.Launch("web", launch{Zone: up})
				w.start()
				w.SetZoneOutage(down, true)
				upset(w)
				w.TerminateForReplacement(lost.ID)
				// Neither of these can be described, and they must not keep the replacement from it.
				stuck, unseen := w.Launch("web", launch{Zone: down}), w.Launch("web", launch{Zone: up, Hidden: true})
				next := w.Launch("web", launch{Zone: up, Replacement: true})
				w.after(3*interval, next.ID, next.PrivateIP)
				values := w.Values(w.zone, full("web"), "A")
				for _, in := range []awssim.Instance{cutOff, kept, next} {
					if !slices.Contains(values, in.PrivateIP) {
						w.t.Errorf("web is %v, without %s", values, in.PrivateIP)
					}
				}
				w.SetZoneOutage(down, false)
				w.HideFromEC2(unseen.ID, false)
				w.after(2*audit, "web", private(cutOff, kept, next, stuck, unseen)...)
				w.want(lost.ID)
			})
		})
	}
}

func TestAListingThatHangsIsTriedWithSmallerPages(t *testing.T) {
	for action, largest := range map[string]int{
		"autoscaling:DescribeAutoScalingGroups": 25, "ec2:DescribeInstances": 100, "route53:ListResourceRecordSets": 100,
	} {
		t.Run(action, func(t *testing.T) {
			scenario(t, func(w *world) {
				for i := range 120 {
					w.AddGroup(fmt.Sprint("other", i), nil)
				}
				w.fillZone(400)
				w.group("gone", "zzz.example.com", 1)
				w.sync(options{}, 0)
				w.ForceDeleteGroup("gone")
				w.loseEvents()
				m := w.group("web", "web.example.com", 150)
				w.Intercept(func(c awssim.Call) awssim.Fault {
					// Given no size, Route 53 sends its largest page.
					return awssim.Fault{Hang: c.Action == action && (c.PageSize > largest || c.PageSize == 0 && isRoute53(c))}
				})
				w.start()
				w.after(5*time.Minute, "web", private(m...)...)
				w.want("zzz")
			})
		})
	}
}

func TestADeadMembersNameGoesThoughItsAddressIsReused(t *testing.T) {
	for name, running := range map[string]bool{"with a daemon": true, "while none runs": false} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				m := w.group("web", poolAndOwn, 2)
				d := w.start()
				w.SetTag("web", "dnsd:name", "web.example.com {idd}.example.com")
				if w.after(audit, m[0].ID, m[0].PrivateIP); !running {
					d.stop()
				}
				w.TerminateForReplacement(m[0].ID)
				w.Launch("web", launch{Replacement: true, PrivateIP: m[0].PrivateIP})
				if !running {
					w.start()
				}
				w.after(2*audit, m[0].ID)
				w.want(m[1].ID, m[1].PrivateIP)
				w.want("web", private(m...)...)
			})
		})
	}
}

func TestTooManyGroupsBehindOneName(t *testing.T) {
	for name, atFirst := range map[string]int{"from the start": 1800, "grown to it": 300} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				byAddress := map[string]string{}
				grow := func(groups int) {
					for len(byAddress) < groups {
						in := w.group(fmt.Sprint("g", len(byAddress)), "web.example.com", 1)[0]
						byAddress[in.PrivateIP] = in.ID
					}
					time.Sleep(audit)
				}
				published := func() []string { return w.Values(w.zone, full("web"), "A") }
				w.OnWrite(func(awssim.Write) {
					if values := published(); len(values) == 0 || slices.Contains(values, parked) {
						w.t.Errorf("a write left web with %v", values)
					}
				})
				w.loseEvents()
				grow(atFirst)
				d := w.start()
				time.Sleep(interval)
				grow(1800)
				if len(published()) < 10 {
					w.t.Fatalf("web is %v", published())
				}
				leavers := published()[:10]
				for _, address := range leavers {
					w.Terminate(byAddress[address])
				}
				time.Sleep(audit)
				if slices.ContainsFunc(published(), func(address string) bool { return slices.Contains(leavers, address) }) {
					w.t.Error("addresses of members that left are still published")
				}
				problems := d.problems()
				if !slices.ContainsFunc(problems, func(p model.Problem) bool { return p.Kind == model.ProblemLimit && strings.Contains(p.String(), "500") }) ||
					slices.ContainsFunc(problems, func(p model.Problem) bool { return p.Kind != model.ProblemLimit }) {
					w.t.Errorf("want the limit of 500 groups reported, and no other kind of problem: %v", problems[:min(len(problems), 3)])
				}
			})
		})
	}
}
