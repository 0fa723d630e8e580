package awssim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	r53 "github.com/aws/aws-sdk-go-v2/service/route53/types"
	"github.com/miekg/dns"

	"dnsd/internal/awssim"
)

// list returns "name type identifier" for each set from a start, page by page.
func (w *world) list(start route53.ListResourceRecordSetsInput) (pages [][]string) {
	start.HostedZoneId = &w.zone
	for p := route53.NewListResourceRecordSetsPaginator(w.route53, &start); p.HasMorePages(); {
		out, err := p.NextPage(w.t.Context())
		succeeds(w.t, err)
		var page []string
		for _, set := range out.ResourceRecordSets {
			page = append(page, strings.TrimSpace(fmt.Sprint(*set.Name, " ", set.Type, " ", aws.ToString(set.SetIdentifier))))
		}
		pages = append(pages, page)
	}
	return pages
}

// The order is ASCII over the reversed labels, each with its dot, then by type.
func TestListingOrderAndCursor(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	for _, name := range []string{"b", "x.a", "a", "a-b", "*", "_dnsd.a", "0"} {
		w.put(name+".example.com", "A", "10.0.0.1")
	}
	w.put("a.example.com", "TXT", `"<&>"`)
	for _, id := range []string{"green", "blue"} {
		w.Put(w.zone, awssim.RecordSet{Name: "c.example.com", Type: "A", SetIdentifier: id, Alias: "b.example.com", AliasZoneID: w.zone})
	}
	want := []string{
		"example.com. NS", "example.com. SOA", `\052.example.com. A`, "0.example.com. A", "a-b.example.com. A",
		"a.example.com. A", "a.example.com. TXT", "_dnsd.a.example.com. A", "x.a.example.com. A", "b.example.com. A",
		"c.example.com. A blue", "c.example.com. A green",
	}
	equal(t, slices.Concat(w.list(route53.ListResourceRecordSetsInput{MaxItems: aws.Int32(1)})...), want)
	equal(t, w.list(route53.ListResourceRecordSetsInput{StartRecordName: aws.String("A.example.com"), StartRecordType: "MX"})[0], want[6:])
	equal(t, w.list(route53.ListResourceRecordSetsInput{StartRecordName: aws.String("absent.example.com")})[0], want[9:])

	_, err := w.route53.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &w.zone, StartRecordType: "A"})
	fails(t, err, "InvalidInput")

	// Whatever is listed can be deleted as it was listed.
	out, err := w.route53.ListResourceRecordSets(t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &w.zone})
	succeeds(t, err)
	for _, set := range out.ResourceRecordSets[2:] {
		succeeds(t, w.write(r53.Change{Action: r53.ChangeActionDelete, ResourceRecordSet: &set}))
	}
	succeeds(t, w.DeleteZone(w.zone))
}

func TestPagesHold300Sets(t *testing.T) {
	for _, short := range []bool{false, true} {
		w := newWorld(t, awssim.Config{Quirks: awssim.Quirks{ShortPages: short}})
		succeeds(t, w.write(manyNames(r53.ChangeActionCreate, "n", 598)...))
		pages := w.list(route53.ListResourceRecordSetsInput{MaxItems: aws.Int32(1000)})
		equal(t, len(slices.Compact(slices.Concat(pages...))), 600)
		equal(t, len(pages) == 2 && len(pages[0]) == 300, !short)
	}
}

func TestZoneListings(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	twin := w.AddZone("Example.com.", false)
	for i := range 100 {
		w.AddZone(fmt.Sprintf("z%02d.org", i), false)
	}
	var sizes []int
	for p := route53.NewListHostedZonesPaginator(w.route53, nil); p.HasMorePages(); {
		out, err := p.NextPage(t.Context())
		succeeds(t, err)
		sizes = append(sizes, len(out.HostedZones))
	}
	equal(t, sizes, []int{100, 2})

	// The name is only a place to start.
	out, err := w.route53.ListHostedZonesByName(t.Context(), &route53.ListHostedZonesByNameInput{DNSName: aws.String("a.com"), MaxItems: aws.Int32(3)})
	succeeds(t, err)
	equal(t, []string{*out.HostedZones[0].Name, *out.HostedZones[1].Name, *out.HostedZones[2].Name, *out.NextDNSName},
		[]string{"example.com.", "example.com.", "z00.org.", "z01.org."})

	for id, private := range map[string]bool{w.zone: true, twin: false} {
		got, err := w.route53.GetHostedZone(t.Context(), &route53.GetHostedZoneInput{Id: aws.String("/hostedzone/" + id)})
		succeeds(t, err)
		equal(t, *got.HostedZone.Id, "/hostedzone/"+id)
		equal(t, got.HostedZone.Config.PrivateZone, private)
		equal(t, *got.HostedZone.ResourceRecordSetCount, 2)
	}
}

func TestNameServer(t *testing.T) {
	w := newWorld(t, awssim.Config{})
	w.put(www, "A", "10.0.0.1")
	w.put(www, "TXT", `"a\042b" "c"`)
	w.put("*.example.com", "A", "10.0.0.2")
	w.put("_s._tcp.example.com", "SRV", "0 0 80 www.example.com.")
	w.put("big.example.com", "A", manyAddresses(100)...)
	addr, err := w.ListenDNS()
	succeeds(t, err)
	ask := func(network, name string, recordType uint16) *dns.Msg {
		answer, _, err := (&dns.Client{Net: network}).Exchange(new(dns.Msg).SetQuestion(name, recordType), addr)
		succeeds(t, err)
		return answer
	}
	for _, c := range []struct {
		name       string
		recordType uint16
		want       string
	}{
		{"WWW.example.com.", dns.TypeA, "NOERROR 10.0.0.1"},
		{"www.example.com.", dns.TypeTXT, `NOERROR "a\"b" "c"`},
		{"www.example.com.", dns.TypeAAAA, "NOERROR"},
		{"a.b.example.com.", dns.TypeA, "NOERROR 10.0.0.2"},
		{"a.www.example.com.", dns.TypeA, "NXDOMAIN"},
		{"_tcp.example.com.", dns.TypeA, "NOERROR"},
		{"_s._tcp.example.com.", dns.TypeSRV, "NOERROR 0 0 80 www.example.com."},
		{"example.org.", dns.TypeA, "REFUSED"},
	} {
		answer := ask("udp", c.name, c.recordType)
		got := dns.RcodeToString[answer.Rcode]
		for _, rr := range answer.Answer {
			got += " " + strings.TrimPrefix(rr.String(), rr.Header().String())
		}
		equal(t, c.name+" "+got, c.name+" "+c.want)
	}
	equal(t, ask("udp", "big.example.com.", dns.TypeA).Truncated, true)
	equal(t, len(ask("tcp", "big.example.com.", dns.TypeA).Answer), 100)
}
