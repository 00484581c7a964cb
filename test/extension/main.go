// Command extension is an admission webhook and an aggregated API in one, for the tests on the bed.
// Its certificate, its key and the front proxy's CA come in the environment, in PEM.
// With arguments, it is instead a client of the API at those addresses.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const api = "/apis/greetings.test/v1"

func main() {
	if len(os.Args) > 1 {
		callAPI(os.Args[1:])
	}
	pair, err := tls.X509KeyPair([]byte(os.Getenv("CERT")), []byte(os.Getenv("KEY")))
	if err != nil {
		log.Fatal(err)
	}
	proxies := x509.NewCertPool()
	proxies.AppendCertsFromPEM([]byte(os.Getenv("PROXY_CA")))
	http.HandleFunc("POST /refuse", review(false))
	http.HandleFunc("POST /admit", review(true))
	http.HandleFunc("GET "+api, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"apiVersion": "v1", "kind": "APIResourceList", `+
			`"groupVersion": "greetings.test/v1", "resources": []}`)
	})
	http.HandleFunc("GET "+api+"/hello", func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "only the front proxy may name a user", http.StatusUnauthorized)
			return
		}
		fmt.Fprintln(w, "hello", r.Header.Get("X-Remote-User"))
	})
	server := http.Server{Addr: ":8443", TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: proxies, ClientAuth: tls.VerifyClientCertIfGiven,
	}}
	log.Fatal(server.ListenAndServeTLS("", ""))
}

func review(allowed bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if json.NewDecoder(r.Body).Decode(&review) != nil {
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: allowed}
		if !allowed {
			review.Response.Result = &metav1.Status{Message: "the extension says no"}
		}
		_ = json.NewEncoder(w).Encode(review)
	}
}
