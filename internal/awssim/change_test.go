package awssim_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53 "github.com/aws/aws-sdk-go-v2/service/route53/types"

	"dnsd/internal/awssim"
)

const (
	www          = "www.example.com"
	invalidBatch = "InvalidChangeBatch"
)

func manyAddresses(n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("10.1.%d.%d", i/256, i%256)
	}
	return values
}

func manyNames(action r53.ChangeAction, prefix string, n int) []r53.Change {
	changes := make([]r53.Change, n)
	for i := range changes {
		changes[i] = change(action, fmt.Sprintf("%s%d.example.com", prefix, i), "A", "10.0.0.1")
	}
	return changes
}

func edited(c r53.Change, edit func(*r53.ResourceRecordSet)) r53.Change {
	edit(c.ResourceRecordSet)
	return c
}

func weighted(c r53.Change, id string, ttl int64) r53.Change {
	return edited(c, func(s *r53.ResourceRecordSet) { s.SetIdentifier, s.Weight, s.TTL = &id, aws.Int64(1), &ttl })
}

// The texts are those that Route 53's users have published.
func TestOneBadChangeRefusesTheBatch(t *testing.T) {
	long := `"` + strings.Repeat("x", 250) + `"`
	var longTexts []r53.Change
	for i := range 64 {
		longTexts = append(longTexts, change(r53.ChangeActionUpsert, fmt.Sprintf("t%d.example.com", i), "TXT", long))
	}
	const fresh = "new.example.com"
	one := func(c r53.Change) []r53.Change { return []r53.Change{c} }
	for text, changes := range map[string][]r53.Change{
		"[name='www.example.com.', type='A'] but it already exists": one(create("WWW.example.com.", "A", "10.9.9.9")),
		"[name='new.example.com.', type='A'] but it was not found":  one(remove(fresh, "A", "10.0.0.1")),
		"but the values provided do not match the current values":   one(remove(www, "A", "10.0.0.1")),
		"do not match": one(edited(remove(www, "A", "10.0.0.1", "10.0.0.2"), func(s *r53.ResourceRecordSet) { *s.TTL++ })),
		"set-identifier='blue'] but it already exists":               one(weighted(create("w.example.com", "A", "10.0.0.1"), "blue", 60)),
		"invalid set of changes for a resource record set 'A new.":   {create(fresh, "A", "10.0.0.1"), create(fresh, "A", "10.0.0.2")},
		"invalid set of changes for a resource record set 'A www.":   {remove(www, "A", "10.0.0.1", "10.0.0.2"), remove(www, "A", "10.0.0.1", "10.0.0.2")},
		"Duplicate Resource Record: '10.0.0.1'":                      one(create(fresh, "A", "10.0.0.1", "10.0.0.1")),
		"Number of records limit of 1000 exceeded.":                  manyNames(r53.ChangeActionCreate, "n", 1000),
		"Number of records limit":                                    manyNames(r53.ChangeActionUpsert, "n", 500),
		"RDATA character limit of 32000 exceeded.":                   longTexts,
		"Cannot have more than 400 records in a RRSet.":              one(create(fresh, "A", manyAddresses(401)...)),
		"badexample.com. is not permitted in zone example.com.":      one(create("badexample.com", "A", "10.0.0.1")),
		"a conflicting RRSet of type CNAME":                          one(create("cname.example.com", "TXT", `"x"`)),
		"conflicts with other records with the same DNS name":        one(create(www, "CNAME", fresh)),
		"is not permitted at apex":                                   one(create("example.com", "CNAME", www)),
		"does not contain exactly one resource record":               one(create(fresh, "CNAME", "a.", "b.")),
		"other RRSets exist with the same name and type":             one(create("w.example.com", "A", "10.0.0.1")),
		"a non-weighted set exists":                                  one(weighted(create(www, "A", "10.0.0.1"), "x", 60)),
		"weighted sets must contain the same TTL":                    one(weighted(create("w.example.com", "A", "10.0.0.1"), "x", 61)),
		"ARRDATAIllegalIPv4Address":                                  one(create(fresh, "A", "::1")),
		"AAAARRDATAIllegalIPv6Address":                               one(create(fresh, "AAAA", "10.0.0.1")),
		"Value should be enclosed in quotation marks":                one(create(fresh, "TXT", `"open\"`)),
		"CharacterStringTooLong":                                     one(create(fresh, "TXT", `"`+strings.Repeat("x", 256)+`"`)),
		"SRVRRDATANotFourFields":                                     one(create(fresh, "SRV", "0 0 80")),
		"InvalidUnsignedShort":                                       one(create(fresh, "SRV", "0 0 65536 a.")),
		"InvalidDomainName":                                          one(create(fresh, "PTR", "a..b")),
		"DomainLabelTooLong":                                         one(create(strings.Repeat("x", 64)+".example.com", "A", "10.0.0.1")),
		"DomainNameTooLong":                                          one(create(strings.Repeat("x.", 122)+"example.com", "A", "10.0.0.1")),
		"was not found, Tried to create resource record set [name='": {remove(fresh, "A", "10.0.0.1"), create(www, "A", "10.0.0.1")},
	} {
		t.Run(text, func(t *testing.T) {
			w := newWorld(t, awssim.Config{})
			w.put(www, "A", "10.0.0.1", "10.0.0.2")
			w.put("cname.example.com", "CNAME", www)
			succeeds(t, w.write(weighted(create("w.example.com", "A", "10.0.0.1"), "blue", 60)))
			before := w.Records(w.zone)
			fails(t, w.write(append(changes, create("good.example.com", "A", "10.0.0.9"))...), invalidBatch, text)
			equal(t, w.Records(w.zone), before)
		})
	}
}

func TestMalformedChangesAreInvalidInput(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	fails(t, w.write(create(www, "A")), "InvalidInput", "but found none", "[Action=CREATE, Name=www.example.com, Type=A, SetIdentifier=null]")
	noIdentifier := edited(create(www, "A", "10.0.0.1"), func(s *r53.ResourceRecordSet) { s.Weight = aws.Int64(1) })
	fails(t, w.write(noIdentifier), "InvalidInput", "Missing field 'SetIdentifier'")
	fails(t, w.write([]r53.Change{}...), "InvalidInput")
}

func TestSwapAndUpsert(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	succeeds(t, w.write(create("*.Example.com", "A", "10.0.0.1", "10.0.0.2")))
	succeeds(t, w.write(remove(`\052.example.com.`, "A", "10.0.0.2", "10.0.0.1"), create("*.example.com", "A", "10.0.0.3")))
	equal(t, w.Values(w.zone, "*.example.com", "A"), []string{"10.0.0.3"})
	succeeds(t, w.write(change(r53.ChangeActionUpsert, "*.example.com", "A", "10.0.0.4")))
	equal(t, w.Values(w.zone, "*.example.com.", "A"), []string{"10.0.0.4"})
	succeeds(t, w.write(manyNames(r53.ChangeActionCreate, "n", 1000)...))

	// A CNAME and an address can trade places within one batch.
	w.put(www, "CNAME", "elsewhere.example.org.")
	succeeds(t, w.write(remove(www, "CNAME", "elsewhere.example.org."), create(www, "A", "10.0.0.1")))
	equal(t, w.Values(w.zone, www, "A"), []string{"10.0.0.1"})
}

func TestZoneLimitCountsTheNetResult(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	w.put("a.example.com", "A", "10.0.0.1")
	w.put("b.example.com", "A", "10.0.0.1")
	w.SetZoneLimit(w.zone, 2)
	fails(t, w.write(create(www, "A", "10.0.0.1")), invalidBatch, "MAX_RRSETS_BY_ZONE")
	succeeds(t, w.write(create(www, "A", "10.0.0.1"), remove("a.example.com", "A", "10.0.0.1")))
	succeeds(t, w.write(remove("b.example.com", "A", "10.0.0.1")))

	limit, err := w.route53.GetHostedZoneLimit(t.Context(), &route53.GetHostedZoneLimitInput{HostedZoneId: &w.zone, Type: "MAX_RRSETS_BY_ZONE"})
	succeeds(t, err)
	equal(t, []int64{limit.Count, *limit.Limit.Value}, []int64{3, 2})

	if w.DeleteZone(w.zone) == nil {
		t.Fatal("deleted a zone that holds a record")
	}
	w.Remove(w.zone, www, "A")
	succeeds(t, w.DeleteZone(w.zone))
	fails(t, w.write(create(www, "A", "10.0.0.1")), "NoSuchHostedZone")
}

func TestPoliciesRefuseValidWrites(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	add := create(www, "A", "10.0.0.1")
	w.Protect(w.zone, www, "A")
	err := w.write(add)
	fails(t, err, invalidBatch)
	if strings.Contains(err.Error(), "www") {
		t.Fatalf("the refusal names the record: %v", err)
	}
	w.Unprotect(w.zone, www, "A")
	for _, deny := range []func(string, bool){w.DenyZone, w.DenyWrites, func(id string, on bool) { w.DenyName(id, www, on) }} {
		deny(w.zone, true)
		fails(t, w.write(add), "AccessDenied", "route53:ChangeResourceRecordSets")
		deny(w.zone, false)
	}
	succeeds(t, w.write(add))
	w.Guard(w.zone, www, "A")
	fails(t, w.write(remove(www, "A", "10.0.0.1")), invalidBatch, "guardrail")
}

func TestWriteQuirks(t *testing.T) {
	old := remove(www, "A", "10.0.0.1", "10.0.0.2")
	swap := []r53.Change{old, create(www, "A", "10.0.0.3")}
	for name, c := range map[string]struct {
		quirks  awssim.Quirks
		changes []r53.Change
		code    string
	}{
		"value order":    {awssim.Quirks{DeleteComparesValueOrder: true}, []r53.Change{remove(www, "A", "10.0.0.2", "10.0.0.1"), swap[1]}, invalidBatch},
		"identical swap": {awssim.Quirks{RefusesIdenticalSwap: true}, []r53.Change{old, create(www, "A", "10.0.0.2", "10.0.0.1")}, invalidBatch},
		"guardrail":      {awssim.Quirks{SwapTripsGuardrail: true, GuardrailCode: "Blocked"}, swap, "Blocked"},
		"busy":           {awssim.Quirks{BusyUntilInSync: true}, swap, "PriorRequestNotComplete"},
	} {
		t.Run(name, func(t *testing.T) {
			try := func(quirks awssim.Quirks) error {
				w := newWorld(t, awssim.Config{Quirks: quirks, Propagation: time.Hour})
				succeeds(t, w.write(create(www, "A", "10.0.0.1", "10.0.0.2")))
				w.Guard(w.zone, www, "A")
				return w.write(c.changes...)
			}
			succeeds(t, try(awssim.Quirks{}))
			fails(t, try(c.quirks), c.code)
		})
	}
}

func TestSecondFormOfInvalidChangeBatch(t *testing.T) {
	w := newWorld(t, awssim.Config{Quirks: awssim.Quirks{MessageListErrors: true}})
	err := w.write(manyNames(r53.ChangeActionDelete, "n", 2)...)
	if refusal, ok := errors.AsType[*r53.InvalidChangeBatch](err); !ok || len(refusal.Messages) != 2 {
		t.Fatalf("got %v, want two messages", err)
	}
}

func TestChangeBucket(t *testing.T) {
	for _, spends := range []bool{false, true} {
		simulate(t, awssim.Config{Quirks: awssim.Quirks{RejectedBatchesSpendTokens: spends}}, func(t *testing.T, w *world) {
			succeeds(t, w.write(manyNames(r53.ChangeActionUpsert, "a", 500)...))
			succeeds(t, w.write(manyNames(r53.ChangeActionCreate, "b", 500)...))
			hundred := manyNames(r53.ChangeActionCreate, "c", 100)
			time.Sleep(999 * time.Millisecond)
			fails(t, w.write(hundred...), "Throttling", "Rate exceeded")
			time.Sleep(time.Millisecond)
			fails(t, w.write(remove(www, "A", "10.0.0.1")), invalidBatch)
			equal(t, w.write(hundred...) != nil, spends)
		})
	}
}

func TestRequestBucket(t *testing.T) {
	simulate(t, awssim.Config{}, func(t *testing.T, w *world) {
		accepted := func() int {
			for n := 0; ; n++ {
				if _, err := w.route53.GetHostedZone(t.Context(), &route53.GetHostedZoneInput{Id: &w.zone}); err != nil {
					fails(t, err, "Throttling")
					return n
				}
			}
		}
		equal(t, accepted(), 50)
		time.Sleep(time.Second)
		equal(t, accepted(), 10)
		w.SetNeighbour(5, 0)
		time.Sleep(time.Second)
		w.SpendTokens(2, 0)
		equal(t, accepted(), 3)
		equal(t, []int{w.Calls("route53:GetHostedZone"), w.Throttles("route53"), w.Calls("ec2")}, []int{66, 3, 0})
	})
}

func TestOverlappingWrites(t *testing.T) {
	simulate(t, awssim.Config{Latency: 30 * time.Millisecond}, func(t *testing.T, w *world) {
		first := make(chan error)
		go func() { first <- w.write(create("a.example.com", "A", "10.0.0.1")) }()
		synctest.Wait()
		fails(t, w.write(create(www, "A", "10.0.0.1")), "PriorRequestNotComplete")
		succeeds(t, <-first)
		succeeds(t, w.write(create(www, "A", "10.0.0.1")))
	})
}

func TestOldValuesLastUntilInSync(t *testing.T) {
	simulate(t, awssim.Config{Propagation: 40 * time.Second}, func(t *testing.T, w *world) {
		w.put(www, "A", "10.0.0.1")
		out, err := w.submit(remove(www, "A", "10.0.0.1"))
		succeeds(t, err)
		expect := func(status r53.ChangeStatus, versions ...awssim.RecordSet) {
			t.Helper()
			got, err := w.route53.GetChange(t.Context(), &route53.GetChangeInput{Id: out.ChangeInfo.Id})
			succeeds(t, err)
			equal(t, got.ChangeInfo.Status, status)
			equal(t, w.MayAnswer(w.zone, www, "A"), versions)
		}
		absent := awssim.RecordSet{Name: www + ".", Type: "A"}
		time.Sleep(39 * time.Second)
		expect("PENDING", awssim.RecordSet{Name: www + ".", Type: "A", TTL: 60, Values: []string{"10.0.0.1"}}, absent)
		time.Sleep(time.Second)
		expect("INSYNC", absent)

		_, err = w.route53.GetChange(t.Context(), &route53.GetChangeInput{Id: aws.String("C1")})
		fails(t, err, "NoSuchChange")
	})
}

func TestObserverSeesEachWriteAsItLeftTheZone(t *testing.T) {
	w := newWorld(t, awssim.Config{NoRateLimits: true})
	seen := 0
	w.OnWrite(func(write awssim.Write) {
		seen++
		if write.Caller != "tester" || len(w.Records(write.ZoneID)) != 2+seen || len(w.Groups()) != 1 {
			t.Errorf("write %d: %+v, with %d sets in the zone", seen, write, len(w.Records(write.ZoneID)))
		}
	})
	changes := manyNames(r53.ChangeActionCreate, "n", 100)
	results := make(chan error)
	for _, c := range changes {
		go func() { results <- w.write(c) }()
	}
	for range changes {
		succeeds(t, <-results)
	}
	equal(t, seen, len(changes))
}
