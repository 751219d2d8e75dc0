"""Executes steps and keeps them with their results."""

import sqlalchemy as sa

from tests.golden.player import Player


def build_request(request, body=None, **options):
    step = {"type": "request", "request": request, "body": body, **options}
    return {name: value for name, value in step.items() if value is not None}


class Recorder:
    def __init__(self, location, seed, time=None):
        self.player = Player(location, seed)
        self.steps = []
        is_url = "://" in location
        url = location.replace("://", "+psycopg://") if is_url else f"sqlite:///{location}"
        self._engine = sa.create_engine(url, poolclass=sa.NullPool)
        if time:
            self.record_step({"type": "clock", "time": time})

    def record_step(self, step):
        result = self.player.execute_step(step)
        self.steps.append(step | {"expected": result})
        return result

    def send_request(self, request, body=None, **options):
        """Returns the response's body, or None for an error."""
        result = self.record_step(build_request(request, body, **options))
        return result["body"] if result["status"] < 400 else None

    def advance_clock(self, seconds, is_outage=False):
        """Without an outage, all that falls due before the last second expires on time."""
        player, expiry_times = self.player, []
        end = round(player.now + seconds, 3)
        while not is_outage and (due := self._read_first_due_time()) and due < end - 1:
            expiry_times.append(round(max(player.now, due) + 0.002, 3))
            player._execute_clock(expiry_times[-1], expiry_times[-1:])
        player.execute_step({"type": "clock", "time": end})
        step = {"type": "clock", "time": end, "expiry_times": expiry_times, "expected": None}
        self.steps.append(step)

    def _read_first_due_time(self):
        with self._engine.connect() as connection:
            return connection.scalar(sa.text("SELECT min(due_at) FROM tests"))

    def close(self):
        self.player.close()
