package backup

import (
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/garboard/garboard/api/v1alpha1"
)

func TestAListAsksOnlyForThePlanesFilesAndEnds(t *testing.T) {
	var pages atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if prefix := r.URL.Query().Get("prefix"); prefix != "planes/a-123456_" {
			t.Errorf("the prefix is %q", prefix)
		}
		fmt.Fprintf(w, `<ListBucketResult><IsTruncated>true</IsTruncated>`+
			`<NextContinuationToken>%d</NextContinuationToken>%s</ListBucketResult>`,
			pages.Add(1), strings.Repeat("<Contents><Key>planes/a-123456_x</Key></Contents>", 1000))
	}))
	defer server.Close()
	service := v1alpha1.S3{Endpoint: server.URL, Region: "here"}
	store, err := OpenS3("s3://bucket/planes", service, Access{Keys: credentials.NewStaticV4("a", "b", "")})
	if err != nil {
		t.Fatal(err)
	}
	_, err = store.List(t.Context(), "a-123456_")
	if err == nil || !strings.Contains(err.Error(), "more than 100000 names") || pages.Load() > 105 {
		t.Errorf("got %v after %d pages", err, pages.Load())
	}
}

// lockedBucket takes uploads as a bucket with Object Lock does, once it has refused some with 503.
type lockedBucket struct{ refusals, completed atomic.Int32 }

func (b *lockedBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	switch {
	case r.URL.Query().Has("uploads"):
		fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case r.Method == http.MethodPut && b.refusals.Add(-1) >= 0:
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.Method == http.MethodPut && r.Header.Get("Content-MD5") == "":
		w.WriteHeader(http.StatusBadRequest)
	case r.Method == http.MethodPost:
		b.completed.Add(1)
		fmt.Fprint(w, "<CompleteMultipartUploadResult><Bucket>b</Bucket></CompleteMultipartUploadResult>")
	case r.Method == http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	}
}

// saveTo writes a backup to a server, with a Secret that has a ca.crt.
func saveTo(t *testing.T, server *httptest.Server, ca []byte) error {
	access, err := SecretAccess(map[string][]byte{
		"AWS_ACCESS_KEY_ID": []byte("a"), "AWS_SECRET_ACCESS_KEY": []byte("b"), "ca.crt": ca,
	})
	if err != nil {
		return err
	}
	store, err := OpenS3("s3://bucket", v1alpha1.S3{Endpoint: server.URL, Region: "here"}, access)
	if err != nil {
		return err
	}
	_, err = source(t, snapshotText).Save(t.Context(), store, "a.tar")
	return err
}

func TestABackupGoesToALockedBucketWithAPrivateCA(t *testing.T) {
	t.Parallel()
	bucket := &lockedBucket{}
	server := httptest.NewTLSServer(bucket)
	defer server.Close()
	for ca, want := range map[string]string{"": "unknown authority", "no PEM": "ca.crt: it has no certificate"} {
		if err := saveTo(t, server, []byte(ca)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with the CA %q: got %v, want %q", ca, err, want)
		}
	}
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := saveTo(t, server, ca); err != nil || bucket.completed.Load() != 1 {
		t.Errorf("got %v, and %d uploads", err, bucket.completed.Load())
	}
}

func TestABackupIsTakenAgainWhileTheStoreIsUnavailable(t *testing.T) {
	t.Parallel()
	// The client itself sends a part three times.
	for refusals, uploads := range map[int32]int32{3: 1, 100: 0} {
		bucket := &lockedBucket{}
		bucket.refusals.Store(refusals)
		server := httptest.NewServer(bucket)
		defer server.Close()
		if err := saveTo(t, server, nil); (err == nil) != (uploads == 1) || bucket.completed.Load() != uploads {
			t.Errorf("after %d refusals: got %v, and %d uploads", refusals, err, bucket.completed.Load())
		}
	}
}

func TestABackupIsSignedWithThePodsCloudIdentity(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("of-the-pod"), 0o600); err != nil {
		t.Fatal(err)
	}
	bucket := &lockedBucket{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/" && r.FormValue("WebIdentityToken") == "of-the-pod":
			fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">`+
				`<AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>lent</AccessKeyId>`+
				`<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>`+
				`<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>`+
				`</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
		case r.URL.Path == "/container" && r.Header.Get("Authorization") == "of-the-pod":
			fmt.Fprint(w, `{"AccessKeyId": "lent", "SecretAccessKey": "s", "Token": "t", `+
				`"Expiration": "2999-01-01T00:00:00Z"}`)
		case strings.Contains(r.Header.Get("Authorization"), "Credential=lent/"):
			bucket.ServeHTTP(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	defer server.Close()
	for name, env := range map[string]map[string]string{
		"none": nil,
		"web identity": {
			"AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ROLE_ARN": "role", "AWS_ENDPOINT_URL_STS": server.URL,
		},
		"container credentials": {
			"AWS_CONTAINER_CREDENTIALS_FULL_URI":     server.URL + "/container",
			"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token,
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range slices.Concat(identityVariables, slices.Collect(maps.Keys(env))) {
				t.Setenv(variable, env[variable])
			}
			access, err := PodIdentityAccess()
			if (err == nil) != (env != nil) {
				t.Fatalf("got %v", err)
			} else if err != nil {
				return
			}
			store, err := OpenS3("s3://bucket", v1alpha1.S3{Endpoint: server.URL, Region: "here"}, access)
			if err == nil {
				_, err = source(t, snapshotText).Save(t.Context(), store, "a.tar")
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
