package terminal

import (
	"fmt"
	"io"
	"strings"

	"dnsd/internal/model"
	"dnsd/internal/templatelint"
)

// Findings prints one template's findings, each beginning as editors expect.
func Findings(out io.Writer, file string, findings []templatelint.Finding) {
	if len(findings) == 0 {
		fmt.Fprintln(out, model.Printable(file+": no findings"))
	}
	for _, f := range findings {
		fmt.Fprintln(out, model.Printable(fmt.Sprintf("%s:%d: %s: %s [%s]", file, f.Line, f.Severity, f.Problem, f.Check)))
		for _, line := range details(f) {
			fmt.Fprintln(out, "    "+line)
		}
	}
}

func details(f templatelint.Finding) (lines []string) {
	for _, detail := range [][2]string{{"construct", f.Construct}, {"when", f.When}, {"fix", f.Fix}} {
		if detail[1] != "" {
			lines = append(lines, detail[0]+": "+model.Printable(detail[1]))
		}
	}
	return lines
}

var (
	escapeMessage  = strings.NewReplacer("%", "%25", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// Annotations prints one template's findings as workflow commands for GitHub Actions.
func Annotations(out io.Writer, file string, findings []templatelint.Finding) {
	for _, f := range findings {
		command := "notice"
		if f.Severity == templatelint.Error {
			command = "error"
		}
		message := strings.Join(append([]string{model.Printable(f.Problem)}, details(f)...), "\n")
		fmt.Fprintf(out, "::%s file=%s,line=%d,title=dnsd lint %s::%s\n", command, escapeProperty.Replace(model.Printable(file)), f.Line, f.Check, escapeMessage.Replace(message))
	}
}
