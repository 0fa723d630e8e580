package function_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"dnsd/internal/awssim"
	"dnsd/internal/function"
	"dnsd/internal/lambdasim"
	"dnsd/internal/route53"
)

const ofWeb = `{"ServiceToken":"arn","Group":"web"}`

// ask sends a request, and checks that it succeeds or, given a text, fails with that.
func (w *world) ask(requestType, physicalID, properties, failure string) lambdasim.Answer {
	w.t.Helper()
	answer, err := w.bucket.Ask(w.ctx, &w.lambda, lambdasim.Request{RequestType: requestType, LogicalID: "Names", PhysicalID: physicalID, ResourceProperties: []byte(properties)})
	if err != nil || (answer.Status == "SUCCESS") != (failure == "") || !strings.Contains(answer.Reason, failure) {
		w.t.Fatalf("%s %s: %+v, %v; want the failure %q", requestType, properties, answer, err, failure)
	}
	return answer
}

func (w *world) wantInSync(name string, values ...string) {
	w.t.Helper()
	for _, set := range w.MayAnswer(w.zone, name+".example.com", "A") {
		if !slices.Equal(set.Values, values) {
			w.t.Fatalf("some server answers %s with %v, want %v", name, set.Values, values)
		}
	}
}

func TestCreateWaitsForTheMembersAndForRoute53(t *testing.T) {
	eachWay(t, func(w *world) {
		w.group("web", "web.example.com {id}.example.com", 0)
		w.hook(awssim.Launching, time.Minute)
		w.SetDesired("web", 1)
		launched := make(chan awssim.Instance, 1)
		time.AfterFunc(25*time.Second, func() {
			launched <- w.Launch("web", launch{})
			w.SetDesired("web", 1)
		})
		began := time.Now()
		w.ask("Create", "", ofWeb, "")
		if w.wantInSync("web", (<-launched).PrivateIP); time.Since(began) > 3*time.Minute {
			w.t.Errorf("it took %s", time.Since(began))
		}
	})
}

func TestCreateWaitsForAnotherProcesssWrite(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", "web.example.com", 1)[0]
		w.invoke(lambdasim.Scheduled)
		w.lambda.Recycle()
		w.ask("Create", "", ofWeb, "")
		w.wantInSync("web", member.PrivateIP)
	})
}

func TestCreateFailsWithTheTextOfItsGroupsProblem(t *testing.T) {
	for text, spoil := range map[string]func(*world){
		"did not make": func(w *world) {
			w.Put(w.zone, awssim.RecordSet{Name: "web.example.com", Type: "A", TTL: 60, Values: []string{"203.0.113.9"}})
			w.group("a-first", "web.example.com", 1)
		},
		"typo":                   func(w *world) { w.SetTag("web", "dnsd:name", "{typo}.example.com") },
		"example.org":            func(w *world) { w.SetTag("web", "dnsd:name", "web.example.org") },
		`the owner "ops"`:        func(w *world) { w.SetTag("web", "dnsd:owner", "ops") },
		"Route 53 refuses":       func(w *world) { w.DenyWrites(w.zone, true) },
		"AccessDenied":           func(w *world) { w.DenyZone(w.zone, true) },
		"no such hosted zone":    func(w *world) { _ = w.DeleteZone(w.zone) },
		"in time":                func(w *world) { w.afflict("", awssim.Fault{Hang: true}) },
		"no member came into se": func(w *world) { w.TerminateForReplacement(w.Instances()[0].ID) },
	} {
		t.Run(text, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", "web.example.com", 1)
				spoil(w)
				failed := w.ask("Create", "", ofWeb, text)
				w.ask("Delete", failed.PhysicalID, ofWeb, "")
			})
		})
	}
}

func TestOtherGroupsAndAGroupThatIsNotThereYetDoNotCount(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("typo", "{typo}.example.com", 1)
		w.group("refused", "refused.example.com", 1)
		w.DenyName(w.zone, "refused.example.com", true)
		w.group("waiting", "waiting.example.com", 0)
		w.SetDesired("waiting", 3)
		began := time.Now()
		made := w.ask("Create", "", ofWeb, "")
		member := w.group("web", "web.example.com", 1)[0]
		if updated := w.ask("Update", made.PhysicalID, ofWeb, ""); updated.PhysicalID != made.PhysicalID || time.Since(began) > 2*time.Minute {
			w.t.Errorf("the id went from %s to %s, after %s", made.PhysicalID, updated.PhysicalID, time.Since(began))
		}
		w.wantInSync("web", member.PrivateIP)
		w.ask("Delete", made.PhysicalID, ofWeb, "")
	})
}

func TestDeleteRemovesTheNamesOfGoneGroupsOnly(t *testing.T) {
	for _, cold := range []bool{false, true} {
		t.Run(fmt.Sprint("cold ", cold), func(t *testing.T) {
			scenario(t, func(w *world) {
				w.alwaysCold = cold
				member := w.group("web", everyKind, 1, "dnsd:empty", "park")[0]
				id := w.ask("Create", "", ofWeb, "").PhysicalID
				w.ask("Delete", id, ofWeb, "")
				w.want("web", member.PrivateIP)
				w.DeleteGroup("web")
				w.DenyWrites(w.zone, true)
				w.ask("Delete", id, ofWeb, "refuses")
				w.DenyWrites(w.zone, false)
				w.ask("Delete", id, ofWeb, "")
				w.wantInSync("web")
				if err := w.DeleteZone(w.zone); err != nil {
					w.t.Fatal(err)
				}
				w.ask("Delete", id, ofWeb, "")
			})
		})
	}
}

func TestAZoneThatTheFunctionHasLostIsCleanedUp(t *testing.T) {
	scenario(t, func(w *world) {
		zones := func(id string) string { return fmt.Sprintf(`{"ZoneIds":[%q]}`, id) }
		w.group("web", "web.example.com", 1)
		made := w.ask("Create", "", zones(w.zone), "")
		other := w.AddZone("example.org", true)
		w.opts.Zones = []route53.ZoneRef{{ID: other}}
		w.deploy(timeout)
		if updated := w.ask("Update", made.PhysicalID, zones(other), ""); updated.PhysicalID == made.PhysicalID {
			w.t.Fatal("CloudFormation would send no Delete")
		}
		w.SetTag("web", "dnsd:name", "web.example.org")
		w.ask("Delete", made.PhysicalID, zones(w.zone), "")
		w.wantEmpty(w.zone)
	})
}

func TestANewPolicyIsGivenTimeToCount(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", "web.example.com", 1)[0]
		w.DenyZone(w.zone, true)
		time.AfterFunc(15*time.Second, func() { w.DenyZone(w.zone, false) })
		w.ask("Create", "", ofWeb, "")
		w.wantInSync("web", member.PrivateIP)
	})
}

func TestCloudFormationAlwaysGetsAnAnswer(t *testing.T) {
	scenario(t, func(w *world) {
		w.bucket.Refusals = 4
		w.ask("Create", "", ofWeb, "")
		w.ask("Create", "", `{"Group":["a","b"]}`, "one group's name")
		w.ask("Replace", "id", ofWeb, "unknown")

		w.deploy(3 * time.Second)
		w.afflict("", awssim.Fault{Hang: true})
		w.ask("Update", "id", ofWeb, "in time")
		w.ask("Delete", "id", ofWeb, "in time")

		unusable := function.Unusable(errors.New(strings.Repeat("--zone <\x00", 2000)), w.opts.Log)
		unusable.HTTP = &http.Client{Transport: &w.bucket}
		w.lambda.Deploy(timeout, func() lambdasim.Sandbox { return lambdasim.Sandbox{Invoke: unusable.Invoke} })
		w.ask("Delete", w.ask("Create", "", ofWeb, "--zone").PhysicalID, ofWeb, "")

		w.bucket.Refusals = 1000
		_, err := w.bucket.Ask(w.ctx, &w.lambda, lambdasim.Request{RequestType: "Create"})
		if err == nil || strings.Contains(fmt.Sprint(err, w.logs.All()), "secret") {
			w.t.Errorf("want an error without the signature, got %v", err)
		}
	})
}

func TestTerraformsInvocationDoesWhatTheCustomResourceDoes(t *testing.T) {
	scenario(t, func(w *world) {
		request := func(action string) string {
			return fmt.Sprintf(`{"ZoneIds":[%q],"tf":{"action":%q,"prev_input":null}}`, w.zone, action)
		}
		member := w.group("web", everyKind, 1)[0]
		w.invoke(request("create"))
		w.wantInSync("web", member.PrivateIP)
		w.DeleteGroup("web")
		w.DenyWrites(w.zone, true)
		if _, err := w.lambda.Invoke(w.ctx, request("delete")); err == nil {
			w.t.Error("Terraform would go on and leave the records")
		}
		w.DenyWrites(w.zone, false)
		w.invoke(request("delete"))
		w.wantEmpty(w.zone)
	})
}

func TestOneCallThatHangsDelaysACreationOnlyByItsOwnDeadline(t *testing.T) {
	scenario(t, func(w *world) {
		member := w.group("web", "web.example.com", 1)[0]
		w.afflict("autoscaling", awssim.Fault{Hang: true})
		time.AfterFunc(time.Second, func() { w.Intercept(nil) })
		w.ask("Create", "", ofWeb, "")
		w.wantInSync("web", member.PrivateIP)
	})
}

func TestDeleteFailsWhileANameStaysThatNoTagAsksFor(t *testing.T) {
	for _, fault := range []awssim.Fault{{Hang: true}, {Code: "AccessDenied", Status: 403}} {
		t.Run(fault.Code, func(t *testing.T) {
			scenario(t, func(w *world) {
				w.group("web", "web.example.com", 1, "dnsd:owner", "default")
				id := w.ask("Create", "", ofWeb, "").PhysicalID
				w.DeleteTag("web", "dnsd:name")
				w.afflict("route53:Change", fault)
				w.ask("Delete", id, ofWeb, ".")
				w.Intercept(nil)
				w.ask("Delete", id, ofWeb, "")
				w.wantEmpty(w.zone)
			})
		})
	}
}

func TestAReadThatLagsTheStackConfirmsNothing(t *testing.T) {
	scenario(t, func(w *world) {
		w.SetLag(3*time.Second, 0)
		member := w.group("web", "web.example.com", 1, "dnsd:empty", "park")[0]
		id := w.ask("Create", "", ofWeb, "").PhysicalID
		w.wantInSync("web", member.PrivateIP)
		w.SetTag("web", "dnsd:name", "new.example.com")
		w.ask("Update", id, ofWeb, "")
		w.wantInSync("new", member.PrivateIP)
		w.DeleteGroup("web")
		w.ask("Delete", id, ofWeb, "")
		w.wantEmpty(w.zone)
	})
}

func TestCreateOutlastsAnIgnoredTagAndALateAddress(t *testing.T) {
	scenario(t, func(w *world) {
		w.group("web", "web.example.com", 0, "dnsd:comment", "x", "dnsd:address", "public")
		member, address := w.Launch("web", launch{NoPublicIP: true}), make(chan string, 1)
		time.AfterFunc(10*time.Second, func() { address <- w.AttachElasticIP(member.ID) })
		w.ask("Create", "", ofWeb, "")
		w.wantInSync("web", <-address)
	})
}

func TestAFailureIsLoggedAsPlainText(t *testing.T) {
	scenario(t, func(w *world) {
		w.afflict("route53:", awssim.Fault{Code: "AccessDenied", Message: "no\u202e", Status: 403})
		w.ask("Create", "", ofWeb, "AccessDenied")
		logged, _ := w.logs.FilterMessage("custom resource").All()[0].ContextMap()["error"].(string)
		if !strings.Contains(logged, `no\u202e`) {
			w.t.Errorf("the log has %q; want AWS's words spelled out", logged)
		}
	})
}
