"""The tokens of examples as a trainer counts them: rendered, cut to a length, and trained on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sixnd.dedup.chat_template import ChatTemplate
from sixnd.dedup.engine.kernels.arrays import Array, from_strings, record_batch, to_numpy
from sixnd.dedup.engine.shuffle import vectors
from sixnd.dedup.results.examples import USUAL_MAX_LENGTHS, ExampleFigures, Truncation
from sixnd.dedup.rows.columns import counted_of, examples_of
from sixnd.dedup.rows.examples import PARTS, Examples
from sixnd.dedup.rows.shard import Shard
from sixnd.dedup.settings import DedupSettings
from sixnd.dedup.text.split import split
from sixnd.dedup.text.texts import Texts
from sixnd.dedup.tokens.tokenizer import Tokenizer

_NO_LIMIT = 2**62
_LENGTH_BITS = 7


def count_texts(tokenizer: Tokenizer | None, arrays: list[pa.Array]) -> Array:
    """The tokens of each text, or with no tokenizer its words."""
    if tokenizer:
        return tokenizer.count(arrays, np.concatenate([to_numpy(a.is_valid()) for a in arrays]))
    return split(Texts.of_arrays(arrays)).counts


@dataclass(frozen=True)
class Counting:
    """A shard's template is among its columns, since it also decides which rows are bad."""

    tokenizer: Tokenizer | None
    extra_tokens: int
    max_length: int

    @classmethod
    def of(cls, tokenizer: Tokenizer | None, settings: DedupSettings) -> "Counting":
        return cls(tokenizer, settings.extra_tokens, settings.max_length or _NO_LIMIT)

    def measure(self, shard: Shard, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Each row's `tokens`. Of an example, also those `trained` on, whether it is a `pair`, and
        the uncut lengths of its conversations: `chosen`, and `rejected` if it has two."""
        columns, lengths = shard.columns, np.zeros((2, len(batch)), np.int64)
        examples, trained = examples_of(shard, batch, columns), np.zeros(len(batch), np.int64)
        if examples is not None and columns.template:
            self._render(columns.template, examples, lengths, trained)
            lengths += self.extra_tokens * (lengths > 0)
        else:
            texts = counted_of(shard, batch, columns)
            plain = count_texts(self.tokenizer, [texts])
            plain = plain + self.extra_tokens * to_numpy(texts.is_valid())
            if examples is not None:
                lengths[0], trained = plain, self._of_responses(examples)
        tokens = plain if examples is None else np.minimum(lengths, self.max_length).sum(axis=0)
        pair = np.full(len(batch), columns.layout.name == "preference")
        found = {"tokens": tokens, "trained": np.minimum(trained, tokens), "pair": pair}
        return record_batch(found | {"chosen": lengths[0], "rejected": lengths[1]})

    def _of_responses(self, examples: Examples) -> Array:
        """With no template, a turn is its text."""
        counts, bounds = count_texts(self.tokenizer, [examples.texts]), examples.bounds
        before = np.append(0, np.cumsum(counts))
        starts = before[:-1] - np.repeat(before[bounds[:-1]], np.diff(bounds))
        within = np.clip(self.max_length - starts, 0, counts)
        responses = within * (examples.parts >= PARTS.index("response"))
        return np.diff(np.append(0, np.cumsum(responses))[bounds])

    def _render(
        self, template: ChatTemplate, examples: Examples, lengths: Array, trained: Array
    ) -> None:
        from sixnd.dedup.rows.rendering import renderer_of  # loads Jinja

        renderer, found = renderer_of(template), []
        for row, (chosen, rejected, tools) in enumerate(examples.conversations()):
            alike = [a == b for a, b in zip(chosen[:-1], (rejected or [])[:-1], strict=False)]
            shared = [*alike, False].index(False)  # a pair's prompt, which is not trained on
            for side, messages in enumerate((chosen, rejected)):
                if messages:
                    found.append((side, row, renderer.renderings(messages, tools, shared)))
        pieces = from_strings([piece for _, _, each in found for piece in each.pieces])
        counts = iter(count_texts(self.tokenizer, [pieces]).tolist())
        for side, row, (_, parents, ends) in found:
            totals = [next(counts)]
            for parent in parents[1:]:
                totals.append(totals[parent] + next(counts))
            marks = [min(totals[end], self.max_length) for end in ends]
            lengths[side, row] = totals[ends[-1]]
            trained[row] += sum(
                max(z - a, 0) for a, z in zip(marks[::2], marks[1::2], strict=False)
            )


def figures_of(measures: pa.RecordBatch, wanted: Array | bool = True) -> ExampleFigures:
    """Of some of the examples that were measured. A row with no length is none."""
    names = "tokens", "trained", "pair", "chosen", "rejected"
    rows = np.array(vectors(measures, *names))
    rows = rows[:, wanted & (rows[3] > 0)]
    (tokens, trained, pairs), both = rows[:3], rows[3:]
    longer, lost = both.max(axis=0), both.sum(axis=0) - tokens
    step = 1 << np.maximum(np.frexp(longer)[1] - _LENGTH_BITS, 0).astype(np.int64)
    rounded, counts = np.unique(-(-longer // step) * step, return_counts=True)
    return ExampleFigures(
        count=len(tokens),
        preference_pairs=int(pairs.sum()),
        tokens=int(tokens.sum()),
        trained_tokens=int(trained.sum()),
        truncated=int((lost > 0).sum()),
        tokens_lost=int(lost.sum()),
        longest=int(longer.max(initial=0)),
        at_max_length={
            limit: Truncation(over, int(np.maximum(both - limit, 0).sum()))
            for limit in USUAL_MAX_LENGTHS
            if (over := int((longer > limit).sum()))
        },
        lengths=dict(zip(rounded.tolist(), counts.tolist(), strict=True)),
    )
