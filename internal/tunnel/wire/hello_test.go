package wire

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestAnEnvelopeIsReadToItsEndAndNoFurther(t *testing.T) {
	conn := iotest.OneByteReader(bytes.NewReader(append(APIEnvelope("a.test"), "the pod's own"...)))
	_, purpose, err := ReadHello(conn)
	if rest, _ := io.ReadAll(conn); err != nil || !purpose.API || string(rest) != "the pod's own" {
		t.Errorf("got %+v and %v, and left %q", purpose, err, rest)
	}
}

func FuzzReadHello(f *testing.F) {
	f.Add(APIEnvelope("a.test"))
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		hello, _, err := ReadHello(bytes.NewReader(sent))
		if err == nil && (!bytes.HasPrefix(sent, hello) || !strings.Contains(string(hello), "garboard-")) {
			t.Errorf("took %q for an agent's hello", hello)
		}
	})
}

func FuzzReceive(f *testing.F) {
	f.Add(Consent())
	f.Add([]byte("\xff\xff\xff\xff{}"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		request, err := Receive[Request](bytes.NewReader(sent))
		var again bytes.Buffer
		if err != nil || Send(&again, request) != nil {
			return
		}
		if back, err := ReceiveUpTo[Request](&again, 8*messageLimit); back != request || err != nil {
			t.Errorf("%+v came back as %+v, %v", request, back, err)
		}
	})
}
