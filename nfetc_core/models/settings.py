"""The shape of each model family, as recipes and manifests state it."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, PositiveInt

from nfetc_core.config import Settings, Share


class _Family(Settings):
    has_detector: ClassVar[bool] = False
    multilabel: ClassVar[bool] = False  # a sigmoid for each type, as opposed to one softmax over paths


class ProductionSettings(_Family):
    """NFETC with one pass per sentence, and a detector."""

    has_detector: ClassVar[bool] = True
    architecture: Literal["production"] = "production"
    encoder: str | None = None  # a Hugging Face encoder in place of the BiLSTM
    word_width: PositiveInt = 128
    clue_width: PositiveInt = 16
    state_width: PositiveInt = 128
    token_width: PositiveInt = 48
    hidden_width: PositiveInt = 256
    phrase_width: PositiveInt | None = None  # adds the detector of nominals and pronouns
    dropout: Share = 0.2
    word_dropout: Share = 0.04


class PaperSettings(_Family):
    """NFETC as Xu and Barbosa published it."""

    architecture: Literal["paper"] = "paper"
    position_width: PositiveInt = 85
    state_width: PositiveInt = 180
    context: PositiveInt = 10
    max_tokens: PositiveInt = 30
    max_mention_tokens: PositiveInt = 15
    keep_input: Share = 0.7
    keep_output: Share = 0.9


ModelSettings = Annotated[ProductionSettings | PaperSettings, Field(discriminator="architecture")]
