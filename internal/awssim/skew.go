package awssim

import (
	"net/http"
	"time"
)

const (
	signatureTime = "20060102T150405Z"
	// signatureLife is how far the time in a signature may be from AWS's own.
	signatureLife = 5 * time.Minute
)

// SetClockSkew puts AWS's clock ahead of its callers', or behind if d is
// negative. Only the Date header and the check of a signature's time follow it.
func (s *Sim) SetClockSkew(d time.Duration) {
	s.lock()
	defer s.unlock()
	s.skew = d
}

// checkSigningTime refuses a request that was signed too far from now.
func checkSigningTime(r *http.Request, service string, now time.Time) *apiError {
	signed, err := time.Parse(signatureTime, r.Header.Get("X-Amz-Date"))
	switch {
	case err != nil || now.Sub(signed).Abs() <= signatureLife:
		return nil
	case service == serviceEC2:
		return failure(401, "AuthFailure", "AWS was not able to validate the provided access credentials")
	}
	return failure(403, "SignatureDoesNotMatch", "Signature expired or not yet current: %s is too far from %s",
		signed.Format(signatureTime), now.UTC().Format(signatureTime))
}
