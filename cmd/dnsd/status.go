package main

import (
	"context"
	"fmt"
	"strings"

	"dnsd/internal/terminal"
	"dnsd/internal/view"
)

type statusCmd struct {
	settings `group:"settings"`
	Query    string `arg:"" optional:"" name:"name|group" help:"A name, a group, an instance id or an address, or part of one."`
	jsonFlag
}

func (*statusCmd) Help() string {
	return `It reads AWS itself, so it needs no running daemon, and writes nothing. It exits 1 if it shows a problem or an unserved name.

Examples:

	dnsd status --zone example.com
	dnsd status --zone example.com web.example.com
	dnsd status --zone example.com my-group --json`
}

func (s *statusCmd) Run(ctx context.Context, c console) error {
	engine, err := s.engine(ctx, c, quietly)
	if err != nil {
		return err
	}
	snapshot, err := survey(ctx, c, engine, view.DNSName(s.Query))
	if err != nil {
		return err
	}
	status, found := view.StatusOf(snapshot), true
	if strings.TrimSpace(s.Query) != "" {
		status, found = status.Select(s.Query)
	}
	switch printer := terminal.NewPrinter(c.out); {
	case s.JSON:
		if err := terminal.JSON(c.out, status); err != nil {
			return err
		}
	case found:
		printer.Status(status)
	default:
		problems, _ := status.FirstProblems()
		printer.Problems(problems)
	}
	if !found {
		return fmt.Errorf("owner %s has no name, group or member like %q in account %s, region %s; check the group's dnsd:name and dnsd:owner tags, and --zone",
			status.Owner, s.Query, status.Account, status.Region)
	}
	return failIf(status.Amiss())
}
