# What the postgres image does, with this machine's PostgreSQL. Arguments go to the server.
set -eu
: "${PGDATA:=/var/lib/postgresql/data}"

as_owner=
if [ "$(id -u)" = 0 ]; then # PostgreSQL refuses to run as root
  chown nobody "$PGDATA"
  as_owner="setpriv --reuid nobody --regid $(id -g nobody) --clear-groups --pdeathsig keep"
fi
cd "$PGDATA"

if [ ! -e PG_VERSION ]; then
  $as_owner bash -c 'initdb -D . -U postgres --auth scram-sha-256 --no-sync --pwfile <(echo "$POSTGRES_PASSWORD")'
  echo "host all all all scram-sha-256" >> pg_hba.conf
  echo "listen_addresses = '*'" >> postgresql.conf
fi
exec $as_owner postgres -D . -k "" "$@"
