#!/usr/bin/env bash
# The local Airflow of `make airflow`. With arguments, runs that `airflow` command against it instead.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
port="${AIRFLOW_PORT:-8080}"

export PATH="$root/.venv-airflow/bin:$PATH"
export AIRFLOW_HOME="${AIRFLOW_HOME:-$root/build/airflow}"
export AIRFLOW__CORE__DAGS_FOLDER="$root/airflow_dags"
export AIRFLOW__CORE__LOAD_EXAMPLES=false
export AIRFLOW__CORE__PARALLELISM=2
export AIRFLOW__API__HOST=127.0.0.1
export AIRFLOW__API__PORT="$port"
export AIRFLOW__API__BASE_URL="http://127.0.0.1:$port"
export AIRFLOW_VAR_NFETC_PYTHON="${AIRFLOW_VAR_NFETC_PYTHON:-$root/.venv/bin/python}"
(umask 077 && mkdir -p "$AIRFLOW_HOME") # It holds the admin's password and the key that signs tokens.
[ $# -eq 0 ] || exec airflow "$@"

airflow db migrate >/dev/null
# Not `airflow standalone`: its log servers listen on every interface, and it cannot be told otherwise.
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
airflow api-server &
airflow dag-processor &
airflow scheduler --skip-serve-logs &
echo "Airflow is starting at $AIRFLOW__API__BASE_URL. Stop it with Ctrl-C."
echo "Sign in as admin, with the password in $AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"
wait
