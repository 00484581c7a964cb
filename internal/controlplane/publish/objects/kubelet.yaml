authentication:
  anonymous: {enabled: false}
  webhook: {enabled: true}
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
authorization: {mode: Webhook}
cgroupDriver: systemd
clusterDNS: [{{ quote .DNSAddress }}]
clusterDomain: {{ quote .Spec.Networking.DNSDomain }}
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
