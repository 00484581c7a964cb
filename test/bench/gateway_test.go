package bench_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/garboard/garboard/test/harness"
)

const (
	turnLength = time.Second / 2
	// A request's first byte says which of the two answers it wants.
	requestSize, smallAnswer, bulkAnswer = 256, 1 << 10, 64 << 20
)

// BenchmarkGateway uses no TLS, which neither proxy opens, and whose cost would hide theirs.
func BenchmarkGateway(b *testing.B) {
	harness.Once(b)
	backend, healthPort := startBackend(b)
	server := fmt.Sprintf("option httpchk GET /readyz\nserver one %s check port %s check-ssl verify none inter 250ms",
		backend, healthPort)
	copying, _ := harness.HAProxy(b, server)
	splicing, _ := harness.HAProxy(b, "option splice-auto\n"+server)
	tuned, _ := harness.HAProxy(b, "option splice-auto\noption tcp-smart-connect\noption tcp-smart-accept\n"+server)
	gateway := harness.FreeAddress(b)
	harness.Background(b, harness.NewMachine(b).Command("gateway", "--listen", gateway,
		"--backend", backend+"/"+healthPort))
	harness.AwaitListening(b, gateway)

	for _, load := range []struct {
		unit            string
		clients, answer int
		each            float64
	}{{"conn/s", 32, smallAnswer, 1}, {"MiB/s", 4, bulkAnswer, bulkAnswer >> 20}} {
		rates := map[string][]float64{}
		for range 3 * turns {
			for _, address := range []string{gateway, copying, splicing, tuned, backend} {
				rates[address] = append(rates[address],
					load.each*exchangesPerSecond(b, address, load.clients, load.answer))
			}
		}
		haproxy := max(harness.Median(rates[copying]), harness.Median(rates[splicing]))
		b.ReportMetric(harness.Median(rates[backend]), "direct-"+load.unit)
		b.ReportMetric(harness.Median(rates[gateway]), "gateway-"+load.unit)
		b.ReportMetric(haproxy, "haproxy-"+load.unit)
		b.ReportMetric(harness.Median(rates[tuned]), "tuned-haproxy-"+load.unit)
		harness.AtLeast(b, harness.Median(rates[gateway])/haproxy, 1, "x-haproxy-"+load.unit)
	}
}

func startBackend(b *testing.B) (address, healthPort string) {
	health := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	b.Cleanup(health.Close)
	listener, err := (&net.ListenConfig{KeepAlive: -1}).Listen(b.Context(), "tcp", "127.0.0.1:0")
	harness.Must(b, err)
	b.Cleanup(func() { listener.Close() })
	go func() {
		chunk := make([]byte, 256<<10)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go answer(conn, chunk)
		}
	}()
	return listener.Addr().String(), fmt.Sprint(health.Listener.Addr().(*net.TCPAddr).Port)
}

func answer(conn net.Conn, chunk []byte) {
	defer conn.Close()
	var request [requestSize]byte
	_, err := io.ReadFull(conn, request[:])
	for left := []int{smallAnswer, bulkAnswer}[request[0]]; left > 0 && err == nil; left -= len(chunk) {
		_, err = conn.Write(chunk[:min(left, len(chunk))])
	}
}

func exchangesPerSecond(b *testing.B, address string, clients, answerSize int) float64 {
	var group errgroup.Group
	counts, began := make([]int, clients), time.Now()
	for client := range clients {
		group.Go(func() error {
			for buffer := make([]byte, min(2*answerSize, 256<<10)); time.Since(began) < turnLength; counts[client]++ {
				if err := exchange(address, answerSize, buffer); err != nil {
					return err
				}
			}
			return nil
		})
	}
	harness.Must(b, group.Wait())
	total := 0
	for _, count := range counts {
		total += count
	}
	return float64(total) / time.Since(began).Seconds()
}

// exchange opens a connection, sends a request, and reads the answer to its end.
func exchange(address string, answerSize int, buffer []byte) error {
	conn, err := (&net.Dialer{KeepAlive: -1}).Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	buffer[0] = byte(answerSize / bulkAnswer)
	_, err = conn.Write(buffer[:requestSize])
	got := 0
	for n := 0; err == nil; got += n {
		n, err = conn.Read(buffer)
	}
	if got != answerSize {
		return fmt.Errorf("%s gave %d bytes of %d: %w", address, got, answerSize, err)
	}
	return nil
}
