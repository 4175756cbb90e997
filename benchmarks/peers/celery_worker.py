"""The same POSTs through Celery. It runs in an environment of its own, with REDIS_URL and DESTINATION_PORT.

`python -m benchmarks.peers.celery_worker COUNT` fills the queue from the JSON list on its standard input.
"""

import json
import os
import sys
from http.client import HTTPConnection

from celery import Celery

app = Celery(broker=os.environ["REDIS_URL"])
app.conf.update(task_acks_late=True, task_ignore_result=True, worker_prefetch_multiplier=64)
idle: list[HTTPConnection] = []  # kept alive, and shared by whatever the pool runs tasks on


@app.task(name="post", bind=True)
def post(task, arguments):
    try:
        link = idle.pop()
    except IndexError:
        link = HTTPConnection("127.0.0.1", int(os.environ["DESTINATION_PORT"]), timeout=30)
    headers = {"Content-Type": "application/json", "Idempotency-Key": task.request.id}
    link.request("POST", "/orders", json.dumps(arguments).encode(), headers)
    response = link.getresponse()
    assert response.status == 200 and json.loads(response.read())["accepted"]
    idle.append(link)


if __name__ == "__main__":
    orders = json.load(sys.stdin)
    with app.producer_or_acquire() as producer:
        for number in range(int(sys.argv[1])):
            post.apply_async([orders[number % len(orders)]], producer=producer)
