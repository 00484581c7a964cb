package main

import (
	"fmt"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/component"
)

// check is one thing that admission refuses. In its CEL, $ stands for the field.
type check struct {
	// field is a path below spec. The check applies if the field is set.
	field string
	valid string
	// message is plain text. detail is CEL for a more exact one, if there is one.
	message, detail string
}

// rules let an object that is already stored keep a bad value, so that its other fields and its status
// can still be written. Kubernetes would allow that by itself only from 1.33 on.
func (c check) rules() []apiextensions.ValidationRule {
	expand := strings.NewReplacer("$.", "self.spec."+c.field+".", "($)", "(self.spec."+c.field+")").Replace
	valid := fmt.Sprintf("!self.?spec.%s.hasValue() || %s", c.field, expand(c.valid))
	isStored := "self.?status.conditions.hasValue()"
	// Comparing two optional values would count as unbounded cost.
	isUnchanged := fmt.Sprintf(
		"self.?%[1]s.hasValue() && oldSelf.?%[1]s.hasValue() && self.%[1]s == oldSelf.%[1]s", "spec."+c.field)
	var rules []apiextensions.ValidationRule
	// The first rule is for a new object, to which no rule with oldSelf applies. The second is for a change.
	for _, exempt := range []string{isStored, "!" + isStored + " || " + isUnchanged} {
		rules = append(rules, apiextensions.ValidationRule{
			Rule: exempt + " || " + valid, FieldPath: ".spec." + c.field,
			Message: c.message, MessageExpression: expand(c.detail),
		})
	}
	return rules
}

func checks() []check {
	all := []check{
		{
			field: "backup.schedule", valid: "size($) == 0 || $.matches(r'" + schedulePattern() + "')",
			message: `it is not a schedule such as "0 3 * * *" or "@every 6h"`,
		},
		{
			field: "backup", valid: "$.?schedule.orValue('') == '' || has($.keep)",
			message: "a schedule needs keep, which says how many backups are kept",
		},
		{
			field:   "backup",
			valid:   "!$.?continuous.orValue(false) || $.?schedule.orValue('') != '' && $.?to.orValue('') != ''",
			message: "a continuous backup needs a schedule, and to in the form s3://BUCKET/PREFIX",
		},
		{
			field:   "backup.to",
			valid:   "size($) == 0 || $.startsWith('s3://') && size($) > 5 && !$.startsWith('s3:///')",
			message: "it is not in the form s3://BUCKET/PREFIX",
		},
		{
			field: "backup",
			valid: "$.?to.orValue('') == '' || " +
				"($.?s3.credentialsSecret.orValue('') != '') != $.?s3.operatorIdentity.orValue(false)",
			message: "backups to S3 need either s3.credentialsSecret or s3.operatorIdentity",
		},
		{
			field: "etcd.quota", message: "it must be from 16Mi to 8Gi",
			valid: "!quantity(string($)).isLessThan(quantity('16Mi')) && " +
				"!quantity(string($)).isGreaterThan(quantity('8Gi'))",
		},
		durationCheck("etcd.electionTimeout", "100ms", "5s"),
		durationCheck("etcd.heartbeatInterval", "10ms", "1s"),
		durationCheck("apiServer.shutdownDelay", "1s", "5m"),
		rangesCheck("networking.serviceCIDR"),
		rangesCheck("networking.podCIDR"),
	}
	for _, section := range component.Sections(v1alpha1.ControlPlaneSpec{}) {
		isOwned := ownedCondition(section.Owned)
		all = append(all, check{
			field: section.Field + ".extraArgs", valid: "!$.exists(arg, " + isOwned + ")",
			message: "Garboard owns one of these flags",
			// Kubernetes 1.29 has no format function.
			detail: "$.map(arg, " + isOwned + ", 'Garboard owns this flag, so remove it: ' + arg)[0]",
		})
	}
	return all
}

func durationCheck(field, least, most string) check {
	return check{
		field: field, message: fmt.Sprintf("it must be from %s to %s", least, most),
		valid: fmt.Sprintf("duration($) >= duration('%s') && duration($) <= duration('%s')", least, most),
	}
}

// rangesCheck sees only the form, since CEL on Kubernetes 1.29 cannot read a CIDR.
func rangesCheck(field string) check {
	const cidr = `[0-9A-Fa-f.:]+/[0-9]+`
	return check{
		field: field, message: "it is not a range such as 10.96.0.0/12, or two with a comma between them",
		valid: "$.matches('^(" + cidr + "(," + cidr + ")?)?$')",
	}
}

// ownedCondition is CEL that is true if arg sets one of the flags.
// A regular expression of them all would cost too much.
func ownedCondition(owned []string) string {
	const name = "arg.find('^[^=]*').replace('_', '-')"
	var whole, conditions []string
	for _, flag := range owned {
		if prefix, wildcard := strings.CutSuffix(flag, "*"); wildcard {
			conditions = append(conditions, fmt.Sprintf("arg.startsWith('--%s')", prefix))
		} else {
			whole = append(whole, "'--"+flag+"'")
		}
	}
	return strings.Join(append(conditions, name+" in ["+strings.Join(whole, ", ")+"]"), " || ")
}

// schedulePattern matches the schedules that are well formed. The operator also refuses a day that never comes.
func schedulePattern() string {
	field := func(values string) string {
		item := fmt.Sprintf(`([*?]|(%[1]s)(-(%[1]s))?)(/[0-9]+)?`, values)
		return item + "(," + item + ")*"
	}
	fields := strings.Join([]string{
		field(`0*[0-5]?[0-9]`), field(`0*(1?[0-9]|2[0-3])`), field(`0*([1-9]|[12][0-9]|3[01])`),
		field(`0*([1-9]|1[0-2])|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`),
		field(`0*[0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)`),
	}, `\s+`)
	const named = `@(yearly|annually|monthly|weekly|daily|midnight|hourly|every ([0-9.]+[a-z]+)+)`
	return `^((CRON_)?TZ=\S+ +)?(` + named + `|\s*` + fields + `\s*)$`
}
