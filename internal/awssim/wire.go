package awssim

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

const timeFormat = "2006-01-02T15:04:05.000Z"

// document writes an XML reply without reflection.
type document struct {
	buf      bytes.Buffer
	elements []string // those still open
}

func (d *document) tag(start, name string) {
	d.buf.WriteString(start)
	d.buf.WriteString(name)
	d.buf.WriteByte('>')
}

// open begins elements, each inside the one before.
func (d *document) open(names ...string) {
	for _, name := range names {
		d.tag("<", name)
		d.elements = append(d.elements, name)
	}
}

// end closes the n innermost elements.
func (d *document) end(n int) {
	for range n {
		last := len(d.elements) - 1
		d.tag("</", d.elements[last])
		d.elements = d.elements[:last]
	}
}

func (d *document) finish() []byte {
	d.end(len(d.elements))
	return d.buf.Bytes()
}

// text writes an element, unless it would be empty.
func (d *document) text(name, value string) {
	if value != "" {
		d.always(name, value)
	}
}

func (d *document) always(name, value string) {
	d.tag("<", name)
	if needsEscape(value) {
		_ = xml.EscapeText(&d.buf, []byte(value)) // a Buffer does not fail
	} else {
		d.buf.WriteString(value)
	}
	d.tag("</", name)
}

func needsEscape(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '<' || c == '>' || c == '&' {
			return true
		}
	}
	return false
}

func (d *document) number(name string, n int)     { d.text(name, strconv.Itoa(n)) }
func (d *document) flag(name string, b bool)      { d.text(name, strconv.FormatBool(b)) }
func (d *document) time(name string, t time.Time) { d.text(name, t.UTC().Format(timeFormat)) }

// toJSON encodes the simulator's own types, all of which can be encoded.
func toJSON[T any](v T) []byte {
	b, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return b
}

// apiError is a refusal that the client receives as an AWS error.
type apiError struct {
	status   int
	code     string
	message  string
	messages []string // the second form of InvalidChangeBatch
	throttle bool
}

func (e *apiError) Error() string { return e.code + ": " + e.message }

func failure(status int, code, format string, args ...any) *apiError {
	return &apiError{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func unknownAction(req *request) error {
	return failure(400, "InvalidAction", "The action %s is not simulated", req.Action)
}

func throttled(service string) *apiError {
	e := &apiError{status: 400, code: "Throttling", message: "Rate exceeded", throttle: true}
	switch service {
	case serviceEC2:
		e.status, e.code, e.message = 503, "RequestLimitExceeded", "Request limit exceeded."
	case serviceSQS:
		e.code = "RequestThrottled"
	}
	return e
}

func contentType(service string) http.Header {
	if service == serviceSQS {
		return http.Header{"Content-Type": {"application/x-amz-json-1.0"}}
	}
	return http.Header{"Content-Type": {"text/xml"}}
}

func (e *apiError) reply(service string) reply {
	rep := reply{status: e.status, header: contentType(service)}
	party := "Sender"
	if e.status >= 500 {
		party = "Receiver"
	}
	var doc document
	switch {
	case service == serviceSQS:
		if e.code == "QueueDoesNotExist" {
			rep.header.Set("X-Amzn-Query-Error", "AWS.SimpleQueueService.NonExistentQueue;Sender")
		}
		rep.body = toJSON(struct {
			Type    string `json:"__type"`
			Message string `json:"message"`
		}{"com.amazonaws.sqs#" + e.code, e.message})
		return rep
	case e.messages != nil:
		doc.open("InvalidChangeBatch", "Messages")
		for _, m := range e.messages {
			doc.text("Message", m)
		}
		rep.body = doc.finish()
		return rep
	case service == serviceEC2:
		doc.open("Response", "Errors", "Error")
	default:
		doc.open("ErrorResponse", "Error")
		doc.text("Type", party)
	}
	doc.text("Code", e.code)
	doc.text("Message", e.message)
	rep.body = doc.finish()
	return rep
}
