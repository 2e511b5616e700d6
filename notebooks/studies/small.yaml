# The default study: eight small models, all in the shipped cache. It needs no network or engine.
study: small
format: 1
benchmarks: [hellaswag, piqa, mmlu, medmcqa]
sample: 500
protocol:  # unset: likelihood for local models, and letter for endpoints
repeats: 2000
seed: 0
models:
  - &base
    name: HuggingFaceTB/SmolLM2-135M
    revision: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
    run: base
    engine: vllm
    dtype: bfloat16
  - &instruct
    name: HuggingFaceTB/SmolLM2-135M-Instruct
    revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
    run: base
    engine: vllm
    dtype: bfloat16
  - name: HuggingFaceTB/SmolLM2-360M-Instruct
    revision: a10cc1512eabd3dde888204e902eca88bddb4951
    run: base
    engine: vllm
    dtype: bfloat16
  - name: EleutherAI/pythia-160m
    revision: 50f5173d932e8e61f858120bcb800b97af589f46
    run: base
    engine: vllm
    dtype: float32
  - name: openai-community/gpt2
    revision: 607a30d783dfa663caf39e06633721c8d4cfcd7e
    run: base
    engine: vllm
    dtype: float32
  - name: distilbert/distilgpt2
    revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa
    run: base
    engine: vllm
    dtype: float32
  - name: google/flan-t5-small
    revision: 0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
    run: base
    engine: transformers
    dtype: float32
  - name: google/flan-t5-base
    revision: 7bcac572ce56db69c1ea7c8af255c5d7c9672fc2
    run: base
    engine: transformers
    dtype: float32
  # Repeat runs, for the notebook on noise and for the audit.
  - {<<: *base, run: float32, engine: transformers, dtype: float32}
  - {<<: *base, run: reworded, engine: transformers, wording: reworded}
  - {<<: *instruct, run: float32, engine: transformers, dtype: float32}
  - {<<: *instruct, run: reworded, engine: transformers, wording: reworded}
  - {<<: *instruct, run: int8, engine: transformers, quantization: int8}
