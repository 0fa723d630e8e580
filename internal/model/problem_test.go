package model

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"bücher <b>":       "bücher <b>",
		"a\x1b[2J\r\nb":    `a\x1b[2J\r\nb`,
		"\u202eevil\u009b": `\u202eevil\u009b`,
		"cut\xff":          `cut\ufffd`,
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %s, want %s", text, got, want)
		}
	}
}
