package main

import (
	"fmt"
	"runtime"
)

// version is set by the Makefile.
var version = "devel"

type versionCmd struct{}

func (versionCmd) Run(c console) error {
	_, err := fmt.Fprintf(c.out, "dnsd %s %s %s/%s\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}
