package pod

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/garboard/garboard/api/v1alpha1"
	"github.com/garboard/garboard/internal/controlplane/spec"
	"github.com/garboard/garboard/internal/controlplane/state"
)

func TestBackupsNeedALabelOnTheCredentialsAndAListedEndpoint(t *testing.T) {
	listed := BackupEndpoints{"https://S3.example.com/"}
	for name, c := range map[string]struct {
		allowed               BackupEndpoints
		endpoint, label, want string
	}{
		"Amazon":             {nil, "", "true", ""},
		"listed":             {listed, "https://s3.example.com", "true", ""},
		"all":                {BackupEndpoints{"*"}, "http://10.0.0.1:9000", "true", ""},
		"no label":           {listed, "", "", "kubectl label secret -n planes s3"},
		"another port":       {listed, "https://s3.example.com:8443", "true", "--backup-endpoints"},
		"plain HTTP":         {listed, "http://s3.example.com", "true", "--backup-endpoints"},
		"a longer host name": {listed, "https://s3.example.com.test", "true", "--backup-endpoints"},
		"a user name":        {listed, "https://s3.example.com@other.test", "true", "add https://other.test"},
	} {
		secret := &metav1.ObjectMeta{
			Namespace: "planes", Name: "s3", Labels: map[string]string{LabelBackupCredentials: c.label},
		}
		err := Options{BackupEndpoints: c.allowed}.checkOptIn(v1alpha1.S3{Endpoint: c.endpoint}, secret)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if (BackupEndpoints{"s3.example.com"}).Check() == nil {
		t.Error("an entry that can match nothing is accepted")
	}
}

func TestTheOperatorsIdentityNeedsItsInstallersConsent(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		err := Options{BackupIdentity: allowed}.checkOptIn(v1alpha1.S3{OperatorIdentity: true}, &metav1.ObjectMeta{})
		if (err == nil) != allowed {
			t.Errorf("with --backup-identity=%t: got %v", allowed, err)
		}
	}
}

func TestWithoutConsentANewControlPlaneChangesNothingThatGivesAccess(t *testing.T) {
	for fields, harmless := range map[string]bool{
		`{availabilityPolicy: HighlyAvailable, paused: true, requests: {restart: a}}`: true,
		`{backup: {to: "s3://mine"}}`:                        false,
		`{apiServer: {extraArgs: [--token-auth-file=mine]}}`: false,
		`{imageRegistry: mine.test}`:                         false,
		`{deletionPolicy: Delete}`:                           false,
	} {
		wanted := spec.Inherit(parse[v1alpha1.ControlPlaneSpec](t, fields), spec.Defaults)
		plane := state.New(spec.Defaults)
		plane.Hosted = &state.Hosted{Owner: "first"}
		owner := &Platform{owner: metav1.OwnerReference{UID: "first"}}
		other := &Platform{owner: metav1.OwnerReference{UID: "second"}}
		if owner.Admit(plane, wanted) != nil || (other.Admit(plane, wanted) == nil) != harmless {
			t.Errorf("%s: the owner gets %v, and another %v",
				fields, owner.Admit(plane, wanted), other.Admit(plane, wanted))
		}
	}
}
