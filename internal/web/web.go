// Package web serves a daemon's health, metrics and status page.
package web

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"dnsd/internal/reconcile"
)

// The page loads only its own style sheet and script, and asks only for itself.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Handler answers for one engine, on a listener with the given address. Nothing
// that it serves changes anything.
func Handler(engine *reconcile.Engine, bound net.Addr) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", probe(engine, reconcile.Health.Alive, "the loop has stopped turning"))
	mux.Handle("GET /readyz", probe(engine, reconcile.Health.Ready, "no pass has succeeded lately"))
	mux.Handle("GET /metrics", promhttp.HandlerFor(engine.Metrics().Registry, promhttp.HandlerOpts{}))
	loopbackOnly := isLoopback(bound.String())
	mux.Handle("GET /{$}", guarded(loopbackOnly, newPage(engine.Snapshot)))
	mux.Handle("GET /style.css", guarded(loopbackOnly, http.FileServerFS(files)))
	mux.Handle("GET /live.js", guarded(loopbackOnly, http.FileServerFS(files)))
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

// guarded keeps private addresses from other sites. One that points its own
// name at 127.0.0.1 can reach a loopback listener through a visitor's browser,
// but cannot hide that name.
func guarded(loopbackOnly bool, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		if loopbackOnly && !isLoopback(r.Host) {
			http.Error(w, "dnsd listens on loopback, so ask for this page as localhost or 127.0.0.1, or change --listen", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}
}

// isLoopback judges a host, with or without a port, and resolves nothing.
func isLoopback(host string) bool {
	host = strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || host == "localhost" || strings.HasSuffix(host, ".localhost")
}
