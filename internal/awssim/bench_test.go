package awssim_test

import (
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53 "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"dnsd/internal/awssim"
)

// BenchmarkLargeWorld has 40,000 instances in 500 groups and a zone of 9,000
// sets. The times include the SDK's.
func BenchmarkLargeWorld(b *testing.B) {
	w := newWorld(b, awssim.Config{NoRateLimits: true})
	for i := range 500 {
		w.AddGroup(fmt.Sprint(i), nil)
		w.LaunchMany(fmt.Sprint(i), 80, awssim.LaunchOptions{})
	}
	for i := range 9000 {
		w.put(fmt.Sprintf("i%d.example.com", i), "A", "10.0.0.1")
	}
	id := w.launch()
	for _, c := range []struct {
		name string
		run  func()
	}{
		{"DescribeOneInstance", func() { w.describe(where("instance-id", id)) }},
		{"DescribeAllInstances", func() { w.describe(nil) }},
		{"DescribeAllGroups", func() { w.allGroups() }},
		{"ListZone", func() { w.list(route53.ListResourceRecordSetsInput{}) }},
		{"CreateAndDelete400", func() {
			succeeds(b, w.write(manyNames(r53.ChangeActionCreate, "a", 400)...))
			succeeds(b, w.write(manyNames(r53.ChangeActionDelete, "a", 400)...))
		}},
		{"Launch", func() { w.launch() }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.run()
			}
		})
	}
}
