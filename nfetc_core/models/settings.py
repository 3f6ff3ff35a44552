"""The shape of each model family, as recipes and manifests state it."""

from itertools import accumulate, pairwise
from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from nfetc_core.config import Settings, Share


class _Family(Settings):
    has_detector: ClassVar[bool] = False
    multilabel: ClassVar[bool] = False  # a sigmoid for each type, as opposed to one softmax over paths

    @property
    def has_phrase_detector(self) -> bool:
        return getattr(self, "phrase_width", None) is not None


class ProductionSettings(_Family):
    """NFETC with one pass per sentence, and a detector."""

    has_detector: ClassVar[bool] = True
    architecture: Literal["production"] = "production"
    encoder: str | None = None  # a Hugging Face encoder in place of the BiLSTM
    encoder_hints: bool = False  # it also reads each word's vectors and spelling, which an uncased one lacks
    encoder_dropout: Share | None = None  # in place of its own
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


class UltraFineSettings(_Family):
    multilabel: ClassVar[bool] = True
    granularities: tuple[PositiveInt, ...] = ()  # the sizes of the type list's first groups; the rest are the last

    def sizes(self, types: int) -> list[int]:
        ends = [min(end, types) for end in accumulate(self.granularities)]
        return [end - start for start, end in pairwise([0, *ends, types]) if end > start]


class ChoiSettings(UltraFineSettings):
    architecture: Literal["choi"] = "choi"
    location_width: PositiveInt = 50
    state_width: PositiveInt = 100
    attention_width: PositiveInt = 100
    character_width: PositiveInt = 100
    filters: PositiveInt = 50
    max_tokens: PositiveInt = 50
    input_dropout: Share = 0.2
    mention_dropout: Share = 0.5


class AttentiveSettings(UltraFineSettings):
    architecture: Literal["attentive"] = "attentive"
    state_width: PositiveInt = 100
    attention_width: PositiveInt = 50
    context: PositiveInt = 10
    mention_dropout: Share = 0.5


class TypeNameSettings(UltraFineSettings):
    """A pretrained encoder, scored against the types' names."""

    architecture: Literal["type-names"] = "type-names"
    encoder: str
    guesses_words: bool = False  # use the encoder's masked-language head, which it must have
    frozen_layers: NonNegativeInt = 0
    context: PositiveInt = 16
    own_width: PositiveInt = 64
    dropout: Share = 0.1


ModelSettings = Annotated[
    ProductionSettings | PaperSettings | ChoiSettings | AttentiveSettings | TypeNameSettings,
    Field(discriminator="architecture"),
]
