// Package awssim is the simulated AWS behind dnsd's tests, benchmarks and demo.
//
// A [Sim] speaks the wire protocols of Route 53, Auto Scaling, EC2, SQS and STS,
// as far as dnsd uses them, so unchanged SDK clients talk to it. It is an
// [net/http.Handler] for real processes (see [Sim.Env]) and an
// [net/http.RoundTripper] for clients in memory (see [Sim.AWSConfig]), where it
// runs on the fake clock of testing/synctest. Of a signature it checks only the
// time. Its
// rules come from AWS's documentation and from published replies, not from runs
// against AWS; where those leave a point open, [Quirks] has a switch.
//
// # Controlling it
//
//   - Zones: [Sim.AddZone], [Sim.Put], [Sim.Remove], [Sim.Records], [Sim.Values],
//     [Sim.MayAnswer], [Sim.SetZoneLimit], [Sim.Protect], [Sim.Guard],
//     [Sim.DenyZone], [Sim.DenyWrites], [Sim.DenyName], [Sim.DeleteZone],
//     [Sim.ListGuardrail], [Sim.ListenDNS].
//   - Groups: [Sim.AddGroup], [Sim.SetTag], [Sim.DeleteTag], [Sim.SetDesired],
//     [Sim.SetGroupStatus], [Sim.DeleteGroup], [Sim.Groups].
//   - Instances: [Sim.Launch], [Sim.LaunchMany], [Sim.Terminate], [Sim.Kill],
//     [Sim.EnterStandby], [Sim.Detach], [Sim.SetHealthy], [Sim.Stop],
//     [Sim.AttachElasticIP], [Sim.ReplaceRootVolume], [Sim.MarkSpot],
//     [Sim.LeaveWarmPool], [Sim.SetLifecycleState], [Sim.Instance], [Sim.Metadata].
//   - Hooks: [Sim.AddHook], [Sim.RemoveHook], [Sim.CompleteAction], [Sim.Actions].
//   - Events: [Sim.AddQueue], [Sim.AttachRule], [Sim.Notify], [Sim.Send],
//     [Sim.QueueDepth], [Sim.SetEventPolicy], [Sim.Receive], [Sim.Acknowledge],
//     [Sim.NextMessage].
//   - Accounts: [Sim.AddRole], [Sim.RequireRole], [Sim.SetAccount].
//   - Faults: [Sim.Intercept], [Sim.SetLag], [Sim.HideFromEC2], [Sim.OmitGroup],
//     [Sim.SetNeighbour], [Sim.SpendTokens], [WithSleeper], [Sim.SetClockSkew],
//     [Sim.SetZoneOutage].
//   - Watching: [Sim.Calls], [Sim.Throttles], [Sim.OnWrite], [Sim.OnActionEnd],
//     [Sim.OnFleetChange], [Sim.NextTimer].
//
// Groups never launch or terminate by themselves: the caller tells the story, or
// a client sets the desired capacity.
// Naming a zone, group or queue that was never added panics. An operation that
// does not fit an instance's present state does nothing and reports false, so a
// random history need not track states.
//
// # Repeatability
//
// The same seed, operations and calls, at the same times and in the same order,
// give the same replies and events. Timers that are due together fire in order of
// creation. The ids of zones and instances do not depend on the calls. For
// clients on goroutines of their own, [Config.Order] fixes the order of the calls.
//
// # Callbacks
//
// Observers and the event policy run one at a time, while nothing else can
// change. They may call every method that only reads, and see the state that
// their cause left. They must not block, change the simulator or call AWS. The
// function given to [Sim.Intercept] runs concurrently and may do all of that.
package awssim
