package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// healthCmd is the health check for a container that has no shell.
type healthCmd struct {
	listenFlag
}

func (*healthCmd) Help() string {
	return `It exits 0 during an AWS outage too, which a restart would not cure.

Examples:

	dnsd health
	dnsd health --listen 127.0.0.1:8080`
}

func (h *healthCmd) Validate() error { return h.check() }

func (h *healthCmd) Run(ctx context.Context, c console) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+h.Listen+"/healthz", http.NoBody)
	if err != nil {
		return err
	}
	// A transport of its own, as the default one would follow HTTP_PROXY.
	client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return fmt.Errorf("no daemon answers at %s; give the address that dnsd run has as --listen", h.Listen)
	}
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the daemon at %s answers %s; restart it", h.Listen, response.Status)
	} else {
		fmt.Fprintln(c.out, "ok")
	}
	return errors.Join(err, response.Body.Close())
}
