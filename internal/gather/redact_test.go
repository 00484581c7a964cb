package gather

import (
	"encoding/json"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestCredentialsGoFromText(t *testing.T) {
	for _, text := range []string{
		"--password=hunter2",
		"--db-password hunter2 --next",
		"PGPASSWORD='hunter2 and more' psql",
		`{"api_key": "hunter2"}`,
		`{\"clientSecret\":\"hunter2\"}`,
		"postgres://app:hunter2@db/x",
		"redis://:hun/ter@hunter2@db",
		"Authorization: Bearer hunter2hunter2",
		"https://x.test/?a=b&token=hunter2&c=d",
		"-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----",
		"eyJhbGciOiJSUzI1.hunter2hunter2.c2ln",
		"the token password=hunter2",
		"Authorization: Token hunter2",
		"--password=ab&hunter2",
		"invalid token password: hunter2",
		"--requirepass hunter2",
		"client-key-data: hunter2",
		"u:hunter2@tcp(db)/x",
		`"tokens":["hunter2"]`,
	} {
		if got := redactText(text); strings.Contains(got, "hunter2") || !strings.Contains(got, hidden) {
			t.Errorf("%q became %q", text, got)
		}
	}
	for _, text := range []string{
		"--token-auth-file=/etc/tokens.csv",
		`secret "db" not found`,
		"https://etcd-client:2379 a@b.test",
		"--etcd-servers=https://etcd:2379",
		"image@sha256:abc",
	} {
		if got := redactText(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCredentialsGoFromObjects(t *testing.T) {
	var object map[string]any
	if err := yaml.Unmarshal([]byte(`
metadata:
  labels: {token: kept}
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: hunter2
    example.test/api-key: hunter2
    example.test/original: '{"name": "DB_PASSWORD", "value": "hunter2"}'
spec:
  volumes: [{secret: {secretName: kept}}]
  containers:
  - args: [--token, hunter2, --name, kept]
    env:
    - {name: DB_PASS, value: hunter2}
    - {name: HOST, value: kept}
    - {name: TOKEN, valueFrom: {secretKeyRef: {name: kept, key: kept}}}
    readinessProbe: {httpGet: {httpHeaders: [{name: Authorization, value: hunter2}]}}`), &object); err != nil {
		t.Fatal(err)
	}
	redactObject(object)
	got, _ := json.Marshal(object)
	if strings.Contains(string(got), "hunter2") || strings.Count(string(got), "kept") != 6 {
		t.Errorf("got %s", got)
	}
}
