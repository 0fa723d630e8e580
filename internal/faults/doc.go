// Package faults tests dnsd's promises while AWS and dnsd's own replicas fail.
// It has tests only.
//
// The replicas' cores run one at a time, through the real SDK, against the
// simulated AWS and on the fake clock of testing/synctest. Only the load tests
// run the whole daemon. An oracle judges each write and each completed hook as it
// happens, each name against its own deadline while the faults go on,
// and the zones once they have stopped. It works from the simulator's true state
// and shares no code with the daemon. Each exception that it makes has a comment
// that begins with "Allowance:".
//
// TestSeeds draws its histories and faults from seeds:
//
//	DNSD_SEEDS=n       run so many
//	DNSD_FIRST_SEED=n  begin with this one
//	DNSD_SEED=n        run this one alone; -v prints its history
//
// A seed decides the order of everything, so it makes the same calls and gets the
// same replies on every run. With -v it prints a hash of those, its trace.
package faults
