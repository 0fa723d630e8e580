package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/term"

	"dnsd/internal/awsapi"
	"dnsd/internal/core"
	"dnsd/internal/fleet"
	"dnsd/internal/hooks"
	"dnsd/internal/model"
	"dnsd/internal/reconcile"
	"dnsd/internal/rules"
	"dnsd/internal/terminal"
	"dnsd/internal/view"
)

type purgeCmd struct {
	settings `group:"settings"`
	// A variable left in a shell or an environment file must not answer the question.
	Yes bool `short:"y" env:"-" help:"Remove without asking."`
}

func (*purgeCmd) Help() string {
	return `It shows the records, and the drain hooks that dnsd made, and asks first. Other records and hooks stay. Stop the daemon beforehand, or it puts back what the groups still ask for.

Examples:

	dnsd purge --zone example.com
	dnsd purge --zone Z0123456789 --owner staging --yes`
}

func (p *purgeCmd) Run(ctx context.Context, c console) error {
	opts, err := p.options()
	if err != nil {
		return err
	}
	cfg, err := loadAWS(ctx)
	if err != nil {
		return err
	}
	removed := writtenNames{}
	opts.Log, opts.Purge, opts.OnWrite, opts.Adopt = p.logger(c.err), true, removed.add, nil
	engine := reconcile.New(cfg, opts)
	snapshot, err := survey(ctx, c, engine, "")
	if err != nil {
		return err
	}
	terminal.NewPrinter(c.out).Plan(view.PlanOf(snapshot))
	if snapshot.Strangers > 0 {
		fmt.Fprintf(c.out, "Left alone: %s with another owner's marker. To remove those, run purge in that owner's account and region, with its --owner.\n",
			model.Count(snapshot.Strangers, "name"))
	}
	client := fleet.New(awsapi.Prepare(cfg, func(string, string, error) {}))
	groups, err := client.Groups().All(ctx)
	warn := func(text string) { fmt.Fprintln(c.err, "warning:", model.Printable(text)) }
	if err != nil {
		warn("the groups cannot be listed (" + awsapi.Explain(err) + "). Their hooks stay, and if any still asks for names, a running dnsd will put them back.")
	}
	hooked, err := groupsWithMadeHook(ctx, client, groups, snapshot.Owner.Name)
	if err != nil {
		warn("not all hooks can be listed (" + awsapi.Explain(err) + "). Those that are not shown stay.")
	}
	for _, group := range hooked {
		fmt.Fprintf(c.out, "To remove: the hook %s of group %s\n", hooks.DrainName, model.Printable(group))
	}
	if len(snapshot.Pending) == 0 && len(hooked) == 0 {
		return failIf(len(snapshot.Problems) > 0)
	}
	if warning := comebackWarning(groups, opts, snapshot); warning != "" {
		warn(warning)
	}
	if !p.Yes {
		if err := confirm(ctx, c); err != nil {
			return err
		}
	}
	allGone := removeDrainHooks(ctx, c, client, hooked)
	if err := removed.sync(ctx, c, engine, 0, "removed"); err != nil {
		return err
	}
	return failIf(!allGone)
}

// comebackWarning says whether a running daemon would write to the zones again.
func comebackWarning(groups []model.Group, opts reconcile.Options, snapshot core.Snapshot) string {
	var asking []string
	for _, g := range groups {
		config := rules.Parse(g.Name, g.Tags, rules.Options{Meltwater: opts.Meltwater})
		reachesZones := func(r rules.Rule) bool {
			return r.PTR || slices.ContainsFunc(r.Templates, func(t rules.Template) bool {
				domain, _ := t.Bind(g.Name, snapshot.Owner.Region).Domain() // an unusable one is in no zone
				_, err := r.Zone.Among(snapshot.Zones).For(domain)
				return err == nil
			})
		}
		if config.Owner == snapshot.Owner.Name && !config.Paused && !g.Deleting && slices.ContainsFunc(config.Rules, reachesZones) {
			asking = append(asking, g.Name)
		}
	}
	if len(asking) == 0 {
		return ""
	}
	slices.Sort(asking)
	return "a running dnsd will put back the names that these groups still ask for: " + model.Abridge(asking, 5) + ". Stop it first, or remove their tags."
}

// confirm returns nil only if a person at a terminal answers yes.
func confirm(ctx context.Context, c console) error {
	if !term.IsTerminal(int(c.in.Fd())) {
		fmt.Fprintln(c.err, "dnsd: nothing was removed, as there is no terminal to ask on; give --yes to remove what is shown")
		return exitUsage
	}
	fmt.Fprint(c.err, "Remove these records? Type yes: ")
	// Ctrl-C does not end a read. The buffer lets the reader finish unheard.
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(c.in).ReadString('\n') // the end of input is a no
		answers <- answer
	}()
	var answer string
	select {
	case <-ctx.Done():
	case answer = <-answers:
	}
	if !strings.HasSuffix(answer, "\n") {
		fmt.Fprintln(c.err)
	}
	if !strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return errors.New("nothing was removed")
	}
	return nil
}
