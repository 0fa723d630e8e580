package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

// JSON prints a result on one line. Some terminals obey the controls above
// U+001F that JSON lets through, so those are escaped too.
func JSON(out io.Writer, result any) error {
	encoded, err := json.Marshal(result)
	if err != nil {
		return err
	}
	var line strings.Builder
	for _, r := range string(encoded) {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(out, line.String())
	return err
}
