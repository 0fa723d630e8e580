package reconcile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestATypoChangesNoRecord(t *testing.T) {
	const names = "web.example.com {tag:Role}.example.com {id}.example.com"
	rename := func(from, to string) func(*world) {
		return func(w *world) {
			g, _ := w.Group("web")
			w.DeleteTag("web", from)
			w.SetTag("web", to, g.Tags[from])
		}
	}
	retype := func(from, to string) func(*world) {
		return func(w *world) { w.SetTag("web", "dnsd:name", strings.Replace(names, from, to, 1)) }
	}
	for name, typo := range map[string]func(*world){
		"in an instance tag":            retype("Role", "Rloe"),
		"that makes a name too long":    retype("{id}", strings.Repeat("x", 50)+"{id}"),
		"that splits a name":            retype("web.", "web. "),
		"in a label":                    rename("dnsd:admin:address", "dnsd:admn:address"),
		"in the label of a name":        rename("dnsd:admin:name", "dnsd:admn:name"),
		"in the key of a TTL":           rename("dnsd:ttl", "dnsd:tll"),
		"in the key of a parking":       rename("dnsd:idle:empty", "dnsd:idle:emty"),
		"in the separator":              rename("dnsd:name", "dnsd-name"),
		"in the prefix":                 rename("dnsd:name", "dsnd:name"),
		"in the prefix of an address":   rename("dnsd:admin:address", "dnsd.admin:address"),
		"in the key of meltwater's tag": rename("asg:hostname_pattern", "asg:hostname-pattern"),
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", names, 0, "dnsd:ttl", "30", "dnsd:admin:name", "admin.example.com admin-{id}.example.com", "dnsd:admin:address", "public",
					"dnsd:idle:name", "spare-{n}.example.com", "dnsd:idle:slots", "3", "dnsd:idle:empty", "park",
					"asg:hostname_pattern", "old-#instanceid.example.com@"+w.zone)
				w.LaunchMany("web", 2, launch{Tags: tags{"Role": "api"}})
				d := w.start(options{Meltwater: true})
				before := answers(w)
				typo(w)
				time.Sleep(audit)
				after := answers(w)
				for name := range before {
					if diff := cmp.Diff(before[name], after[name]); diff != "" {
						t.Errorf("%s (-before +after):\n%s", name, diff)
					}
				}
				if w.want("example.com."); len(d.problems()) == 0 {
					t.Error("no problem is reported")
				}
			})
		})
	}
}

type answer struct {
	TTL    int64
	Values []string
}

func answers(w *world) map[string]answer {
	found := map[string]answer{}
	for _, set := range w.Records(w.zone) {
		if set.Type == "A" {
			found[set.Name] = answer{set.TTL, set.Values}
		}
	}
	return found
}

func TestAnotherToolsTagIsNoTypo(t *testing.T) {
	scenario(t, func(w *world) {
		w.AddGroup("theirs", tags{"dns:name": "theirs.example.com"})
		w.group("web", "web.example.com", 1, "dns:name", "other.example.net", "dns:zone", "example.net")
		w.wantProblems(w.sync(options{}, 0).Problems)
	})
}

func TestAReplacementGroupTakesOverDespiteATypo(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("blue", "web.example.com", 1)
		w.start()
		green := w.group("green", "web.example.com {di}.example.com", 1)[0]
		time.Sleep(interval)
		w.DeleteGroup("blue")
		w.after(interval, "web", green.PrivateIP)
	})
}
