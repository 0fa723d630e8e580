//go:build external

package deploy

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// withLambda has the real zip serve the invocations, which moto would need Docker for.
func (m *moto) withLambda() {
	invoke, moto := m.emulate(), httputil.NewSingleHostReverseProxy(must(url.Parse(*m.config.BaseEndpoint))(m.t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/invocations") {
			moto.ServeHTTP(w, r)
			return
		}
		payload, _ := io.ReadAll(r.Body) // the function refuses half of one
		answer := invoke(string(payload))
		if answer != "null" {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
		}
		_, _ = io.WriteString(w, answer)
	}))
	m.t.Cleanup(front.Close)
	m.config.BaseEndpoint = &front.URL
}

func (m *moto) recordSets() int {
	zone := must(route53.NewFromConfig(m.config).ListResourceRecordSets(m.t.Context(), &route53.ListResourceRecordSetsInput{HostedZoneId: &m.zone}))(m.t)
	return len(zone.ResourceRecordSets)
}

// DNSD_MODULE is a copy of the module in which the check has initialized the example.
func TestTofuAppliesTheExampleAndDestroyLeavesNoRecord(t *testing.T) {
	m := startMoto(t)
	for !strings.HasPrefix(m.zone, "Z") {
		// The module takes only ids of AWS's form, and moto's are random.
		m.zone = strings.TrimPrefix(m.createZone(true), "/hostedzone/")
	}
	m.withLambda()
	empty := m.recordSets()
	subnets := m.shell("aws", "ec2", "describe-subnets", "--query", "Subnets[:1].SubnetId", "--output", "json")
	tofu := func(args ...string) string {
		return m.shell("tofu", append([]string{"-chdir=" + os.Getenv("DNSD_MODULE") + "/example"}, args...)...)
	}
	variables := []string{"-auto-approve", "-no-color", "-var=zone_id=" + m.zone, "-var=pool_name=web.example.com", "-var=subnet_ids=" + subnets}

	tofu(append([]string{"apply"}, variables...)...)
	if state := tofu("state", "list"); strings.Contains(state, "lambda") || strings.Contains(state, "aws_iam_role") {
		t.Errorf("without a zip it made more than the queue and the policy:\n%s", state)
	}
	var outputs struct{ Environment map[string]string }
	if err := json.Unmarshal([]byte(tofu("output", "-json", "dnsd")), &outputs); err != nil || len(outputs.Environment) != 3 || outputs.Environment["DNSD_ZONE"] != m.zone {
		t.Errorf("the environment is %v: %v", outputs.Environment, err)
	}

	// moto does not speak the protocol in which the provider makes alarms.
	variables = append(variables, "-exclude=module.dnsd.aws_cloudwatch_metric_alarm.failures", "-exclude=module.dnsd.aws_cloudwatch_metric_alarm.lasting_problems")
	variables = append(variables, "-var=function_zip="+m.shell("pwd")+"/dist/function.zip")
	tofu(append([]string{"apply"}, variables...)...)
	if made := m.recordSets() - empty; made != 6 {
		t.Errorf("the function made %d record sets, want three names with their markers", made)
	}
	tofu(append([]string{"destroy"}, variables...)...)
	if left := m.recordSets() - empty; left != 0 {
		t.Errorf("%d record sets are left", left)
	}
}
