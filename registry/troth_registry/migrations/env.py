from troth.database import run_migrations

run_migrations()
