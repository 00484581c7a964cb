package harness

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// The credentials and the bucket of an S3.
const S3KeyID, S3Secret, S3Bucket = "tester", "only-for-tests", "backups"

// S3 is a real S3-compatible server.
type S3 struct {
	URL    string
	t      testing.TB
	client *minio.Client
}

// StartS3 runs SeaweedFS on an address of this machine until the test ends.
func StartS3(t testing.TB, host string) S3 {
	t.Helper()
	identities := File(t, "s3.json", fmt.Sprintf(
		`{"identities": [{"name": "tester", "credentials": [{"accessKey": %q, "secretKey": %q}], `+
			`"actions": ["Admin", "Read", "List", "Write"]}]}`, S3KeyID, S3Secret))
	dir := t.TempDir()
	args := []string{
		"-logdir=.", "server", "-dir=.", "-ip=" + host, "-ip.bind=" + host,
		"-master.peers=none", "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=16",
		"-s3", "-s3.config=" + identities, "-s3.ip.bind=" + host, "-s3.port.iceberg=0",
	}
	var port string
	for at, service := range []string{"master", "volume", "filer", "s3"} {
		port = strconv.Itoa(freePortPair(t, host, 10_000+100*at))
		args = append(args, "-"+service+".port="+port)
	}
	cmd := exec.Command(Tool(t, "weed"), args...)
	cmd.Dir = dir
	Background(t, cmd)
	address := net.JoinHostPort(host, port)
	client, err := minio.New(address, &minio.Options{
		Creds: credentials.NewStaticV4(S3KeyID, S3Secret, ""), MaxRetries: 1,
	})
	Must(t, err)
	Eventually(t, func() error { return client.MakeBucket(t.Context(), S3Bucket, minio.MakeBucketOptions{}) })
	return S3{URL: "http://" + address, t: t, client: client}
}

// freePortPair finds a port of which the one 10,000 above is free too, since SeaweedFS has its gRPC there.
func freePortPair(t testing.TB, host string, from int) int {
	free := func(port int) bool {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
		return err == nil && listener.Close() == nil
	}
	for port := from; port < from+100; port++ {
		if free(port) && free(port+10_000) {
			t.Cleanup(func() {
				for _, number := range []int{port, port + 10_000} {
					// It puts these there whatever it is told.
					sockets, _ := filepath.Glob(fmt.Sprintf("/tmp/seaweedfs-*-%d.sock", number))
					for _, socket := range sockets {
						os.Remove(socket)
					}
				}
			})
			return port
		}
	}
	t.Fatal("no ports are free for SeaweedFS")
	return 0
}

// Env is how garboard's commands find the server.
func (s S3) Env() []string {
	return []string{"AWS_ENDPOINT_URL=" + s.URL, "AWS_ACCESS_KEY_ID=" + S3KeyID, "AWS_SECRET_ACCESS_KEY=" + S3Secret}
}

// AwaitRotated waits until a schedule that keeps two backups has deleted its first, and returns the
// later of those that are there.
func (s S3) AwaitRotated() (location string) {
	s.t.Helper()
	var first string
	Eventually(s.t, func() error {
		var keys []string
		all := minio.ListObjectsOptions{Recursive: true}
		for object := range s.client.ListObjectsIter(s.t.Context(), S3Bucket, all) {
			Must(s.t, object.Err)
			keys, first = append(keys, object.Key), cmp.Or(first, object.Key)
		}
		if len(keys) != 2 || keys[0] == first {
			return fmt.Errorf("the bucket has %v", keys)
		}
		location = "s3://" + S3Bucket + "/" + keys[1]
		return nil
	})
	return location
}
