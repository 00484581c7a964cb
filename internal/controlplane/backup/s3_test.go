package backup

import (
	"fmt"
	"net/http"
	"net/http/httptest"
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
	store, err := OpenS3("s3://bucket/planes", service, credentials.NewStaticV4("a", "b", ""))
	if err != nil {
		t.Fatal(err)
	}
	_, err = store.List(t.Context(), "a-123456_")
	if err == nil || !strings.Contains(err.Error(), "more than 20000 names") || pages.Load() > 25 {
		t.Errorf("got %v after %d pages", err, pages.Load())
	}
}
