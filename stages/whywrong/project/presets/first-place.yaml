# The 1st place's system, for one 80 GB GPU and several days. docs/winners.md maps its settings.
runtime: {batch_tokens: 8192}
trainer: {gradient_checkpointing: true}
inference: {engine: auto, options: {max_model_len: 8192}}
split: {folds: 5}
llm: {engines: {vllm: {options: {max_model_len: 8192}}}}
roles:
  explainer: &large {model: Qwen/Qwen2.5-72B-Instruct-AWQ, engine: auto, max_tokens: 512}
  reasoner: {model: models/reasoners/qwen14b, engine: auto, top_p: 0.8, max_tokens: 256}
  writer: {<<: *large, max_tokens: 2048}
  solver: *large
  judge: *large
explanations: {limit: 0}
rationales:
  limit: null
  others: [models/reasoners/math7b, models/reasoners/qwen32b]
reasoners:
  math7b:
    teacher: writer
    rows: null
    neighbours: 4
    model: Qwen/Qwen2.5-Math-7B
    training: &lora
      method: lora
      lora_rank: 64
      lora_alpha: 128
      learning_rate: 1.0e-5
      learning_rate_b: 5.0e-5
      epochs: 2
      batch_size: 8
      dropout: false
      seed: 0
  qwen14b: {like: reasoners.math7b, model: Qwen/Qwen2.5-14B}
  qwen32b: {like: reasoners.math7b, model: Qwen/Qwen2.5-32B, training: {method: qlora}}
judging: {mode: reasoned, scale: 10, threshold: 6}
judge_check: {rows: 200}
curation: {merge_model: thenlper/gte-base}
clusters:
  scout: {size: 8, depth: 10}
generations:
  generation1:
    {strategy: grouped, clusters: scout, targets: null, questions: 32, examples: 5, rationales: true}
  drop: [generation2, generation3]
retrievers:
  dense:
    model: Qwen/Qwen2.5-14B
    pooling: last
    query: {rationale: none, latex: keep}
    query_prefix: 'Find the misconception behind the wrong answer. '
    query_tokens: 384
    conclusion_weight: 0
    late_interaction: 0
    explanation: none
    scale: 100
    gradient_cache: true
    cases: 0
    synthetic: &everything {through: generation1, sets: [imported, generation1], ratio: 6.0}
    pretrain_epochs: 1
    training: {<<: *lora, epochs: 12, batch_size: 128}
  scout:
    like: retrievers.dense
    model: intfloat/e5-mistral-7b-instruct
    synthetic: {through: imported, sets: [imported]}
    pretrain_epochs: 0
lexical: {drop: [tfidf]}
ensemble: {weights: {dense: 0.5, scout: 0.5}}
teachers:
  math72b:
    like: rerankers.listwise
    kind: pointwise
    model: Qwen/Qwen2.5-Math-72B
    layers: null
    query: {subjects: own, rationale: long, latex: keep}
    query_tokens: 768
    demonstrations: 2
    demonstration_tokens: 128
    list_sizes: [24]
    negatives: all
    rationale_dropout: 0.5
    max_lists: null
    synthetic: {through: imported, sets: []}
    training: {<<: *lora, method: qlora}
  qwen72b: {like: teachers.math72b, model: Qwen/Qwen2.5-72B}
panels:
  panel:
    models: [math72b, qwen72b]
    candidates: ensemble
    depth: 24
    synthetic: *everything
rerankers:
  listwise:
    model: Qwen/Qwen2.5-72B
    layers: null
    query: {subjects: own, rationale: all, latex: keep}
    query_tokens: 1280
    demonstrations: 1
    demonstration_tokens: 128
    candidates: panel
    list_sizes: [5]
    negatives: all
    distillation: 0.5
    rationale_dropout: 0.5
    max_lists: null
    synthetic: *everything
    training: {<<: *lora, method: qlora}
  pointwise14b:
    like: teachers.math72b
    model: Qwen/Qwen2.5-14B
    candidates: panel
    distillation: 0.5
    synthetic: *everything
    training: {method: lora}
  pointwise32b:
    like: rerankers.pointwise14b
    model: Qwen/Qwen2.5-32B
    training: {method: qlora, seed: 1}
quantized:
  listwise4: {format: awq, group_size: 128, iterations: 200, samples: 256, batch_size: 4}
  pointwise14b4: {like: quantized.listwise4, model: pointwise14b}
  pointwise32b4: {like: quantized.listwise4, model: pointwise32b}
quantization_check: {rows: null, depth: 5}
neighbours: {drop: [nearest]}
steps:
  wide:
    like: steps.lower
    after: ensemble
    first: 1
    last: 64
    pick: {top: 32, margin: 1.2, unseen: 0}
    models: [pointwise14b4]
    weight: replace
  narrow: {like: steps.wide, after: wide, last: 8, pick: null, models: [pointwise32b4]}
  top: {after: narrow, last: 5, tta: none, weight: replace}
  drop: [examples, lower]
calibration: {unseen_share: null}
evaluation: {without_rationales: false}
