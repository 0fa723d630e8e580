package deploy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"dnsd/internal/templatelint/cfn"
)

// terms returns the actions, event types and record types in a text.
func terms(text string) []string {
	text = regexp.MustCompile(`"route53:\w+" *=`).ReplaceAllString(text, "")
	term := regexp.MustCompile(`"((autoscaling|ec2|lambda|logs|route53|sqs|sts):[A-Z]\w+|EC2 [^"]+|aws\.\w+|[A-Z]{3,}|A)"`)
	return slices.Compact(slices.Sorted(slices.Values(term.FindAllString(text, -1))))
}

func module(t *testing.T, files ...string) (text string) {
	for _, file := range files {
		text += string(readFile(t, "terraform/"+file))
	}
	return strings.ReplaceAll(text, `"CRUD"`, "")
}

// The daemon's tests hold the templates to what dnsd does; this holds the module to the templates.
func TestTerraformGrantsAndSubscribesAsTheTemplatesDo(t *testing.T) {
	for _, c := range []struct {
		path       string
		ids, files []string
	}{
		{service, []string{"TaskRole", "QueuePolicy", "GroupRule", "InstanceRule"}, []string{"main.tf", "zone-statements/main.tf"}},
		{function, load(t, function).Root.Get("Resources").Keys, []string{"main.tf", "function.tf", "zone-statements/main.tf"}},
		{zoneRole, []string{"Role"}, []string{"zone-role/main.tf", "zone-statements/main.tf"}},
	} {
		var text string
		for _, id := range c.ids {
			text += written(load(t, c.path).Resource(id).Node)
		}
		got := terms(strings.ReplaceAll(module(t, c.files...), `"sts:ExternalId"`, ""))
		if diff := cmp.Diff(terms(text), got); diff != "" || len(got) < 10 {
			t.Errorf("of %d terms (-%s +%v):\n%s", len(got), c.path, c.files, diff)
		}
	}
}

func TestTerraformsFunctionHasTheTemplatesSettings(t *testing.T) {
	template, text := load(t, function), module(t, "function.tf", "main.tf")
	text = strings.ReplaceAll(text, "local.function_timeout", regexp.MustCompile(`function_timeout = (\d+)`).FindStringSubmatch(text)[1])
	text = regexp.MustCompile(`local\.has_function \? (\S+) : \S+`).ReplaceAllString(text, "$1")
	renamed := map[string]string{
		"VisibilityTimeout": "visibility_timeout_seconds", "MessageRetentionPeriod": "message_retention_seconds", "FilterPattern": "pattern", "MetricValue": "value",
	}
	for id, block := range map[string]string{
		"LogGroup": `aws_cloudwatch_log_group" "dnsd`, "Queue": `aws_sqs_queue" "events`, "Function": `aws_lambda_function" "dnsd`,
		"Mapping": `aws_lambda_event_source_mapping" "queue`, "Schedule": `aws_cloudwatch_event_rule" "schedule`, "SchedulePermission": `aws_lambda_permission" "schedule`,
		"FailuresAlarm": `aws_cloudwatch_metric_alarm" "failures`, "LastingProblemsAlarm": `aws_cloudwatch_metric_alarm" "lasting_problems`,
		"ProblemsMetric": `aws_cloudwatch_log_metric_filter" "problems`,
	} {
		body := regexp.MustCompile(`(?s)resource "` + block + `" \{.*?\n\}`).FindString(text)
		properties, compared := template.Resource(id).Get("Properties"), 0
		for _, settings := range []*cfn.Node{properties, properties.Get("ScalingConfig")} {
			for name, value := range settings.Fields() {
				if value.Kind != cfn.Scalar || name == "Description" {
					continue
				}
				argument := strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(name, "_$0"))
				if renamed[name] != "" {
					argument = renamed[name]
				}
				assigned := argument + ` += (` + regexp.QuoteMeta(value.Text) + `|` + regexp.QuoteMeta(strconv.Quote(value.Text)) + `)\n`
				if compared++; !regexp.MustCompile(assigned).MatchString(body) {
					t.Errorf("%s has %s %s, which the module lacks", id, name, value.Text)
				}
			}
		}
		if compared == 0 {
			t.Errorf("nothing of %s was compared", id)
		}
	}
}
