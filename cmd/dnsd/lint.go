package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dnsd/internal/model"
	"dnsd/internal/templatelint"
	"dnsd/internal/templatelint/cfn"
	"dnsd/internal/terminal"
)

type lintCmd struct {
	Paths  []string `arg:"" name:"path" help:"CloudFormation templates in YAML or JSON, folders of them, or - for standard input."`
	Format string   `enum:"text,json,github" default:"text" env:"-" help:"text, json, or github for annotations in GitHub Actions."`
	jsonFlag
}

func (*lintCmd) Help() string {
	return `It needs no credentials. Errors exit 1; notes do not.

Examples:

	dnsd lint stack.yaml
	dnsd lint --format github cdk.out
	dnsd lint --json -`
}

const standardInput = "-"

// lintedFile is one file and what came of it.
type lintedFile struct {
	path string
	// folder is the argument under which it was found, unless it was named.
	folder   string
	findings []templatelint.Finding
	err      error
}

type fileFinding struct {
	File string `json:"file"`
	templatelint.Finding
}

func (l *lintCmd) Run(c console) error {
	if l.JSON && l.Format == "github" {
		return badUsage("give either --json or --format github")
	} else if l.JSON {
		l.Format = "json"
	}
	all, failed := []fileFinding{}, false
	checked, found := map[string]int{}, map[string]int{}
	for _, file := range lintAll(l.Paths, c.in) {
		if file.err != nil {
			l.printFailure(c, file)
			failed = true
			continue
		}
		checked[file.folder]++
		found[file.folder] += len(file.findings)
		for _, f := range file.findings {
			all = append(all, fileFinding{file.path, f})
			failed = failed || f.Severity == templatelint.Error
		}
		if l.Format == "github" {
			terminal.Annotations(c.out, file.path, file.findings)
		} else if l.Format == "text" && (len(file.findings) > 0 || file.folder == "") {
			terminal.Findings(c.out, file.path, file.findings)
		}
	}
	if l.Format == "json" {
		return errors.Join(terminal.JSON(c.out, all), failIf(failed))
	}
	for _, path := range l.Paths {
		if checked[path] > 0 && path != "" && l.Format == "text" {
			fmt.Fprintf(c.out, "%s: %s in %s\n", model.Printable(path), model.Count(found[path], "finding"), model.Count(checked[path], "template"))
			delete(checked, path)
		}
	}
	return failIf(failed)
}

func (l *lintCmd) printFailure(c console, file *lintedFile) {
	if pathErr, ok := errors.AsType[*fs.PathError](file.err); ok {
		file.err = pathErr.Err // the path is named below
	}
	fmt.Fprintf(c.err, "dnsd: %s\n", model.Printable(file.path+": "+file.err.Error()))
	if l.Format == "github" {
		terminal.Annotations(c.out, file.path, []templatelint.Finding{{Line: 1, Severity: templatelint.Error, Check: "input", Problem: file.err.Error()}})
	}
}

// lintAll lints the files that are named, and the templates in the folders that are, each once.
func lintAll(paths []string, in io.Reader) (files []*lintedFile) {
	seen, beneath := map[string]*lintedFile{}, map[string][]*lintedFile{}
	var work errgroup.Group
	work.SetLimit(runtime.GOMAXPROCS(0))
	for _, path := range paths {
		for _, file := range filesAt(path) {
			clean := filepath.Clean(file.path)
			if seen[clean] == nil {
				seen[clean], files = file, append(files, file)
				work.Go(func() error { file.lint(in); return nil })
			}
			beneath[file.folder] = append(beneath[file.folder], seen[clean])
		}
	}
	_ = work.Wait() // each file has its own error
	isTemplate := func(file *lintedFile) bool { return !errors.Is(file.err, cfn.ErrNotTemplate) }
	files = slices.DeleteFunc(files, func(file *lintedFile) bool { return file.folder != "" && !isTemplate(file) })
	for _, path := range paths {
		// A check that silently looks at nothing would pass for ever.
		if found := beneath[path]; len(found) > 0 && path != "" && !slices.ContainsFunc(found, isTemplate) {
			files = append(files, &lintedFile{path: path, err: errNoTemplates})
		}
	}
	return files
}

var errNoTemplates = errors.New("no CloudFormation template is in this folder; for CDK, run cdk synth first")

// filesAt returns a file, or those beneath a folder that may be templates.
func filesAt(path string) (files []*lintedFile) {
	if info, err := os.Stat(path); path == standardInput || err != nil || !info.IsDir() {
		return []*lintedFile{{path: path}}
	}
	// The separator makes it follow a link to a folder.
	root := path + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(found string, entry fs.DirEntry, err error) error { // errors go into files
		switch {
		case err != nil:
			files = append(files, &lintedFile{path: found, folder: path, err: err})
		case entry.IsDir() && found != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case slices.Contains([]string{".yaml", ".yml", ".json", ".template", ".cfn"}, strings.ToLower(filepath.Ext(found))):
			if info, err := os.Stat(found); err == nil && info.Mode().IsRegular() {
				files = append(files, &lintedFile{path: found, folder: path})
			}
		}
		return nil
	})
	if len(files) == 0 {
		return []*lintedFile{{path: path, err: errNoTemplates}}
	}
	return files
}

func (f *lintedFile) lint(in io.Reader) {
	if f.err == nil && f.path != standardInput {
		var file *os.File
		if file, f.err = os.Open(f.path); f.err == nil {
			defer func() { _ = file.Close() }() // only read
			in = file
		}
	}
	if f.err == nil {
		f.findings, f.err = templatelint.Lint(in)
	}
}
