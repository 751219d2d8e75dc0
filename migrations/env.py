"""Run by `murphy.store.migrate`, inside the transaction that it opens."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
