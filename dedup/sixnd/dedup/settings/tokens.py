"""How tokens are counted."""

from sixnd.dedup.settings.group import Location, SettingsGroup, setting

WORDS = "words"
GPT2 = "openai-community/gpt2"


class TokenSettings(SettingsGroup):
    heading = "Tokens"

    tokenizer: Location = setting(
        GPT2,
        "A Hugging Face name, a tokenizer.json, or words, which needs no download.",
        "NAME|PATH",
    )
    extra_tokens: int = setting(
        0, "Tokens to add to each text, for BOS or EOS.", ge=0, le=1_000_000
    )
    max_length: int | None = setting(
        None, "Count an example for at most this many tokens. No row is edited.", ge=1, le=10**9
    )
    chat_template: bool = setting(
        True, "Count examples as the tokenizer's chat template renders them, if it has one."
    )
