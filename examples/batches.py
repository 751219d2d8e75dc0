"""Is any server's mean latency above 100 ms? Measured in batches that are safe to retry.

Run it beside `murphy.key`, against a running server: python examples/batches.py [URL]
"""

import random
import sys
import uuid
from pathlib import Path

import httpx

MEAN_LATENCY_MS = {"paris": 60, "tokyo": 75, "lima": 150, "oslo": 55}


def measure_latency(server):
    """Replace this with a real measurement."""
    return random.expovariate(1 / MEAN_LATENCY_MS[server])


def post_json(api, path, body, retries=3):
    """Every attempt sends the same Idempotency-Key, so the request takes effect once."""
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    for retries_left in range(retries, -1, -1):
        try:
            return api.post(path, json=body, headers=headers).raise_for_status().json()
        except httpx.TransportError:
            if not retries_left:
                raise


def main(url="http://127.0.0.1:8000"):
    headers = {"Authorization": f"Bearer {Path('murphy.key').read_text().strip()}"}
    with httpx.Client(base_url=url, headers=headers) as api:
        design = {
            "question": {"type": "threshold", "of": "max", "threshold": 100},
            "arms": list(MEAN_LATENCY_MS),
            "outcome": {"family": "exponential"},
            "epsilon": 5,
            "stopping": {"max_observations": 5000},
        }
        response = post_json(api, "/v1/tests", design)
        print(response["summary"])
        test_path = f"/v1/tests/{response['id']}"
        while response["status"] == "running":
            batch = post_json(api, f"{test_path}/assignments", {"count": 10})["assignments"]
            outcomes = [
                {"assignment": item["id"], "value": measure_latency(item["arm"])} for item in batch
            ]
            response = post_json(api, f"{test_path}/outcomes", outcomes)
        print(response["decision"]["summary"])


if __name__ == "__main__":
    main(*sys.argv[1:])
