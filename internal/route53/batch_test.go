package route53

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"dnsd/internal/model"
)

func TestABatchStaysInsideEveryLimitAndKeepsNamesWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		batch := Batch{MaxChanges: rapid.IntRange(0, 1500).Draw(t, "budget"), MaxGrowth: rapid.IntRange(0, 1200).Draw(t, "room")}
		taken := map[string]int{}
		for i := range rapid.IntRange(0, 600).Draw(t, "names") {
			name := fmt.Sprint(i)
			changes := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) model.Change {
				value := strings.Repeat("v", rapid.IntRange(1, 255).Draw(t, "length"))
				values := slices.Repeat([]string{value}, rapid.SampledFrom([]int{1, 1, 1, 2, 400}).Draw(t, "values"))
				return model.Change{Delete: rapid.Bool().Draw(t, "delete"), Set: model.RecordSet{Name: name, Values: values}}
			}), 1, 4).Draw(t, "changes")
			if batch.Add(changes) {
				taken[name] = len(changes)
			}
		}
		values, characters, growth := 0, 0, 0
		for _, c := range batch.Changes {
			taken[c.Set.Name]--
			values += len(c.Set.Values)
			characters += len(strings.Join(c.Set.Values, ""))
			if growth++; c.Delete {
				growth -= 2
			}
		}
		if values > 1000 || characters > 32000 || len(batch.Changes) > batch.MaxChanges || growth > batch.MaxGrowth {
			t.Fatalf("%d values, %d characters, %d changes, growth %d", values, characters, len(batch.Changes), growth)
		}
		for name, left := range taken {
			if left != 0 {
				t.Fatalf("name %s is in the batch in part", name)
			}
		}
	})
}
