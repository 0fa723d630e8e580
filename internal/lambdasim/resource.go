package lambdasim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

// Request is CloudFormation's request to a custom resource.
type Request struct {
	RequestType        string
	LogicalID          string          `json:"LogicalResourceId"`
	PhysicalID         string          `json:"PhysicalResourceId,omitempty"`
	ResourceProperties json.RawMessage `json:",omitempty"`

	// Ask fills these in.
	ResponseURL string
	RequestID   string `json:"RequestId"`
	StackID     string `json:"StackId"`
}

// Answer is what a custom resource tells CloudFormation.
type Answer struct {
	Status, Reason string
	PhysicalID     string `json:"PhysicalResourceId"`
	LogicalID      string `json:"LogicalResourceId"`
	RequestID      string `json:"RequestId"`
	StackID        string `json:"StackId"`
}

// Bucket takes the answers of custom resources, as a handler at URL or as a transport in memory.
type Bucket struct {
	URL string
	// Refusals is how many more answers meet a server error.
	Refusals int

	mu      sync.Mutex
	asked   int
	answers map[string][]byte
}

func (b *Bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case err != nil || r.Method != http.MethodPut || r.Header.Get("Content-Type") != "":
		w.WriteHeader(http.StatusForbidden) // the signature does not match
	case b.Refusals > 0:
		b.Refusals--
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		b.answers[r.URL.Path] = body
	}
}

// RoundTrip serves a request with no socket.
func (b *Bucket) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	b.ServeHTTP(w, r)
	return w.Result(), nil
}

// Ask sends a request to a function. It fails if no answer comes that CloudFormation would accept.
func (b *Bucket) Ask(ctx context.Context, f *Function, request Request) (answer Answer, err error) {
	b.mu.Lock()
	if b.asked++; b.answers == nil {
		b.answers = map[string][]byte{}
	}
	request.RequestID, request.StackID = fmt.Sprint("request-", b.asked), "stack"
	b.mu.Unlock()
	request.ResponseURL = b.URL + "/" + request.RequestID + "?Signature=secret"
	payload, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	if _, err := f.Invoke(ctx, string(payload)); err != nil {
		return answer, err
	}
	b.mu.Lock()
	body := b.answers["/"+request.RequestID]
	b.mu.Unlock()
	switch err := json.Unmarshal(body, &answer); {
	case err != nil:
		return answer, errors.New("CloudFormation got no answer that it can read")
	case len(body) > 4096:
		return answer, fmt.Errorf("the answer has %d bytes", len(body))
	case answer.RequestID != request.RequestID || answer.StackID != request.StackID || answer.LogicalID != request.LogicalID:
		return answer, fmt.Errorf("the answer %+v is to another request", answer)
	case answer.PhysicalID == "" || request.RequestType == "Delete" && answer.PhysicalID != request.PhysicalID:
		return answer, fmt.Errorf("the answer has the physical id %q", answer.PhysicalID)
	case answer.Status != "SUCCESS" && (answer.Status != "FAILED" || answer.Reason == ""):
		return answer, fmt.Errorf("the answer has the status %q and the reason %q", answer.Status, answer.Reason)
	}
	return answer, nil
}
