package process

import (
	"strconv"
	"testing"
)

// listenForms maps what is typed to the address, which is empty if it is refused.
var listenForms = map[string]string{
	"[]": "", "[": "", "[]:6443": "", "[127.0.0.1": "",
	"":               "127.0.0.1:6443",
	"localhost":      "127.0.0.1:6443",
	"localhost:8443": "127.0.0.1:8443",
	"192.0.2.1":      "192.0.2.1:6443",
	"192.0.2.1:0":    "192.0.2.1:6443",
	":8443":          "0.0.0.0:8443",
	"::1":            "[::1]:6443",
	"[::1]":          "[::1]:6443",
	"[::]:8443":      "[::]:8443",

	"8443": "", "api.example:8443": "", ":65536": "", ":-1": "", ":https": "",
	"127.0.0.1:": "", "https://127.0.0.1:8443": "",
}

func TestParseListen(t *testing.T) {
	for text, want := range listenForms {
		got, err := ParseListen(text, 6443)
		if want == "" {
			wantError(t, err, strconv.Quote(text))
		} else if err != nil || got.String() != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func FuzzParseListen(f *testing.F) {
	for text := range listenForms {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		listen, err := ParseListen(text, 0)
		if err != nil {
			return
		}
		// The result is stored, and read again at every edit.
		if again, err := ParseListen(listen.String(), 0); err != nil || again != listen {
			t.Errorf("%q is stored as %s, which reads as %s, %v", text, listen, again, err)
		}
	})
}
