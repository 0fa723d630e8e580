package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/smithy-go/middleware"
	"go.uber.org/zap"

	"dnsd/internal/function"
	"dnsd/internal/model"
)

// startedByLambda reports whether the process is to serve invocations. With
// arguments it is a command like any other, as in a function that runs dnsd status.
func startedByLambda() bool { return len(os.Args) == 1 && os.Getenv("AWS_LAMBDA_RUNTIME_API") != "" }

// serveLambda does not return. Its log has no queue, in which lines would be frozen.
func serveLambda() {
	ctx, f := newFunction(context.Background(), os.Stderr)
	lambda.StartWithOptions(f, lambda.WithContext(ctx))
}

// newFunction sets a function up from the environment, and returns it with the context for its invocations.
func newFunction(ctx context.Context, logTo io.Writer) (context.Context, *function.Function) {
	unusable := func(err error) (context.Context, *function.Function) {
		log := (&logFlags{LogLevel: "info"}).logger(logTo)
		log.Error("unusable settings", zap.Error(err))
		return ctx, function.Unusable(errors.New(model.Printable(err.Error())), log)
	}
	// Only this command's flags are worked out, which shortens a cold start.
	var cli struct {
		Run runCmd `cmd:""`
	}
	if _, err := newParser(&cli).Parse([]string{"run"}); err != nil {
		return unusable(errors.New(usageError(err)))
	}
	opts, _ := cli.Run.options() // parsing has checked them
	opts.Log = cli.Run.logger(logTo)
	ctx = middleware.SetLogger(ctx, newSDKLog(opts.Log))
	cfg, err := loadAWS(ctx)
	if err != nil {
		return unusable(err)
	}
	return ctx, function.New(cfg, opts)
}
