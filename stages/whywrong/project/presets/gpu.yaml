# Our own choice of open models for one 80 GB GPU. It is sized for one night by arithmetic alone.
runtime: {batch_tokens: 8192}
trainer: {gradient_checkpointing: true}
inference: {engine: auto, options: {max_model_len: 4096}}
split: {folds: 5}
llm: {engines: {vllm: {options: {max_model_len: 4096}}}}
roles:
  explainer: &teacher {model: Qwen/Qwen3-32B-AWQ, engine: auto, max_tokens: 384}
  reasoner: *teacher
  writer: *teacher
  solver: *teacher
  judge: *teacher
explanations: {limit: null}
rationales: {limit: null}
judge_check: {rows: 200}
generations:
  generation1: {strategy: unseen, targets: null, questions: 3, examples: 8, rationales: true}
  generation2: {targets: null, questions: 1, rationales: true}
  drop: [generation3]
retrievers:
  dense:
    model: Qwen/Qwen3-Embedding-8B
    pooling: last
    query: {subjects: parents}
    query_prefix: "Instruct: Find the misconception behind the wrong answer\nQuery: "
    query_tokens: 320
    conclusion_weight: 0
    late_interaction: 0
    label_tokens: 128
    scale: 50
    gradient_cache: true
    synthetic: &generated
      {through: generation2, sets: [imported, generation1, generation2], ratio: 2.0}
    training: {method: lora, learning_rate: 5.0e-5, epochs: 4, batch_size: 128}
rerankers:
  listwise:
    model: Qwen/Qwen3-14B
    layers: null
    query: {rationale: long}
    query_tokens: 640
    demonstrations: 1
    list_sizes: [4, 6, 8]
    max_lists: null
    synthetic: *generated
    training: {lora_rank: 64, lora_alpha: 128, learning_rate: 5.0e-5, batch_size: 16, epochs: 2}
  pointwise:
    like: rerankers.listwise
    kind: pointwise
    list_sizes: [24]
    training: {epochs: 1}
quantized: {drop: [listwise4]}
steps:
  wide:
    like: steps.examples
    after: examples
    last: 64
    pick: {top: 32, margin: 0, unseen: 16}
    models: [pointwise]
  top: {after: wide, last: 6, models: [listwise], tta: rotate, orders: 3}
  drop: [lower]
