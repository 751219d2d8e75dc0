"""One process's handle on the stored tests."""

import time
from collections.abc import Sequence

from murphy.store.database import Clock, Database
from murphy.store.design_cache import DesignCache
from murphy.store.flags import Flags
from murphy.store.keys import NamedKeys
from murphy.store.legacy_idempotency import LegacyIdempotency
from murphy.store.reader import Reader
from murphy.store.readiness import ReadinessProbe
from murphy.store.subscriptions import Subscriptions
from murphy.store.writer import Writer
from murphy.webhooks.cipher import SecretCipher


class Store:
    def __init__(
        self, database: Database, clock: Clock = time.time, admin_keys: Sequence[str] = ()
    ) -> None:
        """Webhooks need `admin_keys`: the current admin key, and then any previous one."""
        self.design_cache = design_cache = DesignCache()
        self.database = database
        self.clock = clock
        self.reader = Reader(database, design_cache)
        self.writer = Writer(database, design_cache, clock)
        self.cipher = SecretCipher(admin_keys)
        self.webhooks = Subscriptions(database, self.cipher, clock)
        self.keys = NamedKeys(database, design_cache, clock)
        self.legacy_idempotency = LegacyIdempotency(database)
        self.flags = Flags(database, design_cache, self.writer)
        self.probe = ReadinessProbe(database)
        self.check_readiness = self.probe.check_readiness

    def close(self) -> None:
        self.probe.close()
        self.database.close()
