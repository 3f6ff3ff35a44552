"""The registered model as MLflow runs it. This file is logged beside the bundle, in place of a pickle."""

import sys
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class TyperModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        # Last on the path: loading a model must not replace an installed nfetc for the rest of the process.
        sys.path.append(context.artifacts["source"])
        from nfetc_core import Typer

        self.typer = Typer.load(context.artifacts["bundle"])

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: dict[str, Any] | None = None
    ) -> pd.DataFrame:
        """One row out for each row in, holding that text's mentions."""
        texts = model_input["text"].fillna("").tolist()
        table = self.typer.type_texts(texts, ids=[str(row) for row in range(len(texts))])
        mentions: list[list[dict[str, Any]]] = [[] for _ in texts]
        for mention in table.drop_columns("field").to_pylist():
            mentions[int(mention.pop("doc_id"))].append(mention)
        return pd.DataFrame({"mentions": mentions}, index=model_input.index)


set_model(TyperModel())
