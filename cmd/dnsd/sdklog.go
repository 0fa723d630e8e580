package main

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go/logging"
	"go.uber.org/zap"

	"dnsd/internal/model"
)

// sdkLog passes the AWS SDK's warnings to dnsd's log. They are the only place
// where the cause of a failed refresh of credentials shows.
type sdkLog struct {
	log *zap.Logger

	mu     sync.Mutex
	logged map[string]time.Time // by format, of which the SDK has a handful
}

func newSDKLog(log *zap.Logger) *sdkLog { return &sdkLog{log: log, logged: map[string]time.Time{}} }

// Logf logs each kind of warning at most once a minute, as some come with every call.
func (l *sdkLog) Logf(class logging.Classification, format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if class != logging.Warn || time.Since(l.logged[format]) < time.Minute {
		return
	}
	l.logged[format] = time.Now()
	// The SDK quotes what a credential_process printed if it cannot parse it, keys included.
	detail, _, quoted := strings.Cut(fmt.Sprintf(format, args...), "process output: ")
	if quoted {
		detail += "process output"
	}
	l.log.Warn("AWS SDK warning", zap.String("detail", model.Shorten(detail, 1000)))
}
