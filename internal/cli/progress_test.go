package cli

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgress(t *testing.T) {
	const erase, long = "\r\x1b[K", quietWait + time.Second
	// await reports a wait at its start and again after some time.
	await := func(p *progress, text string, lasts time.Duration) {
		p.waiting(text)
		time.Sleep(lasts)
		p.waiting(text)
	}
	for _, test := range []struct {
		name string
		live bool
		do   func(*progress)
		want string
	}{
		{
			name: "a step is one plain line",
			do: func(p *progress) {
				time.Sleep(1500 * time.Millisecond)
				p.step("start\netcd-1")
				p.clear()
			},
			want: "  1.5s start etcd-1\n",
		},
		{
			name: "a short wait is not mentioned",
			do:   func(p *progress) { await(p, "a", quietWait) },
		},
		{
			name: "a long wait is mentioned once",
			do: func(p *progress) {
				await(p, "a", long)
				await(p, "a", long)
			},
			want: "  6.0s a\n",
		},
		{
			name: "each wait is timed from its own start",
			do: func(p *progress) {
				await(p, "a", long)
				await(p, "b", time.Second)
				await(p, "c", long)
			},
			want: "  6.0s a\n 13.0s c\n",
		},
		{
			name: "a live wait is redrawn, and erased by the next step",
			live: true,
			do: func(p *progress) {
				await(p, "a\nb", 100*time.Millisecond)
				p.step("done")
			},
			want: "\r  0.0s ⠋ a b\x1b[K\r  0.1s ⠙ a b\x1b[K" + erase + "  0.1s ✓ done\n",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			out, err := os.Create(filepath.Join(t.TempDir(), "progress"))
			if err != nil {
				t.Fatal(err)
			}
			defer out.Close()
			synctest.Test(t, func(*testing.T) {
				p := newProgress(out)
				if test.live {
					p.live = true
				}
				test.do(p)
			})
			if got, err := os.ReadFile(out.Name()); string(got) != test.want {
				t.Errorf("got %q (%v), want %q", got, err, test.want)
			}
		})
	}
}
