package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"dnsd/internal/terminal"
)

type logFlags struct {
	LogLevel  string `default:"info" placeholder:"LEVEL" help:"debug, info (the default), warn or error."`
	LogFormat string `placeholder:"FORMAT" help:"console or json. The default is console on a terminal, else json."`
}

func (f *logFlags) check() error {
	f.LogLevel, f.LogFormat = strings.ToLower(strings.TrimSpace(f.LogLevel)), strings.ToLower(strings.TrimSpace(f.LogFormat))
	if !slices.Contains([]string{"debug", "info", "warn", "warning", "error"}, f.LogLevel) {
		return fmt.Errorf("--log-level: %q is not a level; write debug, info, warn or error", f.LogLevel)
	}
	if !slices.Contains([]string{"", "console", "json"}, f.LogFormat) {
		return fmt.Errorf("--log-format: %q is not a format; write console or json", f.LogFormat)
	}
	return nil
}

func (f *logFlags) logger(w io.Writer) *zap.Logger {
	level, _ := zapcore.ParseLevel(f.LogLevel) // check has passed it
	config := zap.NewProductionEncoderConfig()
	config.TimeKey, config.EncodeTime = "time", zapcore.ISO8601TimeEncoder
	encoder := zapcore.NewJSONEncoder(config)
	if f.LogFormat == "console" || f.LogFormat == "" && terminal.Is(w) {
		encoder = zapcore.NewConsoleEncoder(config)
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(w)), level))
}

// daemonLogLimit is room for a line about every name of several full zones.
const daemonLogLimit = 8 << 20

// limitLog keeps a daemon whose log is not read from growing without end.
func (f *logFlags) limitLog(queue *logQueue) {
	// This line goes past the queue, which may be full again. As an error it
	// shows at every --log-level.
	log := f.logger(queue.stream)
	queue.dropAbove(daemonLogLimit, func(dropped int) { log.Error("log lines dropped", zap.Int("count", dropped)) })
}
