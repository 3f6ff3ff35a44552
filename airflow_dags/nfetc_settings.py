"""What a run should do: its params, the deployment's variables, and its crawl date."""

from datetime import UTC, date, time, timedelta
from typing import Any

from airflow.sdk import Param, Variable, get_current_context
from airflow.sdk.exceptions import AirflowFailException

DEFAULT_ARGS = {"retries": 2, "retry_delay": timedelta(minutes=5), "execution_timeout": timedelta(hours=12)}
CHAMPION = "models:/nfetc@champion"


def optional(kind: str, description: str, **schema: Any) -> Param:
    """A param that, left empty, gives way to the variable `nfetc_<name>`."""
    return Param(None, type=["null", kind], description=description, **schema)


def variable(name: str) -> str | None:
    """Programs and clusters are named by variables alone, so that the right to trigger a run cannot choose them."""
    value: str | None = Variable.get(f"nfetc_{name}", default=None)
    return value or None


def setting(name: str) -> str | None:
    value = get_current_context()["params"].get(name)
    return variable(name) if value in (None, "") else str(value)


def setting_list(name: str) -> list[str]:
    """A param's items, or a variable's lines."""
    values: list[str] = get_current_context()["params"].get(name) or (variable(name) or "").splitlines()
    return [value.strip() for value in values if value.strip()]


def location(name: str) -> str:
    value = setting(name)
    if value is None:
        raise AirflowFailException(f"Set the param '{name}' or the variable 'nfetc_{name}'.")
    if not value.startswith("/") and "://" not in value:
        raise AirflowFailException(f"'{name}' is {value!r}. Give an absolute path or a URL: workers share no folder.")
    return value


def crawl_date() -> date:
    """The param `date`, else the logical date, else the last day that was over when the run was started. All UTC."""
    context = get_current_context()
    if named := context["params"].get("date"):
        return date.fromisoformat(named)
    run = context["dag_run"]
    started = run.run_after.astimezone(UTC).date()
    if run.logical_date is not None:
        logical = run.logical_date.astimezone(UTC)
        # The trigger form fills in the present moment, which is nobody's choice of a day.
        if logical.date() != started or logical.time() == time.min:
            return logical.date()
    return started - timedelta(days=1)
