#!/bin/sh
PORT=6443
group=$(aws elbv2 create-target-group --name planes --protocol TCP \
  --port "$PORT" --vpc-id "$1")
aws elbv2 create-target-group --name web --protocol TCP --port 80
aws elb configure-health-check --load-balancer-name door \
  --health-check Target=HTTPS:6443/healthz,Interval=10,UnhealthyThreshold=2,HealthyThreshold=2,Timeout=5
az network lb probe create --lb-name door --name planes --protocol Https --port 6443 --path /readyz
gcloud compute health-checks create tcp planes --port=6443
gcloud compute health-checks create https slow --port=6443 --request-path=/readyz --check-interval=20s
hcloud load-balancer add-service door --protocol tcp --listen-port 6443 --destination-port 6443
openstack loadbalancer listener create --protocol TCP --protocol-port 6443 door
openstack loadbalancer healthmonitor create --type TCP --delay 5 --timeout 3 --max-retries 2 planes
# az network lb probe create --name old --protocol Tcp --port 6443
later=$(aws elbv2 create-target-group --name later --protocol TCP --port 6443)
aws elbv2 modify-target-group --target-group-arn "$later" --health-check-protocol HTTPS --health-check-path /readyz \
  --health-check-interval-seconds 10
