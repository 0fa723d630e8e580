package awssim_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"dnsd/internal/awssim"
)

func (w *world) addHooks() {
	w.AddHook("web", awssim.Hook{Name: "up", Transition: awssim.Launching})
	w.AddHook("web", awssim.Hook{Name: "down", Transition: awssim.Terminating})
}

func (w *world) complete(hook string, id, token *string) error {
	_, err := w.groups.CompleteLifecycleAction(w.t.Context(), &autoscaling.CompleteLifecycleActionInput{
		AutoScalingGroupName: aws.String("web"), LifecycleHookName: &hook, InstanceId: id, LifecycleActionToken: token,
		LifecycleActionResult: aws.String(awssim.Continue),
	})
	return err
}

// pass requires an instance to wait in a state, and completes the hook.
func (w *world) pass(id, state, hook string) {
	w.t.Helper()
	equal(w.t, w.state(id), state)
	succeeds(w.t, w.complete(hook, &id, nil))
}

func (w *world) endings(id string) (endings []string) {
	for _, a := range w.Actions(id) {
		endings = append(endings, a.Hook+" "+a.Result+" "+a.EndedBy)
	}
	return endings
}

func TestLifeOfAnInstance(t *testing.T) {
	simulate(t, awssim.Config{PendingTime: time.Second, TerminatingTime: time.Second, ProceedTime: time.Second}, func(t *testing.T, w *world) {
		w.addHooks()
		var ended []awssim.Action
		w.OnActionEnd(func(a awssim.Action) { ended = append(ended, a) })
		id := w.launch()
		leave := func(state string) {
			t.Helper()
			equal(t, w.state(id), state)
			fails(t, w.complete("up", &id, nil), "ValidationError", "No active Lifecycle Action found with instance ID "+id)
			time.Sleep(time.Second)
			synctest.Wait()
		}
		leave("Pending/pending")
		fails(t, w.complete("down", &id, nil), "ValidationError", "and HookName down")
		fails(t, w.complete("up", nil, nil), "ValidationError", "no token or instance ID")
		w.pass(id, "Pending:Wait/running", "up")
		leave("Pending:Proceed/running")
		leave("InService/running")

		w.DeleteGroup("web")
		leave("Terminating/running")
		equal(t, *w.allGroups()[0].Status, "Delete in progress")
		token := w.Actions(id)[1].Token
		succeeds(t, w.complete("down", nil, &token))
		fails(t, w.complete("down", nil, &token), "ValidationError", "found with token "+token)
		leave("Terminating:Proceed/shutting-down")
		equal(t, w.state(id), "/terminated")
		equal(t, len(w.allGroups()), 0)
		equal(t, w.endings(id), []string{"up CONTINUE tester", "down CONTINUE tester"})
		equal(t, ended, w.Actions(id))

		equal(t, w.launch(), "")
		w.AddGroup("web", nil)
		equal(t, w.state(w.launch()), "Pending/pending")
	})
}

func TestHeartbeatsPutOffTheDefaultResultUpToTheGlobalTimeout(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		w.AddHook("web", awssim.Hook{Name: "up", Transition: awssim.Launching, Timeout: 30 * time.Second})
		start, kept, neglected := time.Now(), w.launch(), w.launch()
		for err := error(nil); err == nil; time.Sleep(29 * time.Second) {
			_, err = w.groups.RecordLifecycleActionHeartbeat(t.Context(), &autoscaling.RecordLifecycleActionHeartbeatInput{
				AutoScalingGroupName: aws.String("web"), LifecycleHookName: aws.String("up"), InstanceId: &kept,
			})
		}
		for id, lasted := range map[string]time.Duration{neglected: 30 * time.Second, kept: 3000 * time.Second} {
			equal(t, w.endings(id), []string{"up ABANDON (timeout)"})
			equal(t, w.Actions(id)[0].Ended.Sub(start), lasted)
			equal(t, w.state(id), "/terminated")
		}
	})
}

func TestSeveralHooks(t *testing.T) {
	for serial, open := range map[bool]int{false: 3, true: 1} {
		w := newWorld(t, awssim.Config{Quirks: awssim.Quirks{SerialHooks: serial}})
		for _, name := range []string{"a", "b", "c"} {
			w.AddHook("web", awssim.Hook{Name: name, Transition: awssim.Terminating})
		}
		id := w.launch()
		w.Terminate(id)
		equal(t, len(w.Actions(id)), open)
		w.pass(id, "Terminating:Wait/running", "a")
		equal(t, w.state(id), "Terminating:Wait/running")
		w.CompleteAction(id, "b", awssim.Abandon)
		equal(t, w.state(id), "/terminated")
		equal(t, w.endings(id), []string{"a CONTINUE tester", "b ABANDON (CompleteAction)", "c  (cut short)"}[:max(open, 2)])
	}
}

func TestRemovingAHookResolvesItsActions(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	w.addHooks()
	id := w.launch()
	w.RemoveHook("web", "up")
	w.RemoveHook("web", "down")
	equal(t, w.endings(id), []string{"up ABANDON (hook removed)", "down CONTINUE (hook removed)"})
	equal(t, w.state(id), "/terminated")
}

func TestPutAndDescribeHooks(t *testing.T) {
	for late, want := range map[bool]string{false: "InService/running", true: "Pending:Wait/running"} {
		w := newWorld(t, awssim.Config{Quirks: awssim.Quirks{LateHooksCatchWaiting: late}})
		w.addHooks()
		id := w.launch()
		put := func(group, name string, timeout int32) error {
			_, err := w.groups.PutLifecycleHook(t.Context(), &autoscaling.PutLifecycleHookInput{
				AutoScalingGroupName: &group, LifecycleHookName: &name, LifecycleTransition: aws.String(awssim.Launching), HeartbeatTimeout: &timeout,
			})
			return err
		}
		fails(t, put("web", "new", 29), "ValidationError", "HeartbeatTimeout")
		fails(t, put("web", "a b", 30), "ValidationError", "LifecycleHookName")
		fails(t, put("unknown", "new", 30), "ValidationError", "not found")
		succeeds(t, put("web", "new", 30))
		succeeds(t, put("web", "new", 60))

		out, err := w.groups.DescribeLifecycleHooks(t.Context(), &autoscaling.DescribeLifecycleHooksInput{AutoScalingGroupName: aws.String("web")})
		succeeds(t, err)
		hook := out.LifecycleHooks[2]
		equal(t, []int32{int32(len(out.LifecycleHooks)), *hook.HeartbeatTimeout, *hook.GlobalTimeout}, []int32{3, 60, 6000})
		equal(t, *hook.DefaultResult, awssim.Abandon)
		succeeds(t, w.complete("up", &id, nil))
		equal(t, w.state(id), want)
	}
}

func TestAnInstanceCanLeaveAndComeBack(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	w.addHooks()
	id := w.Launch("web", awssim.LaunchOptions{Warm: true}).ID
	w.pass(id, "Warmed:Pending:Wait/running", "up")
	pool, err := w.groups.DescribeWarmPool(t.Context(), &autoscaling.DescribeWarmPoolInput{AutoScalingGroupName: aws.String("web")})
	succeeds(t, err)
	equal(t, pool.Instances[0].LifecycleState, "Warmed:Stopped")

	w.LeaveWarmPool(id)
	w.pass(id, "Pending:Wait/running", "up")
	w.ReplaceRootVolume(id)
	w.pass(id, "ReplacingRootVolume:Wait/running", "down")
	w.pass(id, "Pending:Wait/running", "up")
	w.ReturnToWarmPool(id)
	w.pass(id, "Warmed:Pending:Wait/running", "down")
	w.Terminate(id)
	equal(t, w.state(id), "Warmed:Terminating:Wait/stopped")
	w.SetLifecycleState(id, "Unheard:Of")
	equal(t, w.state(id), "Unheard:Of/stopped")
	w.ForceDeleteGroup("web")
	equal(t, w.state(id), "/terminated")
}
