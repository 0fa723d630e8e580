package plan_test

import (
	"flag"
	"log"
	"testing"
)

// TestMain fixes the seed of the property tests, so that none fails by chance.
// This one begins with a fleet on which a new planner and a running one can differ.
// To look further: go test . -rapid.seed=0 -rapid.checks=10000
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "11640617787374704790"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
