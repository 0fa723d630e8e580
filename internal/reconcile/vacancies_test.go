package reconcile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

// replaceTwoOfThree has three brokers launch, and the first two be replaced in
// both orders, with and without a restart. Each must get its number back.
func replaceTwoOfThree(t *testing.T, groups [3]string) {
	zones := [3]string{"eu-west-1a", "eu-west-1b", "eu-west-1c"}
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprintf("order %v, restart %t", order, restart), func(t *testing.T) {
				scenario(t, func(w *world) {
					d := w.start()
					var m []awssim.Instance
					for i, group := range groups {
						if _, exists := w.Group(group); !exists {
							w.group(group, brokers, 0)
						}
						m = append(m, w.Launch(group, launch{Zone: zones[i]}))
						time.Sleep(interval)
					}
					w.wantSlots(private(m...)...)
					w.TerminateForReplacement(m[0].ID, m[1].ID)
					time.Sleep(interval)
					w.wantSlots(parked, parked, m[2].PrivateIP)
					if restart {
						d.stop()
						w.start()
					}
					for _, i := range order {
						m[i] = w.Launch(groups[i], launch{Replacement: true, Zone: zones[i]})
						time.Sleep(interval)
					}
					w.wantSlots(private(m...)...)
				})
			})
		}
	}
}

func TestAVacancyIsKeptForItsGroup(t *testing.T) { replaceTwoOfThree(t, [3]string{"a", "b", "c"}) }

func TestAMemberPrefersTheNumberOfItsAvailabilityZone(t *testing.T) {
	replaceTwoOfThree(t, [3]string{"k", "k", "k"})
}

func TestAVacancyIsFreedOnceItsGroupWantsNoMember(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.brokers("a", "b")
		w.start()
		w.Terminate(m[0].ID)
		time.Sleep(interval)
		next := w.Launch("b", launch{})
		time.Sleep(interval)
		w.wantSlots(private(next, m[1])...)
	})
}

func TestAReplacementTakesNoSpareNumber(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("k", brokers, 0, "dnsd:slots", "5", "dnsd:empty", "delete")
		w.AddHook("k", awssim.Hook{Name: "backup", Transition: awssim.Terminating})
		m := w.brokers("k", "k", "k")
		w.start()
		w.TerminateForReplacement(m[1].ID)
		next := w.Launch("k", launch{Replacement: true, Zone: m[1].Zone})
		time.Sleep(audit)
		w.wantSlots(private(m...)...)
		w.CompleteAction(m[1].ID, "backup", awssim.Continue)
		time.Sleep(interval)
		w.wantSlots(private(m[0], next, m[2])...)
	})
}

func TestSlotsCanCountFromOne(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("k", brokers, 0, "dnsd:slots", "1-3")
		m := w.brokers("k", "k", "k", "k")
		d := w.start()
		w.wantSlots("", m[0].PrivateIP, m[1].PrivateIP, m[2].PrivateIP)
		w.Terminate(m[0].ID)
		time.Sleep(interval)
		w.wantSlots("", m[3].PrivateIP, m[1].PrivateIP, m[2].PrivateIP)
		w.wantProblems(d.problems())
	})
}

func TestARangeOfOnePinsAGroup(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("two", brokers, 0, "dnsd:slots", "2-2")
		w.group("one", brokers, 0, "dnsd:slots", "1-1")
		m := w.brokers("two", "one", "two")
		w.start()
		w.wantSlots("", m[1].PrivateIP, m[0].PrivateIP)
		w.TerminateForReplacement(m[1].ID)
		time.Sleep(interval)
		w.wantSlots("", parked, m[0].PrivateIP)
		w.Terminate(m[0].ID)
		time.Sleep(interval)
		w.wantSlots("", parked, m[2].PrivateIP)
	})
}

func TestAReplacementWaitsForItsAvailabilityZonesNumberWhileThatDrains(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("k", brokers, 0, "dnsd:ttl", "300")
		w.start()
		var m []awssim.Instance
		for _, az := range []string{"eu-west-1a", "eu-west-1b"} {
			m = append(m, w.Launch("k", launch{Zone: az}))
			time.Sleep(interval)
		}
		w.TerminateForReplacement(m[0].ID)
		w.AddHook("k", drainHook)
		w.TerminateForReplacement(m[1].ID)
		for _, i := range []int{1, 0} {
			m[i] = w.Launch("k", launch{Replacement: true, Zone: m[i].Zone})
			time.Sleep(2 * interval)
		}
		time.Sleep(7 * time.Minute)
		w.wantSlots(private(m...)...)
	})
}

func TestNumbersDoNotSwapWhileTheirRecordsZoneIsDenied(t *testing.T) {
	for _, denied := range []string{"example.com", "example.org"} {
		t.Run(denied, func(t *testing.T) {
			scenario(t, func(w *world) {
				zones := map[string]string{"example.com": w.zone, "example.org": w.addZone("example.org", true)}
				w.start()
				var m []awssim.Instance
				for _, group := range []string{"a", "b", "c"} {
					m = append(m, w.group(group, brokers+" kafka-{n}.example.org", 1)...)
					time.Sleep(interval)
				}
				w.TerminateForReplacement(m[0].ID, m[1].ID)
				time.Sleep(interval)
				w.DenyZone(zones[denied], true)
				w.restart()
				for _, i := range []int{1, 0} {
					m[i] = w.Launch(m[i].Group, launch{Replacement: true, Zone: m[i].Zone})
					time.Sleep(interval)
				}
				w.DenyZone(zones[denied], false)
				time.Sleep(longestRetry)
				w.wantSlots(private(m...)...)
			})
		})
	}
}

func TestNumbersInAHighRangeAreRecoveredFromTheNames(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("k", brokers, 0, "dnsd:slots", "101-102")
		m := w.brokers("k", "k")
		w.put("kafka-101", "A", m[1].PrivateIP)
		w.put("kafka-102", "A", m[0].PrivateIP)
		d := w.start()
		w.after(interval, "kafka-101", m[1].PrivateIP)
		w.wantProblems(d.problems())
	})
}

func TestAHolderKnowsItsSlotWhileAnotherGroupWaitsForOne(t *testing.T) {
	scenario(t, func(w *world) {
		for i := range 700 {
			w.put(fmt.Sprint("host", i), "A", "10.9.9.9")
		}
		holder := w.group("a", brokers, 1, "dnsd:slots", "1")[0]
		w.start()
		time.Sleep(audit)
		w.group("b", brokers, 1, "dnsd:slots", "1")
		if self, err := w.engine("whoami", options{}).Identify(w.t.Context(), holder.ID, 0); err != nil || *self.Slot != 0 {
			w.t.Errorf("%+v, %v; want slot 0", self, err)
		}
	})
}

func TestAMistypedGroupsVacancyIsReleasedWhenTheGroupGoes(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.brokers("a", "b")
		w.start()
		w.SetTag("a", "dnsd:name", "kafka-{m}.example.com")
		time.Sleep(interval)
		w.TerminateForReplacement(m[0].ID)
		time.Sleep(3 * audit)
		w.ForceDeleteGroup("a")
		time.Sleep(2 * interval)
		homes := w.Values(w.zone, strings.Replace(w.slotRecord(), "slots.", "slots.homes.", 1), "TXT")
		if len(homes) != 1 || !strings.Contains(homes[0], "-,") {
			w.t.Errorf("the homes are %v; want slot 0 released", homes)
		}
	})
}

func TestARangeThatGroupsShareIsKeptForNone(t *testing.T) {
	scenario(t, func(w *world) {
		// Group a wants two members and has none.
		w.TerminateForReplacement(ids(w.group("a", brokers, 2, "dnsd:slots", "1-2")...)...)
		in := w.group("b", brokers, 1, "dnsd:slots", "1-2")[0]
		w.start()
		w.want("kafka-1", in.PrivateIP)
	})
}

func TestASlotThatIsNotStoredYetParksNoSpareName(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("k", brokers, 0, "dnsd:address", "public", "dnsd:slots", "4")
		w.Launch("k", launch{})
		w.start()
		w.DenyName(w.zone, strings.TrimSuffix(w.slotRecord(), "."), true)
		// One in standby is no part of the desired capacity.
		w.EnterStandby(w.Launch("k", launch{NoPublicIP: true}).ID)
		time.Sleep(audit)
		w.want("kafka-1")
	})
}
