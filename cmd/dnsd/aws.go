package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/middleware"
	"go.uber.org/zap"

	"dnsd/internal/awsapi"
	"dnsd/internal/core"
	"dnsd/internal/reconcile"
)

// loadAWS follows the SDK's usual chain, and makes sure that it leads somewhere.
// The SDK's warnings go to the context's logger, which dispatch has set.
func loadAWS(ctx context.Context) (aws.Config, error) {
	ctx, cancel := context.WithTimeout(ctx, awsapi.Deadline)
	defer cancel()
	withLog := config.WithLogger(middleware.GetLogger(ctx))
	cfg, err := config.LoadDefaultConfig(ctx, withLog)
	if err != nil {
		return cfg, fmt.Errorf("the AWS configuration cannot be read: %w", err)
	}
	if cfg.Region == "" {
		// Credentials from a role or web identity need the region too, so start over.
		if cfg, err = config.LoadDefaultConfig(ctx, withLog, config.WithEC2IMDSRegion()); err != nil || cfg.Region == "" {
			return cfg, errors.New("no AWS region is set; set AWS_REGION to the region of the groups")
		}
	}
	_, err = cfg.Credentials.Retrieve(ctx)
	switch action, status := awsapi.Action(err), awsapi.Status(err); {
	case err == nil:
	case action == "" || action == "ec2imds:GetMetadata" || action == "ec2imds:getToken":
		return cfg, errors.New("no AWS credentials were found; set AWS_PROFILE or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the host a role")
	case status >= 400 && status < 500 && !awsapi.Throttled(err):
		return cfg, fmt.Errorf("the AWS credentials cannot be had: %s", awsapi.Explain(err))
	}
	// A source of credentials that is only out of reach is an outage like any other.
	return cfg, nil
}

// engine returns an engine for the settings, as adjusted for one command.
func (s *settings) engine(ctx context.Context, c console, adjust func(*reconcile.Options)) (*reconcile.Engine, error) {
	opts, err := s.options()
	if err != nil {
		return nil, err
	}
	cfg, err := loadAWS(ctx)
	if err != nil {
		return nil, err
	}
	opts.Log = s.logger(c.err)
	adjust(&opts)
	return reconcile.New(cfg, opts), nil
}

// quietly suits a command that only reads: its result says all there is to say.
func quietly(opts *reconcile.Options) {
	if opts.Log.Level() == zap.InfoLevel {
		opts.Log = opts.Log.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}
}

// survey runs the engine's pass without its writes.
func survey(ctx context.Context, c console, engine *reconcile.Engine, name string) (core.Snapshot, error) {
	defer c.err.Show(func() string { return "Reading the fleet and the zones" })()
	return engine.SurveyName(ctx, name)
}
