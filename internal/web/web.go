// Package web serves a daemon's health, metrics and status page.
package web

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"dnsd/internal/reconcile"
)

// Handler answers for one engine. Nothing that it serves changes anything.
func Handler(engine *reconcile.Engine) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(engine, reconcile.Health.Alive, "the loop has stopped turning"))
	mux.Handle("GET /readyz", probe(engine, reconcile.Health.Ready, "no pass has succeeded lately"))
	mux.Handle("GET /metrics", promhttp.HandlerFor(engine.Metrics().Registry, promhttp.HandlerOpts{}))
	return mux
}

func probe(engine *reconcile.Engine, passes func(reconcile.Health, time.Time) bool, failure string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if passes(engine.Health(), time.Now()) {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, failure, http.StatusServiceUnavailable)
		}
	}
}
