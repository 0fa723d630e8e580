package awssim

import (
	"io"
	"net/http"
	"strconv"
)

// Metadata returns a mock of version 2 of the instance metadata service, as the
// given instance sees it. Point AWS_EC2_METADATA_SERVICE_ENDPOINT at it.
func (s *Sim) Metadata(instanceID string) http.Handler {
	const ttlHeader = "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
	token := "token-of-" + instanceID
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /latest/api/token", func(w http.ResponseWriter, r *http.Request) {
		if ttl, err := strconv.Atoi(r.Header.Get(ttlHeader)); err != nil || ttl < 1 || ttl > 21600 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.Header().Set(ttlHeader, r.Header.Get(ttlHeader))
		_, _ = io.WriteString(w, token) // the client may have left
	})
	serve := func(path, body string) {
		mux.HandleFunc("GET /latest/"+path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-Aws-Ec2-Metadata-Token") != token {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			_, _ = io.WriteString(w, body) // the client may have left
		})
	}
	in, _ := s.Instance(instanceID)
	serve("meta-data/instance-id", instanceID)
	serve("meta-data/placement/region", s.cfg.Region)
	serve("dynamic/instance-identity/document", string(toJSON(struct {
		Account    string `json:"accountId"`
		Region     string `json:"region"`
		Zone       string `json:"availabilityZone"`
		InstanceID string `json:"instanceId"`
		PrivateIP  string `json:"privateIp"`
	}{s.cfg.Account, s.cfg.Region, in.Zone, instanceID, in.PrivateIP})))
	return mux
}
