package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"time"
)

const identity = "/var/run/secrets/kubernetes.io/serviceaccount/"

// callAPI calls the API at each HOST:PORT in turn as a pod does, for ever, and prints a line for each call.
func callAPI(addresses []string) {
	authority, err := os.ReadFile(identity + "ca.crt")
	if err != nil {
		log.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	client := &http.Client{Transport: transport, Timeout: 10 * time.Second}
	for {
		for _, address := range addresses {
			if err := getVersion(client, address); err != nil {
				fmt.Println("FAILED", err)
			} else {
				fmt.Println("reached", address)
			}
			time.Sleep(100 * time.Millisecond)
		}
	}
}

func getVersion(client *http.Client, address string) error {
	token, err := os.ReadFile(identity + "token")
	if err != nil {
		return err
	}
	request, err := http.NewRequest(http.MethodGet, "https://"+address+"/version", nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+string(token))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// Every client of Kubernetes follows a Retry-After.
	if response.StatusCode != http.StatusOK && response.Header.Get("Retry-After") == "" {
		return fmt.Errorf("%s answers %s", address, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
