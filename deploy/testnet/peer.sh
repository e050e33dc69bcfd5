# A peer of the test network. With TRADER set to `honest` or `liar`, a trader runs beside it.
set -eu

if [ -n "${TRADER:-}" ]; then
  python "$(dirname "$0")/trader.py" "$TRADER" &
fi

TROTH_JOIN=$(cat /run/troth/join) exec troth serve \
  --listen 0.0.0.0:7400 \
  --advertise "$(hostname -i | tr ' ' '\n' | grep -Fm1 .):7400" \
  --registry "$(cat /run/troth/registry)@registry:7410"
