package reconcile_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

const brokers = "kafka-{n}.example.com"

// wantSlots checks the names of the slots in order. An empty address is no record.
func (w *world) wantSlots(addresses ...string) {
	w.t.Helper()
	for slot, address := range append(addresses, "") {
		w.want(fmt.Sprint("kafka-", slot), strings.Fields(address)...)
	}
}

// brokers launches members one after another, so that their numbers are known.
func (w *world) brokers(groups ...string) []awssim.Instance {
	var members []awssim.Instance
	for _, group := range groups {
		if _, exists := w.Group(group); !exists {
			w.group(group, brokers, 0)
		}
		members = append(members, w.Launch(group, launch{}))
		time.Sleep(time.Second)
	}
	return members
}

func (w *world) slotRecord() string {
	records := w.Records(w.zone)
	return records[slices.IndexFunc(records, func(r awssim.RecordSet) bool { return strings.HasPrefix(r.Name, "_dnsd-slots.") })].Name
}

func TestReplacingOneOfThree(t *testing.T) {
	for name, groups := range map[string][]string{"one group": {"k", "k", "k"}, "a group each": {"a", "b", "c"}} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				m := w.brokers(groups...)
				w.start()
				w.wantSlots(private(m...)...)

				w.TerminateForReplacement(m[1].ID)
				time.Sleep(promptly)
				w.wantSlots(m[0].PrivateIP, parked, m[2].PrivateIP)
				m[1] = w.Launch(groups[1], launch{Replacement: true})
				time.Sleep(promptly)
				w.wantSlots(private(m...)...)

				next := w.Launch(groups[0], launch{Replacement: true})
				w.silent(interval)
				w.OnWrite(func(awssim.Write) {
					if slices.Contains(w.Values(w.zone, full("kafka-0"), "A"), parked) {
						t.Error("the slot was parked although its next holder was waiting")
					}
				})
				w.TerminateForReplacement(m[0].ID)
				time.Sleep(promptly)
				w.wantSlots(private(next, m[1], m[2])...)
			})
		})
	}
}

func TestScalingRenumbersNobody(t *testing.T) {
	scenario(t, func(w *world) {
		m := w.brokers("k", "k", "k", "k")
		w.start()
		w.Terminate(m[0].ID, m[2].ID)
		time.Sleep(promptly)
		w.wantSlots(parked, m[1].PrivateIP, "", m[3].PrivateIP)
		more := w.brokers("k", "k", "k")
		w.wantSlots(private(more[0], m[1], more[1], m[3], more[2])...)
	})
}

func TestAnAddressDoesNotWaitForASlotRecordThatCannotBeWritten(t *testing.T) {
	scenario(t, func(w *world) {
		old := w.brokers("k")[0]
		w.start()
		table := w.slotRecord()
		w.Protect(w.zone, table, "TXT")
		next := w.Launch("k", launch{Replacement: true})
		w.TerminateForReplacement(old.ID)
		w.after(3*time.Second, "kafka-0", parked)
		w.Unprotect(w.zone, table, "TXT")
		w.after(interval, "kafka-0", next.PrivateIP)
	})
}

func TestAFixedNumberOfSlots(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("k", brokers, 0, "dnsd:slots", "2", "dnsd:empty", "park")
		w.start()
		w.wantSlots(parked, parked)
		m := w.brokers("k", "k", "k")
		w.wantSlots(private(m[:2]...)...)
		w.Terminate(m[0].ID)
		time.Sleep(promptly)
		w.wantSlots(private(m[2], m[1])...)
	})
}

func TestNumbersOutlast(t *testing.T) {
	for name, upset := range map[string]func(*world){
		"a restart":             func(*world) {},
		"a deleted slot record": func(w *world) { w.Remove(w.zone, w.slotRecord(), "TXT") },
		"a change of address": func(w *world) {
			w.SetTag("k", "dnsd:address", "public")
			w.sync(options{}, 0)
			w.DeleteTag("k", "dnsd:address")
		},
		"a change of template": func(w *world) {
			w.SetTag("k", "dnsd:name", "x{n}.example.com")
			w.sync(options{}, 0)
			w.SetTag("k", "dnsd:name", brokers)
		},
		"templates being added": func(w *world) {
			w.SetTag("k", "dnsd:name", "a{n}.example.com b{n}.example.com c{n}.example.com "+brokers)
		},
		"a typo and its mending": func(w *world) {
			w.SetTag("k", "dnsd:name", "kafka-{m}.example.com")
			w.sync(options{}, 0)
			w.SetTag("k", "dnsd:name", brokers)
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				m := w.brokers("k", "k", "k")
				d := w.start()
				// Now the numbers are not in order of launch, and one is vacant.
				w.TerminateForReplacement(m[0].ID, m[1].ID)
				late := w.Launch("k", launch{Replacement: true})
				time.Sleep(promptly)
				d.stop()
				upset(w)
				w.start()
				time.Sleep(interval)
				w.wantSlots(late.PrivateIP, parked, m[2].PrivateIP)
				w.DeleteGroup("k")
				time.Sleep(2 * interval)
				w.wantEmpty(w.zone)
			})
		})
	}
}

func TestRacingReplicasGiveEachMemberOneNumber(t *testing.T) {
	scenario(t, func(w *world) {
		other := w.addZone("example.org", true)
		w.group("k", brokers+" kafka-{n}.example.org", 0)
		numbers := map[string]string{}
		w.OnWrite(func(write awssim.Write) {
			for _, c := range write.Changes {
				if c.Action != "CREATE" || c.Set.Type != "A" || c.Set.Values[0] == parked {
					continue
				}
				number, _, _ := strings.Cut(c.Set.Name, ".")
				if before, ok := numbers[c.Set.Values[0]]; ok && before != number {
					t.Errorf("%s was %s and is now %s", c.Set.Values[0], before, number)
				}
				numbers[c.Set.Values[0]] = number
			}
		})
		for _, caller := range []string{"a", "b", "c"} {
			w.startAs(caller, options{})
		}
		var live []awssim.Instance
		for i := range 60 {
			live = append(live, w.Launch("k", launch{}))
			if time.Sleep(time.Duration(i%5) * 20 * time.Millisecond); i%3 == 2 {
				w.Terminate(live[len(live)/2].ID)
				live = slices.Delete(live, len(live)/2, len(live)/2+1)
			}
		}
		time.Sleep(2 * interval)
		w.Close()
		for _, in := range live {
			w.want(numbers[in.PrivateIP], in.PrivateIP)
			w.wantIn(other, numbers[in.PrivateIP]+".example.org.", "A", in.PrivateIP)
		}
	})
}

func TestNumbersAreRecoveredFromNamesWithOtherPlaceholders(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("a", "{tag:Role}{n}.{az}.example.com", 0)
		w.group("b", "{tag:ROLE}{n}.{az}.example.com", 0)
		var m []awssim.Instance
		for _, group := range []string{"a", "b", "a"} {
			m = append(m, w.Launch(group, launch{Zone: "az1", Tags: tags{"Role": "db1"}}))
			time.Sleep(time.Second)
		}
		w.sync(options{}, 0)
		w.Terminate(m[0].ID)
		w.Remove(w.zone, w.slotRecord(), "TXT")
		w.sync(options{}, 0)
		w.want("db10.az1")
		w.want("db11.az1", m[1].PrivateIP)
		w.want("db12.az1", m[2].PrivateIP)
	})
}
