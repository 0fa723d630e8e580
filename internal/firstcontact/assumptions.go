package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/route53"
)

// checkAssumptions tries what AWS's documentation leaves open. Where dnsd copes
// with either answer, the report says which it is.
func (t *trial) checkAssumptions(ctx context.Context) {
	set := func(label string, recordType model.RecordType, values ...string) model.RecordSet {
		return model.RecordSet{Name: label + ".probe." + t.domain, Type: recordType, TTL: 60, Values: values}
	}
	create := func(s model.RecordSet) model.Change { return model.Change{Set: s} }
	remove := func(s model.RecordSet) model.Change { return model.Change{Delete: true, Set: s} }
	refused := func(err error) bool { return err != nil && route53.Judge(err).Verdict == route53.Invalid }

	t.check(ctx, "a DELETE with other values is refused, and its whole batch with it", func() (string, error) {
		held, other := set("swap", model.A, "192.0.2.1"), set("other", model.A, "192.0.2.1")
		if err := t.write(ctx, create(held)); err != nil {
			return "", err
		}
		refusal := t.write(ctx, create(other), remove(set("swap", model.A, "192.0.2.2")))
		if made, err := t.values(ctx, other.Name, model.A); err != nil || !refused(refusal) || len(made) > 0 {
			return "", errors.Join(err, fmt.Errorf("the answer was %w, and %s holds %v", refusal, other.Name, made))
		}
		return "", nil
	})

	t.check(ctx, "an exact DELETE in another order of values", func() (string, error) {
		pool := set("order", model.A, "192.0.2.3", "192.0.2.1", "192.0.2.2")
		if err := t.write(ctx, create(pool)); err != nil {
			return "", err
		}
		listed, err := t.values(ctx, pool.Name, model.A)
		if err != nil {
			return "", err
		}
		reversed := slices.Clone(listed)
		slices.Reverse(reversed)
		if err = t.write(ctx, remove(set("order", model.A, reversed...))); !refused(err) {
			return "accepted", err
		}
		return "refused; the order listed is accepted", t.write(ctx, remove(set("order", model.A, listed...)))
	})

	t.check(ctx, "a name can be parked at 100::1", func() (string, error) {
		return "", t.write(ctx, create(set("parked", model.AAAA, "100::1")))
	})

	t.check(ctx, "an IPv6 address can be deleted as it is listed", func() (string, error) {
		const long = "2001:0DB8:0:0:0:0:0:00A1"
		if err := t.write(ctx, create(set("spelling", model.AAAA, long))); err != nil {
			return "", err
		}
		listed, err := t.values(ctx, set("spelling", model.AAAA).Name, model.AAAA)
		if same, _ := netip.ParseAddr(strings.Join(listed, " ")); err != nil || same != netip.MustParseAddr(long) {
			return "", errors.Join(err, fmt.Errorf("%s is listed as %v", long, listed))
		}
		return long + " is listed as " + listed[0], t.write(ctx, remove(set("spelling", model.AAAA, listed...)))
	})
}
