package backup

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/garboard/garboard/internal/plaintext"
)

// Access is what a client needs to use an S3 service.
type Access struct {
	Keys *credentials.Credentials
	// Roots verify the service's certificate. If there are none, the system's do.
	Roots *x509.CertPool
}

// OwnAccess has the keys in a file or else the user's own, and the CAs in the file that AWS_CA_BUNDLE names.
func OwnAccess(keysFile string) (Access, error) {
	keys, err := ownCredentials(keysFile)
	if err != nil {
		return Access{}, err
	}
	return withOwnRoots(keys)
}

// A cloud sets one of these in a pod that has an identity.
var identityVariables = []string{
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
}

// PodIdentityAccess has the keys that a cloud gives this pod, by web identity or by a container credentials service.
func PodIdentityAccess() (Access, error) {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	// With none of these, the client would ask the metadata service for the node's own identity.
	if !slices.ContainsFunc(identityVariables, isSet) {
		return Access{}, errors.New("the operator's pod has no cloud identity; " +
			"give its ServiceAccount garboard-operator a role, and restart the operator")
	}
	identity := &credentials.IAM{Client: &http.Client{Timeout: 30 * time.Second}}
	if isSet("AWS_WEB_IDENTITY_TOKEN_FILE") {
		identity.Endpoint = os.Getenv("AWS_ENDPOINT_URL_STS")
	}
	return withOwnRoots(credentials.New(identity))
}

func withOwnRoots(keys *credentials.Credentials) (Access, error) {
	access, bundle := Access{Keys: keys}, os.Getenv("AWS_CA_BUNDLE")
	if bundle == "" {
		return access, nil
	}
	content, err := os.ReadFile(bundle)
	if err == nil {
		access.Roots, err = parseRoots(content)
	}
	if err != nil {
		return access, fmt.Errorf("cannot use AWS_CA_BUNDLE: %w", err)
	}
	return access, nil
}

// SecretAccess has the keys in a Secret's data, and the CAs in its ca.crt.
func SecretAccess(data map[string][]byte) (access Access, err error) {
	access.Keys, err = staticCredentials(data)
	if err != nil || len(data["ca.crt"]) == 0 {
		return access, err
	}
	if access.Roots, err = parseRoots(data["ca.crt"]); err != nil {
		return access, fmt.Errorf("ca.crt: %w", err)
	}
	return access, nil
}

func parseRoots(content []byte) (*x509.CertPool, error) {
	text, err := plaintext.Decode(content)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, errors.New("it has no certificate in PEM")
	}
	return roots, nil
}

// ownCredentials are those in a file, or with none, in the environment or the user's default file.
// No metadata service is asked.
func ownCredentials(file string) (*credentials.Credentials, error) {
	if file != "" {
		return fileCredentials(file)
	}
	found := credentials.NewChainCredentials([]credentials.Provider{
		&credentials.EnvAWS{}, &credentials.FileAWSCredentials{},
	})
	if value, err := found.GetWithContext(nil); err != nil || value.AccessKeyID == "" {
		return nil, errors.New("there are no S3 credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
			"or in ~/.aws/credentials")
	}
	return found, nil
}

func fileCredentials(path string) (*credentials.Credentials, error) {
	content, err := os.ReadFile(path)
	if err == nil {
		content, err = plaintext.Decode(content)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the S3 credentials: %w", err)
	}
	data := map[string][]byte{}
	// The parser's error would quote the line, which may be the secret.
	if parsed, err := ini.InsensitiveLoad(content); err == nil {
		for name, value := range parsed.Section("default").KeysHash() {
			data[strings.ToUpper(name)] = []byte(value)
		}
	}
	found, err := staticCredentials(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use the section [default] of %s: %w", path, err)
	}
	return found, nil
}

// staticCredentials are those under the names of Amazon's variables.
func staticCredentials(data map[string][]byte) (*credentials.Credentials, error) {
	text := func(key string) string { return strings.TrimSpace(string(data[key])) }
	id, secret := text("AWS_ACCESS_KEY_ID"), text("AWS_SECRET_ACCESS_KEY")
	if id == "" || secret == "" {
		return nil, errors.New("it lacks AWS_ACCESS_KEY_ID or AWS_SECRET_ACCESS_KEY")
	}
	return credentials.NewStaticV4(id, secret, text("AWS_SESSION_TOKEN")), nil
}
