format: 1
models:
  - org/a
  - {name: b, base_url: "http://127.0.0.1:8000/v1", api_key_env: B_KEY}
benchmarks: [piqa, {name: mmlu, sample: 9}]
sample: 50
repeats: 100
seed: 1
