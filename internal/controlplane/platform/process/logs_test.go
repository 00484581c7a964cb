package process

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/garboard/garboard/internal/controlplane/client"
)

// putLogs writes logs as if each had been written a second after the one before.
func putLogs(t *testing.T, p *Store, content string, names ...string) {
	t.Helper()
	for at, name := range names {
		put(t, p.logPath(name), content)
		must(t, os.Chtimes(p.logPath(name), noon, noon.Add(time.Duration(at)*time.Second)))
	}
}

func TestLogsAreSelectedByInstanceOrPart(t *testing.T) {
	p := storedPlane(t)
	all := []string{"etcd-10", "etcd-1", etcdGateway, apiGateway, "controller-manager-1", client.SupervisorLog}
	putLogs(t, p, "line\n", all...)
	for of, want := range map[string][]string{
		client.AllLogs:       all,
		"etcd":               {"etcd-10", "etcd-1"},
		"etcd-1":             {"etcd-1"},
		"gateway":            {etcdGateway, apiGateway},
		"controller-manager": {"controller-manager-1"},
	} {
		var got []string
		must(t, p.Logs(t.Context(), client.LogQuery{Of: of, Tail: -1}, func(instance, _ string) {
			got = append(got, instance)
		}))
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", of, got, want)
		}
	}
	wantError(t, p.Logs(t.Context(), client.LogQuery{Of: "api"}, nil),
		`no log of "api"; it has: api-gateway, controller-manager-1`)
}

func TestTailCountsWholeLines(t *testing.T) {
	p := storedPlane(t)
	putLogs(t, p, "a\nb\r\nc\nunfinished", "etcd-1")
	for tail, want := range map[int]string{-1: "abc", 0: "", 2: "bc", 9: "abc"} {
		got := ""
		must(t, p.Logs(t.Context(), client.LogQuery{Of: client.AllLogs, Tail: tail}, func(_, line string) {
			got += line
		}))
		if got != want {
			t.Errorf("tail %d: got %q, want %q", tail, got, want)
		}
	}
}

func TestFollowingShowsEachNewLineOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := storedPlane(t)
		putLogs(t, p, "old\nha", "etcd-1")
		ctx, stop := context.WithCancel(t.Context())
		var got []string
		ended := make(chan error, 1)
		go func() {
			ended <- p.Logs(ctx, client.LogQuery{Of: "etcd", Follow: true}, func(_, line string) {
				got = append(got, line)
			})
		}()
		for _, write := range []struct{ instance, log string }{
			{"etcd-1", "old\nhalves\n"}, {"etcd-2", "joined\n"}, {"etcd-1", "emptied\n"},
		} {
			synctest.Wait()
			putLogs(t, p, write.log, write.instance)
			time.Sleep(time.Second)
		}
		stop()
		if err := <-ended; err != nil || strings.Join(got, " ") != "halves joined emptied" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestTidyingDropsOnlyTheOldestLogsOfInstancesThatAreGone(t *testing.T) {
	p := storedPlane(t)
	// The numbers fall, so that the order of names is not the order of age.
	names := []string{client.SupervisorLog, "etcd-1"}
	for n := keptLogs + 1; n > 0; n-- {
		names = append(names, fmt.Sprintf("scheduler-%d", n))
	}
	putLogs(t, p, "line\n", names...)
	rotated := p.logPath(names[2]) + ".1"
	put(t, rotated, "older\n")

	must(t, p.tidyLogs(soundState()))
	got, err := p.logNames()
	if err != nil || !slices.Equal(got, slices.Delete(names, 2, 3)) || fileSize(rotated) != 0 {
		t.Errorf("left %q and %d rotated bytes, %v", got, fileSize(rotated), err)
	}
}

func TestAFullLogIsRotatedUnderItsWriter(t *testing.T) {
	p := storedPlane(t)
	log, err := p.OpenLog("etcd-1")
	must(t, err)
	defer log.Close()
	must(t, log.Truncate(logSizeLimit))
	_, err = log.WriteString("\n")
	must(t, err)

	must(t, p.tidyLogs(soundState()))
	_, err = log.WriteString("next\n")
	must(t, err)
	if path := p.logPath("etcd-1"); !holds(path, []byte("next\n")) || fileSize(path+".1") != logSizeLimit+1 {
		t.Errorf("the log has %d bytes, and the rotated one %d", fileSize(path), fileSize(path+".1"))
	}
}
