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
	handle("GET /{$}", func(w io.Writer, r *http.Request, _ string) error {
		files, err := f.List(ctx, "")
		if err != nil {
			return err
		}
		if r.URL.Query().Has(sizesQuery) {
			return json.NewEncoder(w).Encode(files)
		}
		var names []string
		for _, file := range files {
			names = append(names, file.Name)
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

// sizesQuery asks for each file's size too. A server of an earlier release ignores it, and lists only names.
const sizesQuery = "sizes"

// listedFile is a File, or only its name.
type listedFile File

func (f *listedFile) UnmarshalJSON(encoded []byte) error {
	if json.Unmarshal(encoded, &f.Name) == nil {
		return nil
	}
	return json.Unmarshal(encoded, (*File)(f))
}

// ClaimScheme begins the location of a backup on a PersistentVolumeClaim.
const ClaimScheme = "claim://"

// ClaimWarning says what a user must know of such backups.
const ClaimWarning = "backups on a PersistentVolumeClaim are deleted with its namespace"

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

// List filters the files itself, since the server may be of an earlier release.
func (f ServedFolder) List(ctx context.Context, prefix string) (files []File, _ error) {
	answer, err := f.Client.Do(ctx, http.MethodGet, f.Address, "/?"+sizesQuery, nil)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	var listed []listedFile
	err = json.NewDecoder(io.LimitReader(answer.Body, answerLimit)).Decode(&listed)
	for _, file := range listed {
		if strings.HasPrefix(file.Name, prefix) {
			files = append(files, File(file))
		}
	}
	return files, err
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
