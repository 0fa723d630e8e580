package reconcile_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
)

// brokerRecipe returns the tags of each group in the recipe for Kafka or etcd.
func brokerRecipe(t *testing.T) []tags {
	t.Helper()
	page, err := os.ReadFile("../../docs/recipes.md")
	if err != nil {
		t.Fatal(err)
	}
	_, recipe, _ := strings.Cut(string(page), "\n## Kafka or etcd\n")
	recipe, _, _ = strings.Cut(recipe, "\n## ")
	var groups []tags
	for _, row := range regexp.MustCompile("(?m)^\\| `etcd-\\w+` .*`(dnsd:slots) = (.+?)`").FindAllStringSubmatch(recipe, -1) {
		group := tags{row[1]: row[2]}
		for _, line := range regexp.MustCompile(`(?m)^(dnsd:\S+) += (.+)$`).FindAllStringSubmatch(recipe, -1) {
			group[line[1]] = line[2]
		}
		groups = append(groups, group)
	}
	if len(groups) != 3 {
		t.Fatalf("the recipe has the groups %v, want three", groups)
	}
	return groups
}

func TestTheBrokerRecipeAsWritten(t *testing.T) {
	groups := brokerRecipe(t)
	scenario(t, func(w *world) {
		for i, recipeTags := range groups {
			w.AddGroup(fmt.Sprint("etcd", i), recipeTags)
		}
		d := w.start()
		var members [3]awssim.Instance
		name := func(i int) string { return fmt.Sprintf("etcd-%d.internal", i+1) }
		boot := func(i int, replacement bool) {
			members[i] = w.Launch(fmt.Sprint("etcd", i), launch{Replacement: replacement, Zone: fmt.Sprintf("eu-west-1%c", 'a'+i)})
			if self, err := w.whoami(members[i], 5*time.Minute); err != nil || self.Slot == nil || *self.Slot != i+1 {
				w.t.Fatalf("the member of group %d is told %+v, %v; want slot %d", i, self, err, i+1)
			}
		}
		wantCluster := func() {
			var services []string
			for i, in := range members {
				w.want(name(i), in.PrivateIP)
				services = append(services, "0 0 2380 "+full(name(i))+".")
			}
			w.wantIn(w.zone, "_etcd-server._tcp.internal", "SRV", services...)
			w.wantProblems(d.problems())
		}
		for _, i := range []int{2, 0, 1} {
			boot(i, false)
		}
		wantCluster()

		// A refresh that terminates first launches without waiting for the old member to be gone.
		for i, old := range members {
			w.TerminateForReplacement(old.ID)
			boot(i, true)
			w.wantReleased(old, 30*time.Second, 2*time.Minute)
			wantCluster()
		}

		for _, in := range members[:2] {
			w.Kill(in.ID)
			w.TerminateForReplacement(in.ID)
		}
		boot(1, true)
		boot(0, true)
		time.Sleep(2 * audit)
		wantCluster()
	})
}
