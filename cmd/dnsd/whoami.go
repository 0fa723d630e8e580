package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"

	"dnsd/internal/model"
	"dnsd/internal/terminal"
)

type whoamiCmd struct {
	settings `group:"settings"`
	Instance string        `placeholder:"ID" help:"The instance to ask about. The default is this one, from instance metadata."`
	Wait     time.Duration `placeholder:"5m" help:"Wait up to this long for the slot, and for the names to be written and in sync, which takes a minute."`
	jsonFlag
}

func (*whoamiCmd) Help() string {
	return `It only reads, and prints lines that a shell can eval: instance, group, slot, names and shared.

Examples:

	self=$(dnsd whoami --zone example.com --wait 5m) && eval "$self"
	dnsd whoami --zone example.com --instance i-0123456789abcdef0 --json`
}

func (w *whoamiCmd) Validate() error {
	if w.Instance = strings.ToLower(strings.TrimSpace(w.Instance)); w.Instance != "" && !model.IsInstanceID(w.Instance) {
		return fmt.Errorf("--instance: %q is not an instance id; write one such as i-0123456789abcdef0", w.Instance)
	}
	return w.settings.Validate()
}

func (w *whoamiCmd) Run(ctx context.Context, c console) error {
	engine, err := w.engine(ctx, c, quietly)
	if err != nil {
		return err
	}
	if w.Instance == "" {
		if w.Instance, err = ownInstanceID(ctx); err != nil {
			return errors.New("instance metadata does not say which instance this is; give --instance")
		}
	}
	self, err := engine.Identify(ctx, w.Instance, w.Wait)
	if err != nil {
		return err
	}
	if w.JSON {
		return terminal.JSON(c.out, self)
	}
	slot := ""
	if self.Slot != nil {
		slot = fmt.Sprint(*self.Slot)
	}
	// A boot script can eval these lines, whatever the group is called.
	for _, v := range [][2]string{
		{"instance", self.Instance}, {"group", self.Group}, {"slot", slot},
		{"names", strings.Join(self.Names, " ")}, {"shared", strings.Join(self.Shared, " ")},
	} {
		fmt.Fprintf(c.out, "%s=%s\n", v[0], shellQuote(model.Printable(v[1])))
	}
	return nil
}

func shellQuote(s string) string {
	if strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-/:") == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func ownInstanceID(ctx context.Context) (string, error) {
	cfg, err := loadAWS(ctx)
	if err != nil {
		return "", err
	}
	out, err := imds.NewFromConfig(cfg).GetMetadata(ctx, &imds.GetMetadataInput{Path: "instance-id"})
	if err != nil {
		return "", err
	}
	id, err := io.ReadAll(out.Content)
	return string(id), errors.Join(err, out.Content.Close())
}
