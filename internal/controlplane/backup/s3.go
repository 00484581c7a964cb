package backup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/limited"
)

const (
	// partSize is all that an upload holds in memory.
	partSize = 16 << 20
	// answerLimit is several times a full page of a listing.
	answerLimit   = 8 << 20
	listTimeLimit = 2 * time.Minute
	// keyLengthLimit is S3's own.
	keyLengthLimit = 1024
)

type bucket struct {
	client       *minio.Client
	name, prefix string
}

// S3FromEnvironment reads the variables that Amazon's own tools do.
func S3FromEnvironment() v1alpha1.S3 {
	return v1alpha1.S3{
		Endpoint: cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")),
		Region:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	}
}

// OpenS3 returns the Store at s3://BUCKET/PREFIX. It makes no request yet.
func OpenS3(location string, service v1alpha1.S3, access Access) (Store, error) {
	endpoint, err := url.Parse(cmp.Or(service.Endpoint, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" {
		return nil, fmt.Errorf("the S3 endpoint %q is not a URL", service.Endpoint)
	}
	secure := endpoint.Scheme != "http"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	if secure && access.Roots != nil {
		transport.TLSClientConfig.RootCAs = access.Roots
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: access.Keys, Secure: secure, Region: service.Region, MaxRetries: 3,
		Transport: limited.Transport{Next: transport, Bytes: answerLimit, Exempt: isDownload},
	})
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, spec.S3Scheme), "/")
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	return bucket{client: client, name: name, prefix: prefix}, err
}

// isDownload says whether an answer is an object's content. Every other GET of S3 has a query.
func isDownload(request *http.Request, response *http.Response) bool {
	return request.Method == http.MethodGet && request.URL.RawQuery == "" && response.StatusCode == http.StatusOK
}

func (b bucket) Put(ctx context.Context, name string, content io.Reader) error {
	// A stream of unknown length takes a buffer of partSize and three requests, and most increments are small.
	size := int64(-1)
	if whole, isWhole := content.(*bytes.Buffer); isWhole {
		size = int64(whole.Len())
	}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, size, minio.PutObjectOptions{
		PartSize: partSize, ContentType: "application/x-tar",
		// A bucket with Object Lock refuses a part that has no checksum. To Google, a stream goes in one request,
		// whose checksum cannot be known in advance.
		SendContentMd5: !s3utils.IsGoogleEndpoint(*b.client.EndpointURL()),
	})
	if minio.ToErrorResponse(err).StatusCode >= http.StatusInternalServerError {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	return err
}

func (b bucket) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	content, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	return content, err
}

func (b bucket) List(ctx context.Context, prefix string) ([]File, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeLimit)
	defer cancel()
	var files []File
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix}) {
		if object.Err != nil {
			return nil, object.Err
		}
		if len(files) == listLimit || len(object.Key) > keyLengthLimit {
			return nil, errTooMany(b.Location(prefix))
		}
		files = append(files, File{Name: strings.TrimPrefix(object.Key, b.prefix), Size: object.Size})
	}
	return files, ctx.Err()
}

func (b bucket) Delete(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}

func (b bucket) Location(name string) string { return spec.S3Scheme + b.name + "/" + b.prefix + name }

func (bucket) Close() {}
