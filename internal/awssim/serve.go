package awssim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The services' signing names.
const (
	serviceRoute53     = "route53"
	serviceAutoScaling = "autoscaling"
	serviceEC2         = "ec2"
	serviceSQS         = "sqs"
	serviceSTS         = "sts"
)

var errDropped = errors.New("awssim: connection reset")

// request is a decoded call.
type request struct {
	Call
	operation string // the API's name for the action
	text      string // all that tells it from another request
	region    string
	role      string // ARN of the assumed role, if any
	expires   time.Time
	params    url.Values
	malformed *apiError
	fault     Fault
	fleet     *fleet // the one that the caller's account and region have

	changeID string
	batch    changeBatch
	overlaps bool // another write to the zone was under way on arrival
	sqs      sqsInput
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// ServeHTTP answers one request of an SDK client.
func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rep, err := s.serve(r)
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to break the connection
	}
	for key, values := range rep.header {
		w.Header()[key] = values
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(rep.body)))
	w.WriteHeader(rep.status)
	_, _ = w.Write(rep.body) // the client may have left
}

// RoundTrip answers one request in the caller's goroutine, with no socket.
func (s *Sim) RoundTrip(r *http.Request) (*http.Response, error) {
	rep, err := s.serve(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: rep.status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: rep.header, Request: r,
		ContentLength: int64(len(rep.body)), Body: io.NopCloser(bytes.NewReader(rep.body)),
	}, nil
}

// serve returns an error where the client gets no reply at all.
func (s *Sim) serve(r *http.Request) (reply, error) {
	ctx := r.Context()
	req, err := decode(r)
	if err != nil {
		return reply{}, err
	}
	s.stagger(req)
	defer s.stagger(req)
	s.mu.Lock()
	s.calls[req.Action]++
	intercept := s.intercept
	skew := s.skew
	s.mu.Unlock()
	req.malformed = cmp.Or(req.malformed, checkSigningTime(r, req.Service, time.Now().Add(skew)))
	var fault Fault
	if intercept != nil {
		fault = intercept(req.Call)
	}
	req.fault = fault

	if err := s.sleep(ctx, fault.DelayBefore, nil); err != nil {
		return reply{}, err
	}
	if fault.Hang {
		return reply{}, s.sleep(ctx, Forever, nil)
	}
	if fault.Disconnect {
		return reply{}, errDropped
	}

	body, err := s.process(ctx, req)
	rep := reply{status: http.StatusOK, header: contentType(req.Service), body: body}
	if refusal, ok := errors.AsType[*apiError](err); ok {
		if refusal.throttle {
			s.mu.Lock()
			s.throttles[req.Action]++
			s.mu.Unlock()
		}
		rep = refusal.reply(req.Service)
	} else if err != nil {
		return reply{}, err
	}

	if err := s.sleep(ctx, fault.DelayAfter, nil); err != nil {
		return reply{}, err
	}
	if fault.LoseReply {
		return reply{}, errDropped
	}
	rep.header.Set("Date", time.Now().Add(skew).UTC().Format(http.TimeFormat))
	return rep, nil
}

// process lets the latency pass and then carries out or refuses the request.
func (s *Sim) process(ctx context.Context, req *request) ([]byte, error) {
	refusal, fault := req.malformed, req.fault
	switch {
	case fault.Throttle:
		refusal = throttled(req.Service)
	case fault.Code != "":
		refusal = &apiError{status: cmp.Or(fault.Status, 400), code: fault.Code, message: cmp.Or(fault.Message, "Simulated failure")}
	case req.role != "" && time.Now().After(req.expires):
		refusal = failure(403, "ExpiredToken", "The security token included in the request is expired")
	}
	if refusal == nil && req.operation == "ChangeResourceRecordSets" && s.cfg.Latency > 0 {
		defer s.occupyZone(req)()
	}
	if err := s.sleep(ctx, s.cfg.Latency, nil); err != nil {
		return nil, err
	}
	if refusal != nil {
		return nil, refusal
	}
	if req.Service == serviceSQS {
		return s.serveSQS(ctx, req)
	}

	s.lock()
	defer s.unlock()
	req.fleet = &s.fleet
	if req.region != s.cfg.Region && !s.regions[req.region] || s.accountOf(req.Caller) != s.cfg.Account {
		req.fleet = &fleet{}
	}
	var doc document
	var err error
	doc.open(req.operation + "Response")
	switch req.Service {
	case serviceRoute53:
		err = s.serveRoute53(req, &doc)
	case serviceEC2:
		err = s.serveEC2(req, &doc)
	case serviceAutoScaling:
		doc.open(req.operation + "Result")
		err = s.serveAutoScaling(req, &doc)
	case serviceSTS:
		doc.open(req.operation + "Result")
		err = s.serveSTS(req, &doc)
	}
	return doc.finish(), err
}

// sleep waits for d to pass or for wake, and fails if the call is over.
func (s *Sim) sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) error {
	if sleep, ok := ctx.Value(sleeperKey{}).(Sleeper); ok && d > 0 && wake == nil {
		return sleep(d)
	}
	if d > 0 {
		t := time.NewTimer(d)
		defer t.Stop()
		select {
		case <-t.C:
		case <-wake:
		case <-ctx.Done():
		case <-s.done:
		}
	}
	select {
	case <-s.done:
		return errDropped
	default:
		return ctx.Err()
	}
}

func decode(r *http.Request) (*request, error) {
	var body []byte
	if r.Body != nil {
		var err error
		body, err = io.ReadAll(r.Body)
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return nil, err
		}
	}
	req := &request{}
	// Credential=<key>/<date>/<region>/<service>/aws4_request, SignedHeaders=...
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope, _, _ = strings.Cut(scope, "/aws4_request")
	if parts := strings.Split(scope, "/"); len(parts) >= 4 {
		n := len(parts)
		req.Caller, req.region, req.Service = strings.Join(parts[:n-3], "/"), parts[n-2], parts[n-1]
	}
	req.text = req.Caller + r.URL.RequestURI() + string(body)
	req.role, req.expires = parseSessionToken(r.Header.Get("X-Amz-Security-Token"))

	switch req.Service {
	case serviceRoute53:
		req.decodeRoute53(r, body)
	case serviceSQS:
		req.decodeSQS(r, body)
	case serviceAutoScaling, serviceEC2, serviceSTS:
		var err error
		if req.params, err = url.ParseQuery(string(body)); err != nil {
			req.malformed = failure(400, "MalformedQueryString", "%v", err)
		}
		req.operation = req.params.Get("Action")
		req.Group = req.params.Get("AutoScalingGroupName")
		req.LaterPage = req.params.Get("NextToken") != ""
	default:
		req.malformed = failure(403, "MissingAuthenticationToken", "The request is not signed for a simulated service")
	}
	// A size that is no number is refused later, by the operation.
	req.PageSize, _ = strconv.Atoi(cmp.Or(req.params.Get("MaxRecords"), req.params.Get("MaxResults"), req.params.Get("maxitems")))
	// IAM has no name of its own for the batch form.
	req.Action = req.Service + ":" + strings.TrimSuffix(req.operation, "Batch")
	return req, nil
}
