package backup

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/garboard/garboard/internal/member/control"
)

// Serve offers the folder to holders of a certificate from an authority, until ctx ends. A pod does
// this for a volume, which nothing else could reach.
func (f Folder) Serve(ctx context.Context, listen, caFile, certFile, keyFile string) error {
	config, err := transport.TLSInfo{
		CertFile: certFile, KeyFile: keyFile, TrustedCAFile: caFile, ClientCertAuth: true, MinVersion: tls.VersionTLS12,
	}.ServerConfig()
	if err != nil {
		return err
	}
	config.NextProtos = nil
	listener, err := tls.Listen("tcp", listen, config)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(w io.Writer, r *http.Request, name string) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r, filepath.Base(r.PathValue("name"))); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	handle("PUT /{name}", func(_ io.Writer, r *http.Request, name string) error { return f.Put(ctx, name, r.Body) })
	handle("DELETE /{name}", func(_ io.Writer, _ *http.Request, name string) error { return f.Delete(ctx, name) })
	handle("GET /{name}", func(w io.Writer, _ *http.Request, name string) error {
		file, err := f.Get(ctx, name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	})
	handle("GET /{$}", func(w io.Writer, _ *http.Request, _ string) error {
		names, err := f.List(ctx, "")
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(names)
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ClaimScheme begins the location of a backup on a PersistentVolumeClaim.
const ClaimScheme = "claim://"

// ServedFolder is the Store of a folder that is being served.
type ServedFolder struct {
	Client  *control.Client
	Address string
	// Where comes before a file's name in its location.
	Where string
	// End stops whatever serves the folder.
	End func()
}

func (f ServedFolder) do(ctx context.Context, method, name string, body io.Reader) (io.ReadCloser, error) {
	//nolint:bodyclose // The caller does.
	response, err := f.Client.Do(ctx, method, f.Address, "/"+url.PathEscape(name), body)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func closed(answer io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	return answer.Close()
}

// Put sends a file.
func (f ServedFolder) Put(ctx context.Context, name string, content io.Reader) error {
	return closed(f.do(ctx, http.MethodPut, name, io.NopCloser(content)))
}

// Get fetches a file.
func (f ServedFolder) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	return f.do(ctx, http.MethodGet, name, nil)
}

// List names the files. It filters them itself, since the server may be of an earlier release.
func (f ServedFolder) List(ctx context.Context, prefix string) ([]string, error) {
	answer, err := f.Get(ctx, "")
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	var names []string
	err = json.NewDecoder(io.LimitReader(answer, answerLimit)).Decode(&names)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), err
}

// Delete removes a file.
func (f ServedFolder) Delete(ctx context.Context, name string) error {
	return closed(f.do(ctx, http.MethodDelete, name, nil))
}

// Location is how a user names a file there.
func (f ServedFolder) Location(name string) string { return f.Where + "/" + name }

// Close stops the serving.
func (f ServedFolder) Close() {
	f.Client.Close()
	f.End()
}
