// Command firstcontact tries dnsd on real AWS: its main story, and the assumptions
// that no source confirms. It is no part of the released binary.
package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"dnsd/internal/awsapi"
	"dnsd/internal/fleet"
	"dnsd/internal/route53"
	"dnsd/internal/rules"
)

type flags struct {
	Zone         string `required:"" placeholder:"ID" help:"A scratch hosted zone, public or private."`
	Subnet       string `required:"" placeholder:"ID" help:"A subnet for the instances. They need no route to anywhere."`
	InstanceType string `default:"t4g.nano" help:"The smallest that the region has."`
	Image        string `default:"/aws/service/ami-amazon-linux-latest/al2023-ami-minimal-kernel-default-arm64" help:"The SSM parameter that names an image for that type."`
}

func main() {
	var f flags
	kong.Parse(&f, kong.Name("firstcontact"), kong.Description("Tries dnsd on real AWS, after asking, and cleans up."))
	// Every later signal is caught too, so that none cuts the cleaning up short.
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE) //nolint:govet // it ends with the process
	cfg, err := config.LoadDefaultConfig(ctx)
	if err == nil {
		err = run(ctx, cfg, f, os.Stdin, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "firstcontact:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, cfg aws.Config, f flags, in io.Reader, out io.Writer) error {
	id, ok := rules.ZoneID(strings.TrimPrefix(strings.TrimSpace(f.Zone), "/hostedzone/"))
	switch {
	case !ok:
		return fmt.Errorf("--zone: %q is not a hosted zone's id; give one such as Z0123456789ABC", f.Zone)
	case cfg.Region == "":
		return errors.New("no AWS region is set; set AWS_REGION to the subnet's")
	}
	prepared := awsapi.Prepare(cfg, func(string, string, error) {})
	t := &trial{flags: f, cfg: cfg, prepared: prepared, out: out, fleet: fleet.New(prepared), dns: route53.New(prepared, route53.Role{}), budget: route53.NewBudget(2)}
	identity, err := t.fleet.Identity(ctx)
	if err == nil {
		t.zone, err = t.dns.Zone(ctx, route53.ZoneRef{ID: id}, t.budget.Pace)
	}
	if err != nil {
		return errors.New(awsapi.Explain(err))
	}
	t.name = "dnsd-trial-" + strings.ToLower(rand.Text()[:8])
	t.domain = t.name + "." + t.zone.Name

	fmt.Fprintf(out, `As %s, in %s, this makes:
  - the launch template and the Auto Scaling group %s
  - up to two %s instances in %s, for about ten minutes
  - records at and below %s
It then deletes them, also after Ctrl-C. The cost is about a cent.
Type yes to go on: `, identity.ARN, cfg.Region, t.name, f.InstanceType, f.Subnet, t.domain)
	if !consents(ctx, in) {
		return errors.New("nothing was made")
	}
	fmt.Fprintln(out)
	t.checkAssumptions(ctx)
	t.checkRouting(ctx)
	t.playStory(ctx)
	interrupted := ctx.Err() != nil
	t.cleanUp(context.WithoutCancel(ctx))
	switch {
	case t.failures > 0:
		return fmt.Errorf("%d of %d checks failed", t.failures, t.checks)
	case interrupted:
		return errors.New("interrupted; all that was made has been deleted")
	}
	fmt.Fprintf(out, "\nAll %d checks held.\n", t.checks)
	return nil
}

func consents(ctx context.Context, in io.Reader) bool {
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(in).ReadString('\n') // the end of the input is a no
		answer <- line
	}()
	select {
	case line := <-answer:
		return strings.EqualFold(strings.TrimSpace(line), "yes")
	case <-ctx.Done():
		return false
	}
}
