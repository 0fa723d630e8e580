package awssim_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"dnsd/internal/awssim"
)

func TestTimersFireInOrderOfCreation(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.AddHook("web", awssim.Hook{Name: "wait", Transition: awssim.Launching, Timeout: time.Minute, DefaultResult: awssim.Continue})
		var launched, released []string
		w.OnActionEnd(func(a awssim.Action) { released = append(released, a.InstanceID) })
		for _, in := range w.LaunchMany("web", 50, awssim.LaunchOptions{}) {
			launched = append(launched, in.ID)
		}
		due, ok := w.NextTimer()
		if !ok || time.Until(due) != time.Minute {
			t.Fatalf("the next timer is at %v (%t), want in a minute", due, ok)
		}
		time.Sleep(time.Until(due))
		synctest.Wait()
		if !slices.Equal(released, launched) {
			t.Errorf("released %v, want %v", released, launched)
		}
		if due, ok := w.NextTimer(); ok {
			t.Errorf("a timer is left, at %v", due)
		}
	})
}

func TestCallsDoNotShiftInstances(t *testing.T) {
	launchAfter := func(calls int) (id string) {
		simulate(t, awssim.Config{Quirks: awssim.Quirks{ShortPages: true}}, func(t *testing.T, w *world) {
			w.LaunchMany("web", 5, awssim.LaunchOptions{})
			for range calls {
				if _, err := w.ec2.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{}); err != nil {
					t.Fatal(err)
				}
			}
			id = w.Launch("web", awssim.LaunchOptions{}).ID
		})
		return id
	}
	if quiet, busy := launchAfter(0), launchAfter(3); quiet != busy {
		t.Errorf("launched %s without calls and %s after some", quiet, busy)
	}
}

func TestReceiveWithoutTheSDK(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		for _, body := range []string{"a", "b", "c"} {
			w.Send(w.queue, body)
		}
		first := w.Receive(w.queue, 10)
		if len(first) != 3 || len(w.Receive(w.queue, 10)) > 0 {
			t.Fatalf("received %v, want three messages, once", first)
		}
		w.Acknowledge(w.queue, first[1])
		visible, _ := w.NextMessage(w.queue)
		if time.Until(visible) != 30*time.Second {
			t.Fatalf("the rest reappear in %v, want 30s", time.Until(visible))
		}
		time.Sleep(time.Until(visible))
		again := w.Receive(w.queue, 10)
		if len(again) != 2 || again[0].Body != "a" || again[1].Body != "c" {
			t.Fatalf("received %v, want a and c", again)
		}
		w.Acknowledge(w.queue, first[0], again[1])
		if depth := w.QueueDepth(w.queue); depth != 1 {
			t.Errorf("%d messages are left, want the one that was acknowledged too late", depth)
		}
	})
}
