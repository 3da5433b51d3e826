# The 4th place's system, for one 80 GB GPU and about a week. docs/winners.md maps its settings.
runtime: {batch_tokens: 8192}
trainer: {gradient_checkpointing: true}
inference: {engine: auto, options: {max_model_len: 4096}}
split: {by: question, folds: 5}
llm: {engines: {vllm: {options: {max_model_len: 24576}}}}
roles:
  explainer: &large {model: Qwen/Qwen2.5-72B-Instruct-AWQ, engine: auto, max_tokens: 512}
  reasoner: {<<: *large, model: Qwen/Qwen2.5-32B-Instruct-AWQ}
  writer: *large
  solver: *large
  judge: *large
explanations: {limit: 0}
rationales: {limit: null}
judging: {threshold: 0}
judge_check: {rows: 0}
generations:
  generation1: {strategy: unseen, targets: null, questions: 8, examples: 100, rationales: true}
  drop: [generation2, generation3]
retrievers:
  dense:
    model: Qwen/Qwen2.5-14B-Instruct
    pooling: last
    query: {latex: keep}
    query_prefix: 'Find the misconception behind the wrong answer. '
    query_tokens: 512
    conclusion_weight: 0
    late_interaction: 0
    explanation: none
    scale: 20
    gradient_cache: true
    negative_count: 47
    cases: 0
    rationale_dropout: 0
    folds: {count: 5, held_out: [0]}
    synthetic: {through: imported, sets: []}
    training:
      {method: lora, lora_rank: 32, lora_alpha: 64, learning_rate: 1.0e-4, epochs: 10, batch_size: 4}
  dense_b: {like: retrievers.dense, folds: {held_out: [1]}}
  large:
    like: retrievers.dense
    model: Qwen/Qwen2.5-32B-Instruct
    negative_count: 255
    training: {method: qlora}
  large_b: {like: retrievers.large, folds: {held_out: [1]}}
lexical: {drop: [tfidf]}
ensemble: {weights: {dense: 0.25, dense_b: 0.25, large: 0.25, large_b: 0.25}}
rerankers:
  pointwise1:
    like: rerankers.listwise
    kind: pointwise
    model: Qwen/Qwen2.5-32B-Instruct
    layers: null
    query: {subjects: own, latex: keep}
    query_tokens: 512
    list_sizes: [10]
    negative_depth: 35
    loss: independent
    rationale_dropout: 0
    max_lists: null
    folds: {count: 5, held_out: [0, 1]}
    synthetic: {through: imported, sets: []}
    training: {method: qlora, lora_rank: 32, lora_alpha: 64, learning_rate: 1.0e-4, epochs: 2}
  pointwise2: {like: rerankers.pointwise1, folds: {held_out: [2, 3]}}
  pointwise3:
    like: rerankers.pointwise1
    list_sizes: [20]
    synthetic: {through: generation1, sets: [imported, generation1], ratio: 0.7}
  drop: [listwise]
quantized: {drop: [listwise4]}
neighbours: {drop: [nearest]}
steps:
  top:
    after: ensemble
    last: 100
    pick: {top: 25, margin: 0, unseen: 15}
    models: [pointwise1, pointwise2, pointwise3]
    tta: none
    weight: replace
  drop: [examples, lower]
calibration: {unseen_share: null, seen_factor: 0.4}
evaluation: {without_rationales: false}
