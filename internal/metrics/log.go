package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// WatchLog adds the count of log lines that were lost. It is called once.
func (s *Set) WatchLog(dropped func() int) {
	promauto.With(s.Registry).NewCounterFunc(prometheus.CounterOpts{
		Name: "dnsd_dropped_log_lines_total", Help: "Log lines lost because standard error was not read or could not be written.",
	}, func() float64 { return float64(dropped()) })
}
