package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/model"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

const (
	patience = 10 * time.Minute
	pause    = 2 * time.Second
)

// trial is one run. All that it makes has its name, or lies in its domain.
type trial struct {
	flags
	cfg, prepared aws.Config
	fleet         *fleet.Client
	dns           *route53.Client
	budget        *route53.Budget
	zone          model.Zone
	name, domain  string

	out              io.Writer
	checks, failures int
}

// check prints a line of the report, and reports whether the check held. An
// interrupted trial checks nothing more.
func (t *trial) check(ctx context.Context, claim string, try func() (found string, err error)) bool {
	if ctx.Err() != nil {
		return false
	}
	began := time.Now()
	found, err := try()
	if ctx.Err() != nil {
		fmt.Fprintln(t.out, "Interrupted; cleaning up.")
		return false
	}
	verdict := "ok  "
	if t.checks++; err != nil {
		t.failures++
		verdict, found = "FAIL", awsapi.Explain(err)
	}
	if found != "" {
		claim += ": " + model.Printable(found)
	}
	fmt.Fprintf(t.out, "%s %s (%s)\n", verdict, claim, time.Since(began).Round(100*time.Millisecond))
	return err == nil
}

// await tries until there is no error, and gives up with the last one.
func await(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(patience); ; {
		err := try()
		if err == nil || awsapi.Denied(err) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		}
	}
}

// records returns the sets at and below a name, which Route 53 lists together.
func (t *trial) records(ctx context.Context, domain string) (sets []model.RecordSet, err error) {
	for from := domain; rules.Within(from, domain); {
		if err := t.budget.Pace(ctx); err != nil {
			return nil, err
		}
		page, err := t.dns.Read(ctx, t.zone.ID, from, route53.MaxPage)
		if err != nil {
			return nil, err
		}
		for _, named := range page.Names {
			if rules.Within(named.Name, domain) {
				sets = append(sets, named.Sets...)
			}
		}
		from = page.Next
	}
	return sets, nil
}

// values returns those of one set, in the order listed.
func (t *trial) values(ctx context.Context, name string, recordType model.RecordType) ([]string, error) {
	sets, err := t.records(ctx, name)
	for _, set := range sets {
		if set.Name == name && set.Type == recordType {
			return set.Values, nil
		}
	}
	return nil, err
}

// write sends a batch, again if Route 53 is only busy.
func (t *trial) write(ctx context.Context, changes ...model.Change) (err error) {
	_ = await(ctx, func() error { // err is the last answer
		if err = t.budget.Pace(ctx); err == nil {
			_, err = t.dns.Write(ctx, t.zone.ID, changes)
		}
		if awsapi.Throttled(err) {
			return err
		}
		return nil
	})
	return err
}
