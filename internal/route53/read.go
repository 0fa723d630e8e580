package route53

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/route53"

	"dnsd/internal/model"
	"dnsd/internal/stored"
)

// MaxPage is the most record sets that one request returns.
const MaxPage = 300

// Page is a stretch of a zone, in listing order. No name in it is cut short.
type Page struct {
	Names []Named
	// Next is the name that follows the page; empty at the end of the zone.
	Next string
	from string
}

// Named is all record sets of one name. Those of a marker include the ones beneath it.
type Named struct {
	Name string
	Sets []model.RecordSet
}

// Read returns up to limit record sets, from a name on or from the start of the
// zone. That is one request, unless the first name alone has more sets.
func (c *Client) Read(ctx context.Context, zoneID, from string, limit int) (Page, error) {
	in := &sdk.ListResourceRecordSetsInput{HostedZoneId: &zoneID, MaxItems: aws.Int32(int32(limit))}
	if from != "" {
		in.StartRecordName = aws.String(toWire(from))
	}
	page := Page{from: from}
	for {
		out, err := c.list(ctx, in)
		if err != nil {
			return Page{}, err
		}
		for i := range out.ResourceRecordSets {
			page.add(toSet(&out.ResourceRecordSets[i]))
		}
		if page.Next = ""; !out.IsTruncated {
			return page, nil
		}
		page.Next = stored.ListedWith(fromWire(aws.ToString(out.NextRecordName)))
		if whole := slices.IndexFunc(page.Names, func(n Named) bool { return n.Name != page.Next }); whole >= 0 {
			page.Names = slices.DeleteFunc(page.Names, func(n Named) bool { return n.Name == page.Next })
			return page, nil
		}
		in.StartRecordName, in.StartRecordType, in.StartRecordIdentifier = out.NextRecordName, out.NextRecordType, out.NextRecordIdentifier
		in.MaxItems = aws.Int32(MaxPage)
	}
}

func (p *Page) add(set model.RecordSet) {
	if name := stored.ListedWith(set.Name); len(p.Names) == 0 || p.Names[len(p.Names)-1].Name != name {
		p.Names = append(p.Names, Named{Name: name})
	}
	last := &p.Names[len(p.Names)-1]
	last.Sets = append(last.Sets, set)
}

// Position returns a text that sorts as Route 53 lists the name.
func Position(name string) string {
	labels := strings.Split(name, ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".") + "."
}

// Spans returns a test of whether the page would hold a name if it existed.
// Where names with escapes sort is not documented, so they bound nothing, and
// are known to be absent only if the read began with them.
func (p *Page) Spans() func(name, position string) bool {
	plain := func(name string) bool { return !strings.ContainsAny(name, `*\`) }
	var bounds []string
	if plain(p.from) {
		bounds = append(bounds, p.from)
	}
	for _, n := range p.Names {
		if plain(n.Name) {
			bounds = append(bounds, n.Name)
		}
	}
	if p.Next != "" && plain(p.Next) {
		bounds = append(bounds, p.Next)
	}
	if len(bounds) == 0 {
		return func(name, _ string) bool { return name == p.from }
	}
	first, last := Position(bounds[0]), Position(bounds[len(bounds)-1])
	return func(name, position string) bool {
		return name == p.from || plain(name) && position >= first && (position < last || p.Next == "")
	}
}
