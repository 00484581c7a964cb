package pod

import (
	"testing"
	"time"
)

func TestTheNodesNeedTimeToLearnOfTheFirstReadyAPIServer(t *testing.T) {
	var r routing
	began := time.Now()
	for _, look := range []struct {
		at          time.Duration
		ready, lags bool
	}{
		{at: 0, ready: true},
		{at: time.Second},
		{at: time.Minute, ready: true, lags: true},
		{at: time.Minute + time.Second, ready: true, lags: true},
		{at: time.Minute + routingTime, ready: true},
	} {
		if got := r.lags(look.ready, began.Add(look.at)); got != look.lags {
			t.Errorf("at %s, lags is %t", look.at, got)
		}
	}
}
