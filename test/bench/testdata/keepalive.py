"""Sends POSTs on kept-alive connections with urllib3, without retries, until standard input closes.

Arguments: the API's URL, a CA file, a client certificate file and its key file.
It prints the counts of requests and failures, by the pause between two requests, as JSON.
"""

import json
import random
import sys
import threading

import urllib3

CLIENTS_BY_PAUSE = {"5ms": (0.005, 2), "50ms": (0.05, 4), "1s": (1, 40)}
REVIEW = json.dumps({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"})

url, ca, certificate, key = sys.argv[1:]
counts = {name: {"requests": 0, "failed": 0} for name in CLIENTS_BY_PAUSE}
counting, done = threading.Lock(), threading.Event()


def succeeds(pool):
    try:
        answer = pool.request(
            "POST",
            url + "/apis/authentication.k8s.io/v1/selfsubjectreviews",
            body=REVIEW,
            headers={"Content-Type": "application/json"},
        )
    except urllib3.exceptions.HTTPError as error:
        print(repr(error), file=sys.stderr)
        return False
    if answer.status != 201:
        print("status", answer.status, file=sys.stderr)
    return answer.status == 201


def client(name, pause):
    pool = urllib3.PoolManager(ca_certs=ca, cert_file=certificate, key_file=key, retries=False, timeout=10)
    done.wait(random.uniform(0, pause))
    while not done.wait(pause):
        failed = not succeeds(pool)
        with counting:
            counts[name]["requests"] += 1
            counts[name]["failed"] += failed


clients = [
    threading.Thread(target=client, args=(name, pause))
    for name, (pause, number) in CLIENTS_BY_PAUSE.items()
    for _ in range(number)
]
for thread in clients:
    thread.start()
sys.stdin.read()
done.set()
for thread in clients:
    thread.join()
json.dump(counts, sys.stdout)
