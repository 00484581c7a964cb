package main

import (
	"regexp"
	"testing"

	"github.com/garboard/garboard/internal/controlplane/spec"
)

func TestAdmissionAndTheOperatorAgreeOnSchedules(t *testing.T) {
	pattern := regexp.MustCompile(schedulePattern())
	for _, schedule := range []string{
		"0 3 * * *", "*/15 0-23/2 1,15,31 JAN-jun sun-SAT", "05 00 ? 12 6", " 0  3 * * * ", "@daily", "@every 1h30m",
		"CRON_TZ=UTC 0 3 * * *", "TZ=UTC @hourly",
		"daily", "0 3 * *", "0 0 3 * * *", "60 * * * *", "* 24 * * *", "* * 0 * *", "* * 32 * *", "* * * 13 *",
		"* * * * 7", "* * * * monday", "@every", "@every 6", "@reboot", "TZ=UTC",
	} {
		if _, err := spec.ParseSchedule(schedule); pattern.MatchString(schedule) != (err == nil) {
			t.Errorf("%q: the operator says %v, and admission differs", schedule, err)
		}
	}
}
