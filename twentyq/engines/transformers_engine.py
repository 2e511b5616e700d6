"""The transformers engine, for machines without vLLM and models that it cannot load."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
import transformers

from twentyq.engines.local import LocalEngine, Task, context_limit, hub_arguments
from twentyq.engines.model import Model
from twentyq.errors import TwentyQError

OWN_OPTIONS = ("batch_tokens", "device", "max_model_len", "trust_remote_code")


class TransformersEngine(LocalEngine):
    def __init__(self, model: Model) -> None:
        if model.quantization not in (None, "int8"):
            raise TwentyQError("The transformers engine knows one quantization: int8.")
        hub = hub_arguments(model)
        seq2seq = transformers.AutoConfig.from_pretrained(model.weights, **hub).is_encoder_decoder
        tokenizer = transformers.AutoTokenizer.from_pretrained(model.weights, **hub)
        super().__init__(model, tokenizer, context_limit(model), seq2seq)

        kind = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        passed = {k: v for k, v in model.options.items() if k not in OWN_OPTIONS}
        self.net: Any = kind.from_pretrained(model.weights, dtype=model.dtype, **hub, **passed)
        if "device_map" not in passed:
            self.net.to(model.options.get("device", "cuda" if torch.cuda.is_available() else "cpu"))
        if model.quantization:
            round_to_int8(self.net)
        on_cpu = self.net.device.type == "cpu"
        self.batch_tokens = int(model.options.get("batch_tokens", 768 if on_cpu else 4096))
        self.packs = can_pack(self.net, self.limit)
        self.facts |= {
            "engine_version": f"transformers {transformers.__version__}",
            "precision": str(self.net.dtype).removeprefix("torch."),
        }

    @torch.inference_mode()
    def score(self, tasks: Sequence[Task]) -> list[list[float]]:
        forward = self._seq2seq if self.seq2seq else self._causal
        scores: dict[int, list[float]] = {}
        for batch in self._batches(tasks):
            scores |= zip(batch, forward([tasks[i] for i in batch]), strict=True)
        return [scores[i] for i in range(len(tasks))]

    def _batches(self, tasks: Sequence[Task]) -> Iterator[list[int]]:
        """Tasks of like length together, so that little is padding."""
        sizes = [len(t.context) + sum(len(e) - 1 for e in t.endings) for t in tasks]
        order = sorted(range(len(tasks)), key=lambda i: -sizes[i])
        while order:
            count = max(1, self.batch_tokens // sizes[order[0]])
            yield order[:count]
            order = order[count:]

    def _causal(self, tasks: Sequence[Task]) -> list[list[float]]:
        """Compute each context once: its endings follow it in one row, blind to one another.

        A row is a list of (token, position, branch), where branch 0 is the context. Where the
        architecture cannot take such a mask, each ending of several tokens gets a row of its own.
        """
        rows: list[list[tuple[int, int, int]]] = []
        wanted: list[tuple[int, int, int]] = []  # row, column, and the token predicted there
        for task in tasks:
            start = len(task.context)
            context = [(token, position, 0) for position, token in enumerate(task.context)]
            rows.append(list(context))
            for branch, ending in enumerate(task.endings, 1):
                if not self.packs and len(ending) > 1 and len(rows[-1]) > start:
                    rows.append(list(context))
                row = rows[-1]
                columns = [start - 1, *range(len(row), len(row) + len(ending) - 1)]
                wanted += [(len(rows) - 1, *pair) for pair in zip(columns, ending, strict=True)]
                row += [(token, start + i, branch) for i, token in enumerate(ending[:-1])]

        tokens, positions, branches = self._padded(rows, (0, 0, -1)).unbind(-1)
        inputs = {"attention_mask": (branches >= 0).long()}
        if self.packs:
            sees = (branches[:, None, :] == 0) | (branches[:, None, :] == branches[:, :, None])
            mask = torch.zeros_like(sees, dtype=self.net.dtype)
            mask.masked_fill_(~sees.tril(), torch.finfo(mask.dtype).min)
            inputs = {"attention_mask": mask[:, None], "position_ids": positions}
        return self._read(tasks, wanted, input_ids=tokens, **inputs)

    def _seq2seq(self, tasks: Sequence[Task]) -> list[list[float]]:
        """Encode each context once, and decode each distinct beginning of an ending against it."""
        first = self.net.config.decoder_start_token_id
        rows: dict[tuple[int, ...], int] = {}  # (task, decoder input…) -> row
        wanted = []
        for number, task in enumerate(tasks):
            for ending in task.endings:
                row = rows.setdefault((number, first, *ending[:-1]), len(rows))
                wanted += [(row, column, token) for column, token in enumerate(ending)]
        contexts = self._padded([task.context for task in tasks], -1)
        mask = (contexts >= 0).long()
        encoded = self.net.get_encoder()(input_ids=contexts.clamp(min=0), attention_mask=mask)[0]
        owners = [key[0] for key in rows]
        return self._read(
            tasks,
            wanted,
            encoder_outputs=(encoded[owners],),
            attention_mask=mask[owners],
            decoder_input_ids=self._padded([list(key[1:]) for key in rows], 0),
        )

    def _read(
        self, tasks: Sequence[Task], wanted: list[tuple[int, int, int]], **inputs: Any
    ) -> list[list[float]]:
        """Run the model, with its costly output layer at the wanted places only."""
        places = {place: i for i, place in enumerate(dict.fromkeys(w[:2] for w in wanted))}
        rows, columns = map(list, zip(*places, strict=True))
        head = self.net.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, args: (args[0][rows, columns][None],)):
            logits = self.net(**inputs, use_cache=False).logits[0]
        logprobs = logits.log_softmax(-1, dtype=torch.float32)
        picked = iter(logprobs[[places[w[:2]] for w in wanted], [w[2] for w in wanted]].tolist())
        return [[sum(next(picked) for _ in ending) for ending in task.endings] for task in tasks]

    def _padded(self, rows: list[list[Any]], filler: Any) -> torch.Tensor:
        width = max(map(len, rows))
        padded = [row + [filler] * (width - len(row)) for row in rows]
        return torch.tensor(padded, device=self.net.device)


def can_pack(net: Any, limit: int) -> bool:
    """Whether the model is plain attention that obeys a custom mask and positions."""
    config = net.config
    layers = set(getattr(config, "layer_types", None) or [])
    return bool(
        net.is_backend_compatible()
        and config._attn_implementation in ("sdpa", "eager")
        and not getattr(net, "_is_stateful", False)
        and not hasattr(config, "word_embed_proj_dim")  # OPT counts positions from its mask
        and layers <= {"full_attention", "sliding_attention"}
        and (getattr(config, "sliding_window", None) or limit) >= limit
    )


@torch.no_grad()
def round_to_int8(net: Any) -> None:
    """Weight-only int8: each row of each inner linear layer keeps 255 evenly spaced levels."""
    for layer in net.modules():
        transposed = isinstance(layer, transformers.Conv1D)  # GPT-2's name for a linear layer
        linear = transposed or isinstance(layer, torch.nn.Linear)
        if linear and layer is not net.get_output_embeddings():
            weight = layer.weight.float()
            step = weight.abs().amax(0 if transposed else 1, keepdim=True).clamp(min=1e-12) / 127
            layer.weight.copy_((weight / step).round() * step)
