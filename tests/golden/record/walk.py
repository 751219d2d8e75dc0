"""A seeded random walk over all the requests that one test can get, valid or not."""

import random
from datetime import UTC, datetime
from math import exp
from statistics import fmean, variance

from tests.golden.record.recorder import build_request

REASON = {"reason": 'Agreed: «é» \\ "💉"'}
_TOXICITY_RATES = ((0.02, 0.05, 0.1), (0.05, 0.3, 0.7), (0.05, 0.8, 0.9), (0.7, 0.8, 0.9))


class Walk:
    """Each `build_*` method returns a step. `keys` has the named keys' secrets by role."""

    def __init__(self, recorder, test_id, design, seed, keys):
        self.recorder, self.test_id, self.keys = recorder, test_id, keys
        self.rng = rng = random.Random(f"{test_id} {seed}")
        self.path = f"/v1/tests/{test_id}"
        # An odd seed leaves the test's own seed to the service.
        self.creation = design | {"id": test_id} | ({} if seed % 2 else {"seed": seed})
        self.status = status = recorder.send_request("POST /v1/tests", self.creation)
        assert status, recorder.steps[-1]
        question = status["question"]
        self.arms = [arm["id"] for arm in status["arms"]]
        self.is_guarded = "trial" in status
        self.finds_dose = question["type"] == "tolerated_dose"
        self.is_search = question.get("mode") == "searches"
        self.has_reviews = question["type"] == "best_strategy"
        self.is_caller_assigned = status["assigned_by"] == "caller"
        self.is_comparison = question["type"] in ("best_arm", "beats_control")
        self.allocates = self.is_comparison and not (self.is_guarded or self.is_caller_assigned)
        self.has_window = "window_seconds" in status["outcome"]
        high, low = [0.95, 0.8], [0.05, 0.2]
        levels = [low, high, low + high][seed % 3]
        self.means = {arm: rng.choice(levels) for arm in self.arms}
        if self.is_comparison:
            self.means = {arm: rng.choice(low) for arm in self.arms}
            self.means[self.arms[-1 - seed % len(self.arms)]] = 0.9
        self.toxicity_rates = dict(zip(("d1", "d2", "d3"), _TOXICITY_RATES[seed % 4], strict=True))
        self.assignments, self.open_ids, self.retries = {}, [], []
        self.allocations, self.cumulative_values = [], {}
        self.name_count = 0
        self.is_stopped = False

    def generate_name(self):
        self.name_count += 1
        return f"n{self.name_count}"

    def is_chosen(self, probability):
        return self.rng.random() < probability

    def draw_value(self, arm):
        rng, mean = self.rng, self.means.get(arm, 0.5)
        match self.status["outcome"]["family"]:
            case "bernoulli":
                return int(rng.random() < mean)
            case "poisson":
                count, product = 0, rng.random()
                while product > exp(-mean):
                    count, product = count + 1, product * rng.random()
                return count
            case "exponential":
                return round(rng.expovariate(1 / mean) + 0.01, 2)
        return round(min(max(rng.gauss(mean, 0.3), -0.5), 1.5), 2)

    def draw_result(self, arm):
        if self.is_search:
            results = {name: bool(self.draw_value(name)) for name in self.arms}
            if len(self.question_experiments) > len(results):
                results |= {"k": self.is_chosen(0.7), "b": results["a"] and results["b"]}
            if self.is_chosen(0.15):
                return {"results": {"a": results["a"]}, "cut_short": self.is_chosen(0.9)}
            return {"results": results}
        toxicity = {"toxicity": self.is_chosen(self.toxicity_rates.get(arm, 0.02))}
        if self.finds_dose:
            return toxicity if self.is_chosen(0.5) else {"value": toxicity["toxicity"]}
        return {"value": self.draw_value(arm)} | (toxicity if self.is_guarded else {})

    @property
    def question_experiments(self):
        return self.status["question"]["structure"]["experiments"]

    def draw_totals(self, arm, count, allocation=None, mode="increment"):
        values = [self.draw_value(arm) for _ in range(count)]
        history = self.cumulative_values.setdefault((arm, allocation), [])
        history += values
        values = history if mode == "cumulative" else values
        totals = {"arm": arm, "count": len(values), "sum": round(sum(values), 2), "mode": mode}
        if self.status["outcome"]["family"] in ("gaussian", "bounded") and len(values) > 1:
            totals["variance"] = round(variance(values), 6)
            if self.is_chosen(0.3):
                third_moment = fmean((value - fmean(values)) ** 3 for value in values)
                totals["skewness"] = round(third_moment / (totals["variance"] + 0.01) ** 1.5, 2)
        return totals | ({"allocation": allocation} if allocation else {})

    def pick_assignment(self, open_probability=0.5):
        if self.open_ids and self.is_chosen(open_probability):
            return self.assignments[self.rng.choice(self.open_ids)]
        if self.assignments and self.is_chosen(0.96):
            return self.rng.choice(list(self.assignments.values())[-20:])
        return {"id": "00000000-1", "arm": self.arms[0], "unit": "unknown"}

    def build_reference(self, assignment):
        if assignment.get("unit") and self.is_chosen(0.5):
            return {"unit": assignment["unit"]}
        return {"assignment": assignment["id"]}

    def build_outcome(self, assignment, is_plain=False):
        outcome = self.build_reference(assignment) | self.draw_result(assignment["arm"])
        is_partial = not is_plain and {"value", "toxicity"} <= outcome.keys()
        if is_partial and self.is_chosen(0.25):
            del outcome[self.rng.choice(["value", "toxicity"])]
        elif assignment["id"] in self.open_ids:
            self.open_ids.remove(assignment["id"])
        if not is_plain and self.is_chosen(0.15):
            outcome["id"] = self.generate_name()
        if not is_plain and self.has_window and self.is_chosen(0.4):
            seconds = self.recorder.player.now - self.rng.choice([0, 20, 45, 70, 130, 200])
            outcome["at"] = datetime.fromtimestamp(seconds, UTC).isoformat()
        return outcome

    def build_post(self, route, body=None, **options):
        return build_request(f"POST {self.path}/{route}", body, **options)

    def build_next(self):
        body = {}
        if self.is_chosen(0.5):
            returning_unit = self.is_chosen(0.3) and self.pick_assignment().get("unit")
            body["unit"] = returning_unit or self.generate_name()
        if self.open_ids and self.is_chosen(0.7):
            body["outcome"] = self.build_outcome(self.pick_assignment(1))
        return self.build_post("next", body)

    def build_batch(self):
        count = self.rng.randint(2, 6)
        units = [self.generate_name() for _ in range(count)]
        units += [self.pick_assignment().get("unit") or units[0]] * self.is_chosen(0.4)
        body = {"units": units} if self.is_chosen(0.6) else {"count": count}
        return self.build_post("assignments", body)

    def build_report(self):
        count = self.rng.choice([1, 2, 3, len(self.open_ids)]) if self.open_ids else 1
        picks = self.rng.sample(self.open_ids, min(count, len(self.open_ids)))
        outcomes = [self.build_outcome(self.assignments[each]) for each in picks]
        return self.build_post("outcomes", outcomes + outcomes[:1] * self.is_chosen(0.1))

    def build_late_report(self):
        return self.build_post("outcomes", self.build_outcome(self.pick_assignment(0)))

    def build_arm_report(self):
        arms = [self.rng.choice(self.arms) for _ in range(self.rng.randint(1, 4))]
        if self.open_ids and self.is_chosen(0.6):
            arms = [self.assignments[each]["arm"] or "a" for each in self.open_ids]
        outcomes = [{"arm": arm, "value": self.draw_value(arm)} for arm in arms]
        if self.is_chosen(0.3):
            outcomes = [self.draw_totals(arm, arms.count(arm)) for arm in sorted(set(arms))]
        return self.build_post("outcomes", outcomes)

    def build_totals(self, size=None):
        size, version = size or self.rng.choice([4, 10, 20]), None
        weights = self.status["sampling"].get("weights", dict.fromkeys(self.arms, 1))
        if self.allocates and self.allocations:
            allocation = self.allocations[-1 if self.is_chosen(0.7) else 0]
            version = allocation["version"]
            weights = {arm["id"]: arm["probability"] for arm in allocation["arms"]}
        arms = self.rng.choices(list(weights), list(weights.values()), k=size)
        mode = "cumulative" if self.is_chosen(0.2) else "increment"
        totals = [self.draw_totals(arm, arms.count(arm), version, mode) for arm in weights]
        return self.build_post("outcomes", totals[self.is_chosen(0.07) :])

    def build_mismatch(self):
        step = self.build_totals(1)
        version = step["body"][0].get("allocation") if step["body"] else None
        step["body"].append(self.draw_totals(self.arms[0], self.rng.choice([8, 40]), version))
        return step

    def build_upload(self):
        rows = (self.build_report() if self.open_ids else self.build_totals())["body"]
        columns = sorted({name for row in rows for name in row} - {"results", "cut_short"})
        lines = [columns, *([str(row.get(name, "")) for name in columns] for row in rows)]
        text = "".join(",".join(line) + "\n" for line in lines)
        return self.build_post("outcomes", text=text, headers={"Content-Type": "text/csv"})

    def build_cancel(self):
        return self.build_post(f"assignments/{self.pick_assignment(0.8)['id']}/cancel", REASON)

    def build_void(self):
        first, second = self.pick_assignment(), self.pick_assignment(0)
        body = {"assignments": [first["id"]], "units": [second.get("unit") or "unknown"]}
        return self.build_post("void", body | REASON)

    def build_correction(self):
        assignment = self.pick_assignment(0.05)
        result = self.draw_result(self.rng.choice(self.arms))
        toxicity = result.pop("toxicity", None)
        body = self.build_reference(assignment) | (result or {"value": toxicity})
        # Read without recording: the audit step has the same entries.
        log = self.recorder.player.send_request(f"GET {self.path}/log?limit=1000").json["entries"]
        groups = [entry["data"] for entry in log if "position" in entry["data"]]
        if groups and self.is_chosen(0.6):
            group = self.rng.choice(groups)
            body = self.draw_totals(group["arm"], self.rng.randint(0, 5))
            body = {name: body[name] for name in ("count", "sum", "variance") if name in body}
            body = {"value": self.draw_value(None)} if self.is_chosen(0.3) else body
            body |= {name: group[name] for name in ("position", "allocation") if name in group}
        return self.build_post("corrections", body | REASON)

    def build_status_change(self):
        actions = {"pause": 3, "resume": 2, "vouch": 2, "acknowledge": 2, "archive": 1}
        if self.status["status"] == "paused":
            actions["resume"] = 20
        if self.is_stopped:
            actions |= {"archive": 4, "unarchive": 3, "stop": 1}
        (action,) = self.rng.choices(list(actions), list(actions.values()))
        return self.build_post(action, self.rng.choice([REASON, None]))

    def build_trial_action(self):
        rng, arm = self.rng, {"arm": self.rng.choice([*self.arms * 5, "unknown"])}
        patient = f"assignments/{self.pick_assignment(0.4)['id']}"
        cohort = f" {rng.randint(1, 3)}{''.join(rng.choices('NNNT', k=rng.randint(1, 3)))}"
        status = self.recorder.player.send_request(f"GET {self.path}").json
        history = status.get("trial", {}).get("history", "")
        closed = [{"arm": each["id"]} for each in status["arms"] if each.get("closed")]
        route, body = rng.choice(
            [
                ("close-arm", arm),
                *[("reopen-arm", rng.choice(closed or [arm]))] * 2,
                ("history", {"history": (history * self.is_chosen(0.9) + cohort).strip()}),
                (f"{patient}/not-evaluable", {}),
                (f"{patient}/dose-given", arm),
                *[(f"{patient}/correct-toxicity", {"toxicity": self.is_chosen(0.4)})] * 2,
                ("outcomes", self.build_reference(self.pick_assignment(0)) | {"toxicity": True}),
            ]
        )
        return self.build_post(route, body | REASON if route != "outcomes" else body)

    def build_read(self):
        unit = self.pick_assignment().get("unit") or "unknown"
        routes = ["", "", "", "", f"/units/{unit}", "/assignments?only_open=true", "/allocation"]
        routes += ["/assignments?limit=5&cursor=2", "/log?limit=3&cursor=4"]
        return build_request(f"GET {self.path}{self.rng.choice(routes)}")

    def build_allocation_read(self):
        return build_request(f"GET {self.path}/allocation")

    def build_flag_evaluation(self):
        unit = (self.is_chosen(0.4) and self.pick_assignment().get("unit")) or self.generate_name()
        context = {"targetingKey": unit, "flags": [self.test_id]}
        suffix = self.rng.choice(["", f"/{self.test_id}"])
        return build_request(f"POST /ofrep/v1/evaluate/flags{suffix}", {"context": context})

    def build_creation(self):
        arms = [
            {"id": each} if isinstance(each, str) else each
            for each in self.creation.get("arms", self.arms)
        ]
        relabelled = {"arms": [*arms[:-1], arms[-1] | {"label": self.generate_name()}]}
        change = self.rng.choice([{}, relabelled, relabelled, {"delta": 0.03}, {"seed": 999}])
        return build_request("POST /v1/tests", self.creation | change)

    def build_retry(self):
        if not self.retries:
            return self.build_read()
        step = self.rng.choice(self.retries[-6:])
        return (
            step | {"body": self.rng.choice(self.retries).get("body", {})}
            if "body" in step and self.is_chosen(0.15)
            else step
        )

    def build_invalid_report(self):
        reference, arm = {"assignment": self.pick_assignment(0.8)["id"]}, self.arms[0]
        totals = {"arm": arm, "count": 3, "sum": 1, "mode": "increment"}
        outcomes = [
            *(reference | {"value": value} for value in (-3, 0.5, 7)),
            reference | {"value": 0, "toxicity": True},
            reference | {"results": {"unknown": True}},
            reference | {"value": 1, "id": "n1"},
            {"arm": "unknown", "value": 1},
            {"arm": arm, "value": 1, "allocation": 999},
            *(totals | each for each in ({"sum": -9}, {"sum": 1.5}, {"count": 0}, {"sum": 90})),
            *(totals | each for each in ({"variance": 50}, {"mode": "cumulative"}, {})),
        ]
        return self.build_post("outcomes", self.rng.choice(outcomes))

    def build_group(self):
        builders = [self.build_next, self.build_batch, self.build_report, self.build_arm_report]
        builders += [self.build_next, self.build_cancel, self.build_correction, self.build_void]
        steps = [self.rng.choice(builders)() for _ in range(self.rng.randint(2, 5))]
        return {"type": "group", "test": self.test_id, "steps": steps}

    def build_review(self):
        if self.is_chosen(0.15):
            return {"type": "review", "error": self.rng.choice(["failure", "failure", "kill"])}
        builders = [self.build_report, self.build_correction, self.build_status_change]
        during = [self.rng.choice(builders)(), build_request(f"GET {self.path}")]
        return {"type": "review", "during": during if self.is_chosen(0.3) else []}

    def run_step(self, step):
        result = self.recorder.record_step(step)
        if step["type"] == "group":
            for request, response in zip(step["steps"], result, strict=True):
                self._track_response(request, response)
        elif step["type"] == "request":
            self._track_response(step, result)
            return result["body"] if result["status"] < 400 else None
        return result

    def _track_response(self, step, response):
        body = response["body"]
        if response["status"] >= 400 or not isinstance(body, dict):
            return
        if "salt" in body:
            self.allocations.append(body)
        if "status" in body:
            self.status = self.status | {"status": body["status"]}
            self.is_stopped = body["status"] == "stopped"
        assignments = body.get("assignments", [])
        if body.get("assignment") and "assignment_state" in body:
            state, unit = body["assignment_state"], step["body"].get("unit")
            assignments = [
                {"id": body["assignment"], "arm": body["arm"], "state": state, "unit": unit}
            ]
        for assignment in assignments:
            self.assignments[assignment["id"]] = assignment
            if assignment["state"] == "open" and assignment["id"] not in self.open_ids:
                self.open_ids.append(assignment["id"])

    def take_random_steps(self, count, moves_clock=True):
        assigns, takes_totals = not self.is_caller_assigned, not (self.is_guarded or self.is_search)
        weights = {
            self.build_next: 14 if assigns else 0.5,
            self.build_batch: 8 * assigns,
            self.build_report: 12 * assigns,
            self.build_late_report: 4 * assigns,
            self.build_cancel: 2.5 * assigns,
            self.build_void: 2 if assigns else 0.3,
            self.build_arm_report: 5 if takes_totals else 0.3,
            self.build_totals: 6 if self.allocates or not assigns else 1.5 if takes_totals else 0.2,
            self.build_mismatch: 1.0 * (self.is_comparison and takes_totals),
            self.build_allocation_read: 4 * self.allocates,
            self.build_upload: 1.5,
            self.build_correction: 4,
            self.build_status_change: 20 if self.status["status"] == "paused" else 4,
            self.build_trial_action: 12 if self.is_guarded else 0.3,
            self.build_read: 7,
            self.build_flag_evaluation: 2,
            self.build_creation: 1,
            self.build_retry: 3,
            self.build_invalid_report: 2.5,
            self.build_group: 3 * assigns,
            self.build_review: 10 * (self.has_reviews and moves_clock),
        }
        for _ in range(count):
            if moves_clock and self.is_chosen(0.2 if self.has_window else 0.06):
                seconds = self.rng.choice([0.25, 5, 20, 35.001, 61, 95, 400])
                self.recorder.advance_clock(seconds, is_outage=self.is_chosen(0.2))
            weights[self.build_status_change] = 25 if self.status["status"] == "paused" else 4
            if self.open_ids or self.is_stopped:
                weights[self.build_report] = (25 if self.is_guarded else 12) * assigns
            else:
                weights[self.build_report] = 0.5
            (builder,) = self.rng.choices(list(weights), list(weights.values()))
            self.run_step(self._add_credentials(builder()))

    def _add_credentials(self, step):
        if step["type"] != "request" or step in self.retries:
            return step
        if self.is_chosen(0.5 if self.status["blinded"] else 0.1):
            step["key"] = self.keys[self.rng.choice(["runner"] * 6 + ["analyst", "admin"])]
        if step["request"].startswith("POST") and self.is_chosen(0.3):
            if self.is_chosen(0.8):
                key = {"Idempotency-Key": self.generate_name()}
                step["headers"] = step.get("headers", {}) | key
            self.retries.append(step)
        return step

    def settle_open_assignments(self):
        if self.is_guarded:
            status = self.run_step(build_request(f"GET {self.path}"))
            awaited = status["trial"]["awaiting_toxicity"]
            self.run_step(
                self.build_post(
                    "outcomes", [{"assignment": each, "toxicity": False} for each in awaited]
                )
            )
        page = self.run_step(build_request(f"GET {self.path}/assignments?only_open=true"))
        outcomes = [self.build_outcome(each, True) for each in page["assignments"]]
        for outcome in outcomes if not self.finds_dose else ():
            outcome.pop("toxicity", None)
        self.run_step(self.build_post("outcomes", outcomes))
        self.open_ids.clear()

    def run_to_decision(self, round_count):
        """Removes what blocks a verdict, then reports complete batches."""
        self.run_step(self.build_post("resume"))
        self.settle_open_assignments()
        self.recorder.advance_clock(300)
        for arm in self.arms if self.is_guarded else ():
            self.run_step(self.build_post("reopen-arm", {"arm": arm} | REASON))
        for index in range(round_count * (3 if self.is_guarded else 1)):
            if self.is_stopped:
                return
            if index in (2, 5):
                self.run_step(self.build_post("vouch" if index == 2 else "acknowledge"))
            self._run_round(index)
        self.run_step(self.build_post("stop", REASON))

    def _run_round(self, index):
        if self.allocates and index > 1:
            self.run_step(self.build_allocation_read())
        if self.is_caller_assigned or (self.allocates and index > 1):
            self.run_step(self.build_totals(10 * 2**index))
            return
        response = self.run_step(self.build_post("assignments", {"count": 5 + 2 * index}))
        outcomes = [self.build_outcome(each, True) for each in response["assignments"]]
        self.run_step(self.build_post("outcomes", outcomes))
        if self.status["outcome"].get("repeat"):
            self.recorder.advance_clock(95)
        if self.has_reviews:
            self.run_step({"type": "review"})

    def finish(self, step_count, round_count=8, skipped_entry_count=0):
        self.take_random_steps(step_count)
        self.run_to_decision(round_count)
        self.run_step(self.build_correction())
        self.run_step(build_request(f"GET {self.path}"))
        self.take_random_steps(6)
        if self.has_reviews:
            self.run_step({"type": "review"})
        self.run_step({"type": "audit", "test": self.test_id, "skip": skipped_entry_count})
