// Package terminal draws the commands' results as text. All of it passes
// through model.Printable, so that only this package can steer a terminal.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"dnsd/internal/model"
	"dnsd/internal/view"
)

// file is an *os.File, or a Progress that stands in front of one.
type file interface{ Fd() uintptr }

// Is reports whether a stream is a terminal.
func Is(w io.Writer) bool {
	f, ok := w.(file)
	return ok && term.IsTerminal(int(f.Fd()))
}

func takesEscapes(w io.Writer) bool { return Is(w) && os.Getenv("TERM") != "dumb" }

// style is a parameter of the terminal's "select graphic rendition".
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
)

// span is text in one style.
type span struct {
	style style
	text  string
}

// Printer writes to one stream, in colour if that is a terminal.
type Printer struct {
	out    io.Writer
	colour bool
}

// NewPrinter returns a Printer that honours NO_COLOR.
func NewPrinter(out io.Writer) Printer {
	return Printer{out, takesEscapes(out) && os.Getenv("NO_COLOR") == ""}
}

func (p Printer) line(spans ...span) {
	var b strings.Builder
	for _, s := range spans {
		if text := model.Printable(s.text); p.colour && s.style != plain && text != "" {
			b.WriteString("\x1b[" + string(s.style) + "m" + text + "\x1b[0m")
		} else {
			b.WriteString(text)
		}
	}
	fmt.Fprintln(p.out, strings.TrimRight(b.String(), " "))
}

func (p Printer) text(s style, text string) { p.line(span{s, text}) }

// table prints rows in columns. A row's last cell widens no column, so a short
// row can hold a long note. Unlike text/tabwriter it does not count colours.
func (p Printer) table(indent string, rows [][]span) {
	var widths []int
	width := func(s span) int { return utf8.RuneCountInString(model.Printable(s.text)) }
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		spans := []span{{text: indent}}
		for i, cell := range row {
			if spans = append(spans, cell); i < len(row)-1 && widths[i] > 0 {
				spans = append(spans, span{text: strings.Repeat(" ", widths[i]-width(cell)+2)})
			}
		}
		p.line(spans...)
	}
}

func headings(titles ...string) []span {
	row := make([]span, len(titles))
	for i, title := range titles {
		row[i] = span{faint, title}
	}
	return row
}

func (p Printer) scope(s view.Scope) {
	p.text(plain, fmt.Sprintf("Account %s, region %s, owner %s", s.Account, s.Region, s.Owner))
}

// Problems prints each problem with its remedy, and a blank line after them.
func (p Printer) Problems(problems []model.Problem) {
	for _, problem := range problems {
		p.line(span{red, "problem: "}, span{bold, problem.Subject()}, span{text: ": " + problem.Detail})
		p.text(plain, "    fix: "+problem.Remedy)
	}
	if len(problems) > 0 {
		p.line()
	}
}
