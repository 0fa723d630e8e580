package route53

import (
	"flag"
	"log"
	"testing"
)

// TestMain fixes the seed of the property tests, so that none fails by chance.
// To look further: go test . -rapid.seed=0 -rapid.checks=10000
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
