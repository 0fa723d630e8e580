package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"dnsd/internal/reconcile"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

// settings are the flags that describe an installation. Every command that
// talks to AWS takes all of them, so that one command line or environment
// file serves the daemon and the commands that inspect it.
type settings struct {
	Zone          []string      `required:"" placeholder:"ID|NAME" help:"A hosted zone that dnsd may read and write. Required; repeatable."`
	Queue         string        `placeholder:"URL" help:"The SQS queue that gets the events. Without one, dnsd only polls."`
	Owner         string        `default:"default" placeholder:"NAME" help:"Manage the groups whose dnsd:owner tag is this. The default also covers groups without the tag."`
	Interval      time.Duration `default:"10s" help:"How often all groups are listed."`
	AuditInterval time.Duration `default:"1m" help:"How often all addresses and zones are read afresh."`
	Adopt         []string      `placeholder:"NAME" help:"Take over the unmarked record at this name. Repeatable."`
	Hook          []string      `placeholder:"GLOB" help:"Also complete the lifecycle hooks that match. Repeatable."`

	Route53Role       string  `name:"route53-role" placeholder:"ARN" help:"A role to assume for zones in another account."`
	Route53ExternalID string  `name:"route53-external-id" placeholder:"ID" help:"The external id that the role requires."`
	Route53Rate       float64 `name:"route53-rate" default:"5" help:"This process's Route 53 requests a second; the burst is five times that."`

	MeltwaterTags bool `help:"Also read the asg:hostname_pattern tag of meltwater's module."`
	listenFlag
	logFlags
}

type listenFlag struct {
	Listen string `default:"127.0.0.1:9953" placeholder:"ADDR" help:"Where the daemon serves its status page, health and metrics. The default is ${default}."`
}

type jsonFlag struct {
	JSON bool `help:"Print JSON."`
}

// Validate makes every mistake in the flags a usage error.
func (s *settings) Validate() error {
	_, err := s.options()
	return err
}

func (s *settings) options() (reconcile.Options, error) {
	opts := reconcile.Options{
		Queue: strings.TrimSpace(s.Queue), Owner: s.Owner, Interval: s.Interval, AuditInterval: s.AuditInterval,
		Role: route53.Role{ARN: strings.TrimSpace(s.Route53Role), ExternalID: strings.TrimSpace(s.Route53ExternalID)},
		Rate: s.Route53Rate, Meltwater: s.MeltwaterTags, Hooks: words(s.Hook),
	}
	for _, zone := range words(s.Zone) {
		ref, err := parseZone(zone)
		if err != nil {
			return opts, fmt.Errorf("--zone: %w; give a hosted zone's id or name", err)
		}
		opts.Zones = append(opts.Zones, ref)
	}
	for _, name := range words(s.Adopt) {
		normal, err := rules.NormalizeName(name)
		if err != nil {
			return opts, fmt.Errorf("--adopt: %w; give one record's whole name", err)
		}
		opts.Adopt = append(opts.Adopt, normal)
	}
	for _, glob := range opts.Hooks {
		if _, err := path.Match(glob, ""); err != nil {
			return opts, fmt.Errorf("--hook: %q is not a pattern; write one such as 'lifecycle-*'", glob)
		}
	}
	queue, err := url.Parse(opts.Queue)
	switch {
	case len(opts.Zones) == 0:
		return opts, errors.New("--zone is required: give the id or name of each hosted zone that dnsd may write, or set DNSD_ZONE")
	case opts.Queue != "" && (err != nil || queue.Host == "" || !strings.HasPrefix(queue.Scheme, "http") || len(queue.Path) < 2):
		return opts, fmt.Errorf("--queue: %q is not a queue URL; aws sqs get-queue-url --queue-name NAME prints it", opts.Queue)
	case opts.Interval < time.Second || opts.AuditInterval < time.Second:
		return opts, errors.New("--interval and --audit-interval must be 1s or more")
	case !(opts.Rate >= 0.2 && opts.Rate <= 1000):
		return opts, errors.New("--route53-rate must be between 0.2 and 1000; an account has 10 requests a second in all")
	case opts.Role.ARN != "" && !arn.IsARN(opts.Role.ARN):
		return opts, fmt.Errorf("--route53-role: %q is not an ARN; write arn:aws:iam::ACCOUNT:role/NAME", opts.Role.ARN)
	case opts.Role.ARN == "" && opts.Role.ExternalID != "":
		return opts, errors.New("--route53-external-id has no effect without --route53-role; give both or neither")
	}
	return opts, cmp.Or(s.listenFlag.check(), s.logFlags.check())
}

func (f *listenFlag) check() error {
	f.Listen = strings.TrimSpace(f.Listen)
	_, port, err := net.SplitHostPort(f.Listen)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("--listen: %q is not an address and port; write one such as 127.0.0.1:9953", f.Listen)
	}
	return nil
}

// words splits the values of a repeatable flag at spaces; kong has split them at commas.
func words(values []string) []string { return strings.Fields(strings.Join(values, " ")) }

// parseZone tells an id from a name. A private zone's name need not have a dot,
// but unlike an id it is not typed in capitals, or as a z followed by digits.
func parseZone(text string) (route53.ZoneRef, error) {
	_, afterPrefix, prefixed := strings.Cut(strings.ToLower(text), "hostedzone/")
	if prefixed {
		text = afterPrefix
	}
	id, ok := rules.ZoneID(text)
	if ok && (prefixed || id == text || id[0] == 'Z' && strings.ContainsAny(id, "0123456789")) {
		return route53.ZoneRef{ID: id}, nil
	}
	name, err := rules.NormalizeName(text)
	return route53.ZoneRef{Name: name}, err
}

// decodeDuration reads durations the way that dnsd:ttl does: a bare number is seconds.
func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	var text string
	if err := ctx.Scan.PopValueInto("duration", &text); err != nil {
		return err
	}
	d, err := rules.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("%q is not a duration; write one such as 30s or 5m", text)
	}
	target.SetInt(int64(d))
	return nil
}
