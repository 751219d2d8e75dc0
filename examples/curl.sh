#!/usr/bin/env bash
# Does any arm beat 20%? A complete test with curl and jq.
# Run it beside `murphy.key`, against a running server: bash examples/curl.sh [URL]
set -euo pipefail

url=${1:-http://127.0.0.1:8000}
key=${MURPHY_KEY:-$(cat murphy.key)}

# Replace this with a real measurement.
observe() {
    local percent
    case $1 in a) percent=10 ;; b) percent=15 ;; c) percent=40 ;; esac
    echo $((RANDOM % 100 < percent))
}

post_json() {
    local response
    # The key goes through a pipe, since other users can read a command's arguments.
    response=$(curl --silent --show-error --fail-with-body --max-time 60 "$url/v1$1" \
        --header @- --header 'Content-Type: application/json' --data-raw "$2" \
        <<<"Authorization: Bearer $key") || { echo "$response" >&2; return 1; }
    echo "$response"
}

test=$(post_json /tests '{
  "question": {"type": "threshold", "of": "max", "threshold": 0.2},
  "arms": ["a", "b", "c"]
}')
next_path=/tests/$(jq -r .id <<<"$test")/next

step=$(post_json "$next_path" '{}')
while arm=$(jq -er 'select(.assignment).arm' <<<"$step"); do
    report=$(jq --argjson value "$(observe "$arm")" '{outcome: {assignment, value: $value}}' <<<"$step")
    step=$(post_json "$next_path" "$report")
done
jq -r '.decision.summary // "No verdict yet: the test is \(.status)."' <<<"$step"
