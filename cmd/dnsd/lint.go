package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"dnsd/internal/model"
	"dnsd/internal/templatelint"
	"dnsd/internal/terminal"
)

type lintCmd struct {
	Files []string `arg:"" name:"file" help:"CloudFormation templates, in YAML or JSON."`
	jsonFlag
}

func (*lintCmd) Help() string {
	return `It needs no credentials. Errors exit 1; notes do not.

Examples:

	dnsd lint stack.yaml
	dnsd lint --json cdk.out/*.template.json`
}

type fileFinding struct {
	File string `json:"file"`
	templatelint.Finding
}

func (l *lintCmd) Run(c console) error {
	all := []fileFinding{}
	failed := false
	for _, file := range l.Files {
		findings, err := lintFile(file)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err // the path is named below
		}
		if err != nil {
			fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(file+": "+err.Error()))
			failed = true
			continue
		}
		for _, f := range findings {
			all = append(all, fileFinding{file, f})
			failed = failed || f.Severity == templatelint.Error
		}
		if !l.JSON {
			printFindings(c.out, file, findings)
		}
	}
	if l.JSON {
		if err := terminal.JSON(c.out, all); err != nil {
			return err
		}
	}
	return failIf(failed)
}

func lintFile(path string) ([]templatelint.Finding, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	return templatelint.Lint(file)
}

func printFindings(out io.Writer, file string, findings []templatelint.Finding) {
	line := func(format string, args ...any) { fmt.Fprintln(out, model.Printable(fmt.Sprintf(format, args...))) }
	if len(findings) == 0 {
		line("%s: no findings", file)
	}
	for _, f := range findings {
		line("%s:%d: %s: %s [%s]", file, f.Line, f.Severity, f.Problem, f.Check)
		if f.When != "" {
			line("    when: %s", f.When)
		}
		line("    fix: %s", f.Fix)
	}
}
