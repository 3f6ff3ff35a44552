"""The base of every group of settings: frozen, checked, and strict about unknown names."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from nfetc_core.errors import did_you_mean

Share = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, values: Any) -> Any:
        for name in values if isinstance(values, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown setting '{name}'.{did_you_mean(name, cls.model_fields)}")
        return values


def explain(error: ValidationError) -> str:
    """The first fault, in one line."""
    fault = error.errors()[0]
    place = ".".join(str(part) for part in fault["loc"])
    return f"{place}: " * bool(place) + fault["msg"].removeprefix("Value error, ")
