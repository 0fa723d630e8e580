package web

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"dnsd/internal/core"
	"dnsd/internal/model"
	"dnsd/internal/view"
)

//go:embed page.html style.css live.js
var files embed.FS

const (
	// A snapshot is taken on the loop. It is kept for shortestReuse, or for
	// reuseFactor times as long as it took, which bounds the loop's share.
	shortestReuse = time.Second
	reuseFactor   = 20
	longestQuery  = 400 // more than any name, group or tag
	recentChanges = 20
	shownZones    = 4
)

// page is the status page.
type page struct {
	snapshot func(context.Context) (core.Snapshot, error)
	layout   func() *template.Template
	// turn admits one request at a time, so that page loads get one core at most.
	turn chan struct{}
	// latest is nil once it is too old, so that an idle daemon does not hold it.
	latest atomic.Pointer[core.Snapshot]
}

func newPage(snapshot func(context.Context) (core.Snapshot, error)) *page {
	return &page{snapshot: snapshot, layout: sync.OnceValue(parseLayout), turn: make(chan struct{}, 1)}
}

func parseLayout() *template.Template {
	return template.Must(template.New("page.html").Funcs(template.FuncMap{
		"text":  model.Printable,
		"join":  strings.Join,
		"split": strings.Split,
		"rows":  view.ChangeRows,
		"clock": func(t time.Time) string { return t.UTC().Format(time.DateTime) },
	}).ParseFS(files, "page.html"))
}

// content is what the layout is filled with.
type content struct {
	view.Status
	Verdict                      view.Verdict
	Overall, ZoneNames           string
	Query                        string
	LongestQuery                 int
	Found, TooLong               bool
	Taken, LastPass, RecentSince time.Time
	Cards                        []view.Section
	Shown                        []model.Problem
	MoreProblems, MoreChanges    int
}

func (p *page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	query := strings.TrimSpace(r.URL.Query().Get("q"))
	body, err := p.render(r.Context(), query)
	if err != nil {
		http.Error(w, "the page cannot be made: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(body) // the client may have left
}

// render returns the whole page, so that a slow client does not hold the turn.
func (p *page) render(ctx context.Context, query string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	snapshot := p.latest.Load()
	if snapshot == nil {
		began := time.Now()
		fresh, err := p.snapshot(ctx)
		if err != nil {
			return nil, err
		}
		snapshot = &fresh
		p.latest.Store(snapshot)
		time.AfterFunc(max(shortestReuse, reuseFactor*time.Since(began)), func() { p.latest.Store(nil) })
	}
	var body bytes.Buffer
	err := p.layout().Execute(&body, contentOf(snapshot, query))
	return body.Bytes(), err
}

func contentOf(snapshot *core.Snapshot, query string) content {
	c := content{
		Status: view.StatusOf(*snapshot), Verdict: view.VerdictOf(*snapshot), Taken: snapshot.Taken, LastPass: snapshot.LastPass, RecentSince: snapshot.RecentSince,
		Query: model.Shorten(query, longestQuery), LongestQuery: longestQuery, TooLong: utf8.RuneCountInString(query) > longestQuery,
	}
	c.Overall = c.Total()
	if query != "" && !c.TooLong {
		c.Status, c.Found = c.Select(query)
	} else if len(c.Recent) > recentChanges {
		c.Recent, c.MoreChanges = c.Recent[:recentChanges], len(c.Recent)-recentChanges
	}
	var zones []string
	for _, zone := range c.Zones {
		zones = append(zones, zone.String())
	}
	c.ZoneNames, c.Cards = model.Abridge(zones, shownZones), c.SteadySections()
	c.Shown, c.MoreProblems = c.FirstProblems()
	return c
}
